/** Runs tasks until one ends or the signal aborts, then stops the others, waits for them, and throws the first failure. */
export async function together(
  tasks: readonly ((signal: AbortSignal) => Promise<void>)[],
  stopping: AbortSignal,
): Promise<void> {
  const ended = new AbortController();
  const signal = AbortSignal.any([stopping, ended.signal]);
  const running = tasks.map((task) => task(signal).finally(() => ended.abort()));
  // This one holds the failure that came first, which the others' failures may only follow from.
  const all = Promise.all(running);
  await Promise.allSettled([all, ...running]);
  await all;
}
