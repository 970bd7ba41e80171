import type { ActiveModule, Project } from "../manifest/project.js";
import type { Event } from "../modules/kit/contract.js";
import type { Block } from "../modules/kit/module.js";
import type { BlockHeader } from "../rows/row.js";
import { BlockrowsError } from "../support/errors.js";

/** One module's view of a block, or nothing if the block has no event for it. */
export function blockFor(
  project: Project,
  { module, contracts }: ActiveModule,
  { number, hash, timestamp }: BlockHeader,
  allEvents: readonly Event[],
): Block<Event> | undefined {
  const events =
    project.modules.length === 1
      ? allEvents
      : allEvents.filter((event) => module.contracts.some((kind) => kind.name === event.kind));
  if (events.length === 0) return undefined;
  return { number, hash, timestamp, chainId: project.manifest.chainId, contracts, events };
}

/** Adds the block to a module's complaint, so that no module has to. */
export function inBlock(block: number, error: unknown): unknown {
  return error instanceof BlockrowsError
    ? new BlockrowsError(`In block ${block}: ${error.message}`, { cause: error })
    : error;
}
