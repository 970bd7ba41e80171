import { once } from "node:events";
import { createServer } from "node:net";

/** For `test.skipIf`. A missing program skips its tests with a warning, and fails them in CI. */
export function lacks(program, found, remedy) {
  if (found) return false;
  const message = `${program} is not installed: ${remedy}`;
  if (process.env.CI) throw new Error(message);
  process.stderr.write(`\n*** SKIPPING TESTS. ${message} ***\n\n`);
  return true;
}

/** For a program that cannot choose its own port. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
