import { statfsSync } from "node:fs";
import { Meta } from "../stream/directory/meta.js";
import { readState } from "../stream/directory/open.js";
import { readStreams } from "../stream/directory/outbox.js";
import { readStoredChain } from "../stream/directory/stored-chain.js";
import { loadActivity, noActivity } from "./activity.js";
import { DEFAULT_MAX_AGE_SECONDS, type Status, statusOf } from "./status.js";

/** How often a run saves its activity. */
export const PULSE_MS = 2000;
/** A run is told by its pulse, because trying its lock could make one that is starting fail. */
const SILENCE_MS = 15_000;

/** The status of a state directory, whether or not a run is using it. */
export function readStatus(directory: string, now = Date.now()): Status {
  const standing = readState(directory, (database) => ({
    ...readStoredChain(database).chain,
    head: new Meta(database).get("source")?.head,
    streams: readStreams(database),
  }));
  const saved = loadActivity(directory);
  const running = saved !== undefined && !saved.ended && now - saved.savedAt < SILENCE_MS;
  const activity = saved?.activity ?? noActivity(DEFAULT_MAX_AGE_SECONDS);
  return statusOf({ standing, activity, running, disk: diskOf(directory), now });
}

/** Gives nothing for a folder that does not exist yet. */
export function diskOf(folder: string): Status["disk"] {
  try {
    const { bavail, blocks, bsize } = statfsSync(folder);
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  } catch {
    return undefined;
  }
}
