import { type BlockRecord, toPlainRecord } from "../extract/record.js";
import type { Project } from "../manifest/project.js";
import type { ChainUpdate, Position, ReadOptions, Source } from "../sources/source.js";
import { type Clock, pause } from "../support/clock.js";
import { messageOf } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { UnfoldedBlock } from "./journal.js";
import type { Ledger } from "./ledger.js";

/** A provider has all of a block's logs within a second, so a block that fails this often is not its fault. */
const MAX_READINGS = 5;
const PAUSE_MS = 1000;

interface Following {
  readonly project: Project;
  readonly source: Source;
  readonly ledger: Ledger;
  readonly log: Log;
  readonly clock: Clock;
  /** Asked anew for each reading. */
  readonly readOptions: () => Omit<ReadOptions, "position">;
}

/**
 * Gives the source's updates to `apply`. A provider's first answer may lack a log, such as a creation, without which a
 * later block cannot be folded. So when an unfinalized block fails, all unfinalized blocks are read a second time.
 */
export async function followSource(following: Following, apply: (update: ChainUpdate) => Promise<void>): Promise<void> {
  const { source, ledger, log, clock } = following;
  let position = ledger.position();
  for (let failed = { hash: "", count: 0 }; ; position = finalPosition(ledger)) {
    const options = following.readOptions();
    try {
      for await (const update of source.read({ ...options, position })) {
        await apply(withoutKnownBlocks(update, following));
        if (options.signal.aborted) break;
      }
      return;
    } catch (error) {
      if (!(error instanceof UnfoldedBlock)) throw error;
      const { hash, number } = error.block;
      failed = { hash, count: hash === failed.hash ? failed.count + 1 : 1 };
      if (failed.count === MAX_READINGS) throw error.cause;
      log.warn("A new block cannot be folded, so the unfinalized blocks are read again.", {
        block: number,
        cause: messageOf(error.cause),
      });
    }
    await pause(clock, PAUSE_MS, options.signal);
  }
}

function finalPosition({ journal, finalState }: Ledger): Position {
  return { anchor: journal.anchor?.block, unfinalized: [], facts: finalState.facts() };
}

/** A block that comes again as it was is no reorg. */
function withoutKnownBlocks(update: ChainUpdate, { ledger, project }: Following): ChainUpdate {
  if (update.keep >= ledger.tipNumber) return update;
  const textOf = (record: BlockRecord) => JSON.stringify(toPlainRecord(record, project));
  let keep = update.keep;
  let known = 0;
  for (const { record } of ledger.journal.entries.filter((entry) => entry.record.header.number > update.keep)) {
    const again = update.blocks[known];
    if (again?.header.hash !== record.header.hash || textOf(again) !== textOf(record)) break;
    keep = record.header.number;
    known = known + 1;
  }
  return { ...update, keep, blocks: update.blocks.slice(known) };
}
