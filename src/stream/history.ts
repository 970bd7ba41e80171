import { Folder } from "../fold/folder.js";
import { Memory } from "../fold/memory.js";
import type { Project } from "../manifest/project.js";
import type { Batch, Commit } from "../rows/commit.js";
import { valuesOf } from "../rows/row.js";
import { keyPrefix } from "../rows/table.js";
import type { Position, Source } from "../sources/source.js";
import type { Log } from "../support/log.js";
import { type Entity, openingCommit } from "./arbiter.js";

export interface HistoryOptions {
  readonly project: Project;
  readonly source: Source;
  /** Earlier blocks are folded in silence. */
  readonly from: number;
  /** The first block's commit also restores every live entity. */
  readonly open?: boolean;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly now: () => number;
}

/** Folds final blocks in memory, for a replay and for a stream that is behind. */
export class History {
  readonly #options: HistoryOptions;
  readonly #memory = new Memory();
  readonly #folder: Folder;
  #position: Position = { anchor: undefined, unfinalized: [], facts: [] };
  #mustOpen: boolean;

  constructor(options: HistoryOptions) {
    this.#options = options;
    this.#mustOpen = options.open ?? false;
    const notify = (message: string) => options.log.warn(message);
    this.#folder = new Folder(options.project, { backingOf: this.#memory.backingOf, notify });
  }

  /** Goes on from where the last call ended. A batch whose `through` is below `from` only shows progress. */
  async *through(to: number): AsyncGenerator<Batch> {
    const { source, from, signal, now } = this.#options;
    const facts = [...this.#position.facts];
    const stops = this.#mustOpen ? [from] : [];
    for await (const { blocks, cursor } of source.read({
      position: this.#position,
      to,
      finalOnly: true,
      stops,
      signal,
    })) {
      const [commits, createdAt]: [Commit[], number] = [[], now()];
      for (const record of blocks) {
        const block = record.header;
        const commit = { block, rows: this.#folder.fold(record).rows, createdAt };
        for (const [fact, key, value] of record.facts) facts.push({ block: block.number, fact, key, value });
        if (block.number < from) continue;
        if (this.#mustOpen) commits.push(openingCommit(commit, this.#liveEntities()));
        else if (commit.rows.length > 0) commits.push(commit);
        this.#mustOpen = false;
      }
      const anchor = blocks.at(-1)?.header;
      if (!anchor) continue;
      this.#position = { anchor, unfinalized: [], facts, cursor };
      yield { commits, through: anchor.number, finalized: anchor.number };
    }
  }

  #liveEntities(): Entity[] {
    const { tables, manifest } = this.#options.project;
    return tables.flatMap((table) => {
      const prefix = keyPrefix(table, manifest.chainId);
      const entities = this.#memory.backingOf(table) as Map<string, object>;
      return Array.from(entities, ([id, entity]) => ({ table, key: prefix + id, values: valuesOf(table, entity) }));
    });
  }
}
