import type { Meta } from "./directory/meta.js";

/** The time is saved at most this often, and a restart resumes this far past what it finds. */
const SAVE_INTERVAL_MS = 1000;

/**
 * Gives the time in Unix milliseconds, but always later than any that it gave before in this directory.
 * Consumers order HEADs and streams by it, so a wall clock that steps back would look like a disk from a backup.
 */
export function risingTime(meta: Meta, name: "headsAt" | "streamsAt", now: () => number): () => number {
  let covered = (meta.get(name) ?? -Infinity) + SAVE_INTERVAL_MS;
  let last = covered;
  return () => {
    last = Math.max(now(), last + 1);
    if (last > covered) {
      meta.set(name, last);
      covered = last + SAVE_INTERVAL_MS;
    }
    return last;
  };
}
