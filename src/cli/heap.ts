const FLAGS = [
  // V8 sees a whole stretch of logs survive one collection, and would from then on put every log in the old heap.
  "--no-allocation-site-pretenuring",
  // Little survives a collection, so helper threads cost more than they save, and take a core from SQLite.
  "--no-parallel-scavenge",
  // Collects between two stretches, when little is alive, rather than in the middle of the next.
  "--minor-gc-task-trigger=50",
  // On a large machine V8 lets the heap reach four times what is alive, so a long run would look as if it grew.
  "--heap-growing-percent=100",
  // The default, 920, has the compiler take a sixth of a short backfill's CPU, for code that is no quicker.
  "--max-inlined-bytecode-size-cumulative=300",
];

/** Fits the collector to a backfill, in which nearly everything dies with its batch. The library leaves that to its host. */
export async function tuneHeap(): Promise<void> {
  const { setFlagsFromString } = await import("node:v8");
  for (const flag of FLAGS) setFlagsFromString(flag);
}
