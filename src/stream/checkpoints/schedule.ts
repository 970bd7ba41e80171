import { identityOf, type Project } from "../../manifest/project.js";
import { type Clock, pause } from "../../support/clock.js";
import { messageOf } from "../../support/errors.js";
import type { Log } from "../../support/log.js";
import type { Changes } from "../../support/waiting.js";
import { FinalState } from "../directory/final-state.js";
import { readStateSlowly } from "../directory/open.js";
import type { Transactions } from "../directory/transactions.js";
import type { Ledger } from "../ledger.js";
import { CheckpointFolder, checkpointsIn } from "./folder.js";

const DEFAULT_INTERVAL_SECONDS = 600;
/** However large the state, writing it takes a twentieth of the time at most. */
export const REST_PER_WRITE = 20;

export interface CheckpointSettings {
  /** A checkpoint file, or a folder of them, from which a new state directory starts. */
  readonly fromCheckpoint?: string;
  /** Where checkpoints are written. By default that is inside the state directory. */
  readonly checkpointDir?: string;
  /** 600 by default, and 0 writes none. */
  readonly checkpointIntervalSeconds?: number;
}

interface ScheduleOptions extends CheckpointSettings {
  readonly project: Project;
  readonly directory: string;
  readonly ledger: Ledger;
  readonly transactions: Transactions;
  readonly changes: Changes;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Writes a run's final state to its folder now and then. A failure is logged, and the run goes on. */
export class CheckpointSchedule {
  readonly path: string;
  /** The block of the last one that this process wrote. */
  lastBlock: number | undefined;
  readonly #folder: CheckpointFolder;
  readonly #intervalMs: number;

  constructor(private readonly options: ScheduleOptions) {
    const { project, directory, checkpointDir, checkpointIntervalSeconds = DEFAULT_INTERVAL_SECONDS } = options;
    this.path = checkpointDir ?? checkpointsIn(directory);
    this.#folder = new CheckpointFolder(this.path, identityOf(project));
    this.#intervalMs = checkpointIntervalSeconds * 1000;
    if (this.#intervalMs > 0) this.#folder.create();
  }

  /** Ends with the signal, after one last checkpoint. */
  async serve(): Promise<void> {
    const { ledger, changes, clock, signal } = this.options;
    if (this.#intervalMs === 0) return;
    const hasMoved = () => ledger.anchorNumber > (this.lastBlock ?? -1);
    for (let restMs = 0; !signal.aborted; ) {
      // A timer overflows at 2^31 ms.
      await pause(clock, Math.min(Math.max(this.#intervalMs, restMs), 2 ** 31 - 1), signal);
      await changes.until(hasMoved);
      const startedAt = clock.steadyNow();
      if (hasMoved()) await this.#write();
      restMs = REST_PER_WRITE * (clock.steadyNow() - startedAt);
    }
  }

  async #write(): Promise<void> {
    const { directory, project, transactions, log } = this.options;
    if (transactions.isGathering) transactions.commit();
    try {
      await readStateSlowly(directory, async (database) => {
        const checkpoint = new FinalState(database, project.tables).checkpoint();
        if (checkpoint) await this.#folder.add(checkpoint);
        this.lastBlock = checkpoint?.block.number;
      });
    } catch (error) {
      log.error("A checkpoint was not written.", { cause: messageOf(error) });
    }
  }
}
