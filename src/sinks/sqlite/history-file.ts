import { type Identity, identityDifference } from "../../manifest/project.js";
import { type Batch, type Commit, historyRows, messageCount } from "../../rows/commit.js";
import type { Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import { type Database, openDatabase, rollingBack, transaction, urgently } from "../../support/sqlite.js";
import { checkNotAhead, createFolderOf } from "../local-file.js";
import type { SinkContext } from "../sink.js";
import { TableWriter } from "./table-writer.js";

const FORMAT_VERSION = 1;

export interface HistoryFileOptions extends Pick<SinkContext, "identity" | "from" | "resumes"> {
  readonly path: string;
  readonly tables: readonly Table[];
  readonly stream: Pick<NonNullable<SinkContext["stream"]>, "id" | "offsets"> | undefined;
}

/** Its commits are unpacked as they are read, so that few are in memory at a time. */
export type LazyBatch = Omit<Batch, "commits"> & { readonly commits: Iterable<Commit> };

/** What the file knows of one chain's rows. It commits with them. */
interface ChainRecord {
  readonly format: number;
  readonly identity: Identity;
  /** Every entity's row is there for each final block up to this one, since deployment or an opening. */
  completeThrough?: number;
  /** The blocks that the last replays wrote without a gap, so that an interrupted one can resume. */
  replayed?: { from: number; through: number };
  /** The stream that wrote last. Its rows above `finalized` may be orphans. */
  stream?: { id: string; offset: number; finalized: number; through: number };
}

/** A SQLite file that equals a replay: an UNDO deletes its row, and restores are left out. */
export class HistoryFile {
  readonly #options: HistoryFileOptions;
  readonly #database: Database;
  readonly #writers = new Map<Table, TableWriter>();
  /** The last block that this replay has written. */
  #replayed: number;
  #isWriter = false;
  /** The open transaction has a reorg, which takes so long that the next block is likely waiting. */
  #hasReorg = false;

  constructor(options: HistoryFileOptions) {
    const { path, tables, identity, from = 0 } = options;
    this.#options = options;
    this.#replayed = from - 1;
    createFolderOf(path);
    this.#database = openDatabase(path, options.stream ? "scattered" : "bulk");
    try {
      // Only a stream acknowledges what it wrote. A replay that loses its tail to a power cut is run again.
      if (!options.stream) this.#database.exec("PRAGMA synchronous = NORMAL");
      transaction(this.#database, () => {
        this.#database.exec(
          "CREATE TABLE IF NOT EXISTS blockrows_chains (chain_id INTEGER PRIMARY KEY, record TEXT NOT NULL)",
        );
        const chain = this.#load();
        this.#checkStream(chain);
        if (options.resumes && chain.replayed && chain.replayed.from <= from)
          this.#replayed = Math.max(this.#replayed, chain.replayed.through);
        for (const table of tables) this.#writers.set(table, new TableWriter(this.#database, table, identity.chainId));
      });
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get heldThrough(): number {
    return this.#replayed;
  }

  /** Adds the batch to the open transaction. A failure rolls back all of that. */
  write(batch: LazyBatch): void {
    const database = this.#database;
    if (!database.isTransaction) database.exec("BEGIN IMMEDIATE");
    for (const writer of this.#writers.values()) writer.discard();
    rollingBack(database, () => {
      const chain = this.#load();
      if (batch.stream) this.#writeStream(chain, batch, batch.stream);
      else this.#writeReplay(chain, batch);
      for (const writer of this.#writers.values()) writer.flush();
      const save = database.prepare("INSERT OR REPLACE INTO blockrows_chains VALUES (?, ?)");
      save.run(chain.identity.chainId, JSON.stringify(chain));
    });
    this.#replayed = batch.through;
  }

  commit(): void {
    const database = this.#database;
    if (!database.isTransaction) return;
    const commit = () => database.exec("COMMIT");
    rollingBack(database, () => (this.#hasReorg ? urgently(database, commit) : commit()));
    this.#hasReorg = false;
    this.#isWriter = true;
  }

  close(): void {
    this.#database.close();
  }

  #writeReplay(chain: ChainRecord, { commits, through }: LazyBatch): void {
    if (chain.stream && through > chain.stream.finalized && this.#replayed < chain.stream.through) {
      this.#deleteBlocks(Math.max(this.#replayed, chain.stream.finalized), through);
    }
    for (const commit of commits) this.#writeCommit(commit);
    const { from = 0 } = this.#options;
    const joined =
      chain.replayed && chain.replayed.from <= from && from <= chain.replayed.through + 1 && chain.replayed;
    chain.replayed = joined ? { from: joined.from, through: Math.max(joined.through, through) } : { from, through };
    if (this.#replayed <= (chain.completeThrough ?? this.#deploymentBlock() - 1)) this.#complete(chain, through);
  }

  #writeStream(chain: ChainRecord, batch: LazyBatch, { id, firstOffset }: NonNullable<Batch["stream"]>): void {
    const heldOffset = chain.stream?.id === id ? chain.stream.offset : this.#takeOver(chain);
    let offset = firstOffset - 1;
    for (const commit of batch.commits) {
      offset += messageCount([commit]);
      if (offset > heldOffset) this.#writeCommit(commit.opening ? this.#opening(chain, commit) : commit);
    }
    if (offset < heldOffset) return;
    chain.stream = { id, offset, finalized: batch.finalized, through: batch.through };
    if (batch.finalized >= 0) this.#complete(chain, batch.finalized);
  }

  #takeOver(chain: ChainRecord): 0 {
    if (this.#isWriter)
      throw new BlockrowsError(
        `Another run has taken over ${this.#options.path}: stop this one, or give it another file.`,
      );
    chain.replayed = undefined;
    if (chain.stream)
      this.#deleteBlocks(Math.max(chain.stream.finalized, chain.completeThrough ?? -1), chain.stream.through);
    return 0;
  }

  /** Restores add nothing to complete history, and after a gap they would hide which entities had ended in it. */
  #opening({ completeThrough }: ChainRecord, commit: Commit): Commit {
    if (completeThrough === undefined) return commit;
    if (completeThrough >= commit.block.number - 1) return { ...commit, opening: false };
    throw new BlockrowsError(
      `${this.#options.path} ends at block ${completeThrough}, so a stream that opens at ${commit.block.number} would leave a gap: run once with --new-stream and ?from=${completeThrough + 1}, or give another file.`,
    );
  }

  #writeCommit(commit: Commit): void {
    this.#hasReorg ||= commit.reorg !== undefined;
    for (const row of commit.reorg?.undone ?? []) this.#writers.get(row.table)?.undo(row);
    for (const row of historyRows(commit)) this.#writers.get(row.table)?.insert(row);
  }

  #deleteBlocks(after: number, through: number): void {
    if (after < through) for (const writer of this.#writers.values()) writer.deleteBlocks(after, through);
  }

  #complete(chain: ChainRecord, through: number): void {
    chain.completeThrough = Math.max(chain.completeThrough ?? through, through);
  }

  #deploymentBlock(): number {
    return Math.min(...this.#options.identity.contracts.map(({ startBlock }) => startBlock));
  }

  #load(): ChainRecord {
    const { path, identity } = this.#options;
    const row = this.#database.prepare("SELECT record FROM blockrows_chains WHERE chain_id = ?").get(identity.chainId);
    const chain: ChainRecord = row ? JSON.parse(row.record) : { format: FORMAT_VERSION, identity };
    if (chain.format !== FORMAT_VERSION)
      throw new BlockrowsError(`${path} was written by a later release: upgrade blockrows.`);
    const difference = identityDifference(chain.identity, identity);
    if (difference) {
      throw new BlockrowsError(
        `${path} was written with ${difference}, so its rows would not fit these: give another file (docs/recovery.md).`,
      );
    }
    return chain;
  }

  #checkStream(chain: ChainRecord): void {
    const { path, stream } = this.#options;
    const heldOffset = stream && chain.stream?.id === stream.id ? chain.stream.offset : 0;
    checkNotAhead(path, heldOffset, stream?.offsets);
    if (heldOffset < (stream?.offsets?.acknowledged ?? 0)) {
      throw new BlockrowsError(
        `${path} lacks rows that this stream wrote, or another run has taken it over: put the file back, or run once with --new-stream.`,
      );
    }
  }
}
