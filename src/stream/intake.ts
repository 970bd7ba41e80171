import type { Project } from "../manifest/project.js";
import type { Commit } from "../rows/commit.js";
import type { ChainUpdate, Source } from "../sources/source.js";
import { type Clock, pause } from "../support/clock.js";
import type { Log } from "../support/log.js";
import type { Changes } from "../support/waiting.js";
import type { Transactions } from "./directory/transactions.js";
import { UnfoldedBlock } from "./journal.js";
import type { Ledger } from "./ledger.js";
import { followSource } from "./second-reading.js";
import type { Streams } from "./streams.js";

/** The longest that history waits for its commit, if no sink asks for it sooner. */
const GATHER_MS = 500;

export interface RunProgress {
  /** The update's commits, perhaps not yet delivered. Those of final history may not be durable yet, and then come again after a crash. */
  readonly commits: readonly Commit[];
  readonly block: number;
  readonly finalized: number;
  readonly head: number;
  /** How many blocks the update dropped. */
  readonly reorgDepth: number;
}

interface IntakeOptions {
  readonly project: Project;
  readonly source: Source;
  readonly ledger: Ledger;
  readonly streams: Streams;
  readonly transactions: Transactions;
  readonly to?: number;
  /** Whether the next update may be applied. */
  readonly hasRoom: () => boolean;
  readonly onProgress?: (progress: RunProgress) => void;
  readonly changes: Changes;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Takes the source's updates into the state directory: history many to a commit, and at the tip each at once. */
export class Intake {
  /** The chain's newest block, once the source has spoken. */
  head: number | undefined;

  constructor(private readonly options: IntakeOptions) {}

  /** Ends with the signal, or once block `to` is final. */
  async follow(): Promise<void> {
    const { project, ledger, streams, changes, hasRoom, signal } = this.options;
    const to = this.options.to === undefined ? undefined : Math.max(this.options.to, ledger.tipNumber);
    if (to !== undefined && (to <= ledger.anchorNumber || to < project.deploymentBlock)) {
      this.#take({ keep: ledger.tipNumber, blocks: [], finalized: ledger.anchorNumber, head: to }, -1);
      return;
    }
    const readOptions = () => ({ to, stops: streams.stops(), signal });
    await followSource({ ...this.options, readOptions }, async (update) => {
      if (await changes.until(hasRoom)) this.#take(update, Math.min(update.head, to ?? Infinity));
    });
  }

  /** Commits what a slow source has left gathered. It ends with the signal, after a last commit. */
  async commitInTime(): Promise<void> {
    const { transactions, changes, clock, signal } = this.options;
    do {
      if (await changes.until(() => transactions.isGathering)) await pause(clock, GATHER_MS, signal);
      transactions.commit();
      changes.announce();
    } while (!signal.aborted);
  }

  #take(update: ChainUpdate, caughtUpAt: number): void {
    const { ledger, changes, log, onProgress } = this.options;
    const depth = update.blocks.length > 0 ? Math.max(0, ledger.tipNumber - update.keep) : 0;
    const commits = this.#apply(update, caughtUpAt);
    if (depth > 0) {
      const undone = commits[0]?.reorg?.undone.length ?? 0;
      log.info("The chain reorganised.", { block: update.keep + 1, depth, undone });
    }
    this.head = update.head;
    changes.announce();
    const block = ledger.tipNumber;
    const finalized = ledger.anchorNumber;
    onProgress?.({ commits, block, finalized, head: update.head, reorgDepth: depth });
  }

  #apply(update: ChainUpdate, caughtUpAt: number): Commit[] {
    const { streams, transactions } = this.options;
    const work = () => {
      try {
        return streams.apply(update, caughtUpAt);
      } catch (error) {
        // What came before that block is in memory, so it must reach the disk too.
        if (error instanceof UnfoldedBlock) return error;
        throw error;
      }
    };
    const outcome = transactions[paceOf(update, caughtUpAt)](work);
    if (outcome instanceof UnfoldedBlock) throw outcome;
    return outcome;
  }
}

function paceOf({ blocks, finalized }: ChainUpdate, caughtUpAt: number): "gather" | "durably" | "urgently" {
  const last = blocks.at(-1)?.header.number;
  if (last === undefined) return "durably";
  return last <= finalized && last < caughtUpAt ? "gather" : "urgently";
}
