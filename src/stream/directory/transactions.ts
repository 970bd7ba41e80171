import { type Database, rollingBack, urgently, withoutSync } from "../../support/sqlite.js";

interface Hooks {
  /** Writes what was held back in memory for the end of the transaction. */
  readonly beforeCommit: () => void;
  /** Called at once when a transaction fails. */
  readonly onFailure: (error: unknown) => void;
}

/**
 * Every write of a run goes through here. A backfill gathers many updates in one transaction, and nothing of those may
 * leave the process before `commit`. After a failure memory may be ahead of the disk, so nothing more is saved.
 */
export class Transactions {
  #failure: unknown;

  constructor(
    private readonly database: Database,
    private readonly hooks: Hooks,
  ) {}

  get isGathering(): boolean {
    return this.database.isTransaction;
  }

  /** Leaves the transaction open. */
  gather<T>(work: () => T): T {
    if (this.#failure) throw this.#failure;
    try {
      if (!this.isGathering) this.database.exec("BEGIN IMMEDIATE");
      return rollingBack(this.database, work);
    } catch (error) {
      this.#failure = error;
      this.hooks.onFailure(error);
      throw error;
    }
  }

  /** The work, and all that was gathered before it, is on disk when this returns. */
  durably<T>(work: () => T): T {
    return this.gather(() => {
      const result = work();
      this.hooks.beforeCommit();
      this.database.exec("COMMIT");
      return result;
    });
  }

  /** As `durably`, for rows that readers are waiting for. */
  urgently<T>(work: () => T): T {
    return urgently(this.database, () => this.durably(work));
  }

  /** For work that a crash may take back without harm, which spares the wait for the disk. A new block may be due. */
  loosely(work: () => void): void {
    if (this.isGathering) this.gather(work);
    else withoutSync(this.database, () => this.urgently(work));
  }

  /** Makes what was gathered durable. */
  commit(): void {
    if (this.#failure || this.isGathering) this.durably(() => {});
  }
}
