/** For `test.skipIf`. A missing program skips its tests with a warning, and fails them in CI. */
export function lacks(program, found, remedy) {
  if (found) return false;
  const message = `${program} is not installed: ${remedy}`;
  if (process.env.CI) throw new Error(message);
  process.stderr.write(`\n*** SKIPPING TESTS. ${message} ***\n\n`);
  return true;
}
