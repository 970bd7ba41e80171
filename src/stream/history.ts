import type { StoredFact } from "../extract/facts.js";
import type { BlockRecord } from "../extract/record.js";
import { Folder } from "../fold/folder.js";
import type { Memory } from "../fold/memory.js";
import type { Project } from "../manifest/project.js";
import type { Batch, Commit } from "../rows/commit.js";
import { isLive, type Row } from "../rows/row.js";
import type { Source } from "../sources/source.js";
import type { Log } from "../support/log.js";
import { openingCommit } from "./arbiter.js";
import { type Checkpoint, packCheckpoint, unpackCheckpoint } from "./checkpoints/checkpoint.js";

export interface HistoryOptions {
  readonly project: Project;
  readonly source: Source;
  /** Earlier blocks are folded in silence. */
  readonly from: number;
  /** The first block's commit also restores every live entity. */
  readonly open?: boolean;
  /** The state at a block no later than `from`. Without it, folding begins at deployment. */
  readonly start?: Checkpoint;
  /** Keeps each entity's last row too, so that `checkpoint` can be called. */
  readonly keepsRows?: boolean;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly now: () => number;
}

/** Folds final blocks in memory, for a replay and for a stream that is behind. */
export class History {
  readonly #options: HistoryOptions;
  readonly #memory: Memory;
  readonly #folder: Folder;
  readonly #facts: StoredFact[];
  readonly #lastRows: Map<string, Row> | undefined;
  /** The last block that was folded, with its rows. */
  #anchor: Commit | undefined;
  #cursor: string | undefined;
  #hasBegun = false;

  constructor(options: HistoryOptions) {
    const { anchor, memory, facts, rows } = unpackCheckpoint(options.start, options.project);
    this.#options = options;
    this.#anchor = anchor;
    this.#memory = memory;
    this.#facts = facts;
    this.#lastRows = options.keepsRows ? new Map(Array.from(rows, (row) => [row.key, row])) : undefined;
    const notify = (message: string) => options.log.warn(message);
    this.#folder = new Folder(options.project, { backingOf: memory.backingOf, notify });
  }

  /** Goes on from where the last call ended. A batch whose `through` is below `from` only shows progress. */
  async *through(to: number): AsyncGenerator<Batch> {
    const { project, source, from, open, signal, now } = this.#options;
    const anchor = this.#anchor?.block;
    // A checkpoint holds its own block's rows, so it also serves a range that begins there.
    if (this.#anchor && anchor?.number === from && from <= to && !this.#hasBegun)
      yield { commits: this.#commitsOf({ ...this.#anchor, createdAt: now() }), through: from, finalized: from };
    if (to < (anchor ? anchor.number + 1 : project.deploymentBlock)) return;
    const position = { anchor, unfinalized: [], facts: [...this.#facts], cursor: this.#cursor };
    const stops = open && !this.#hasBegun ? [from] : [];
    for await (const { blocks, cursor } of source.read({ position, to, finalOnly: true, stops, signal })) {
      const createdAt = now();
      const commits = blocks.flatMap((record) => this.#commitsOf(this.#fold(record, createdAt)));
      const through = blocks.at(-1)?.header.number;
      if (through === undefined) continue;
      this.#cursor = cursor;
      yield { commits, through, finalized: through };
    }
  }

  /** The state after the last batch. It must be read before the next is asked for. */
  checkpoint(): Checkpoint | undefined {
    const anchor = this.#anchor;
    const rows = this.#lastRows?.values();
    const state = anchor && rows && { anchor, rows, memory: this.#memory, facts: this.#facts };
    return state && packCheckpoint(state, this.#options.project);
  }

  #fold(record: BlockRecord, createdAt: number): Commit {
    const block = record.header;
    const { rows } = this.#folder.fold(record);
    for (const [fact, key, value] of record.facts) this.#facts.push({ block: block.number, fact, key, value });
    if (this.#lastRows) {
      for (const row of rows) {
        if (isLive(row)) this.#lastRows.set(row.key, row);
        else this.#lastRows.delete(row.key);
      }
    }
    this.#anchor = { block, rows, createdAt };
    return this.#anchor;
  }

  /** What is sent for the block that was folded last. */
  #commitsOf(commit: Commit): Commit[] {
    if (commit.block.number < this.#options.from) return [];
    const opens = this.#options.open && !this.#hasBegun;
    this.#hasBegun = true;
    if (opens) return [openingCommit(commit, this.#memory.entities(this.#options.project))];
    return commit.rows.length > 0 ? [commit] : [];
  }
}
