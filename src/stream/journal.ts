import type { BlockRecord } from "../extract/record.js";
import type { FoldedBlock, Folder } from "../fold/folder.js";
import type { Commit } from "../rows/commit.js";
import type { BlockHeader } from "../rows/row.js";
import { BlockrowsError, invariant } from "../support/errors.js";
import { arbitrateBlock } from "./arbiter.js";

export interface JournalEntry {
  readonly record: BlockRecord;
  readonly folded: FoldedBlock;
  /** What was sent for the block and would have to be undone: its rows and restores, without its UNDOs. */
  readonly standing: Commit;
}

/** The fold has failed on a block that is not final. The journal is as it was. */
export class UnfoldedBlock extends Error {
  constructor(
    readonly block: BlockHeader,
    cause: unknown,
  ) {
    super(`Block ${block.number} cannot be folded.`, { cause });
  }
}

/** The unfinalized blocks, each with what it overwrote. All undoing of state happens here. */
export class Journal {
  readonly #folder: Folder;
  readonly #entries: JournalEntry[] = [];
  #anchor: Commit | undefined;

  /** The folder holds the state at the anchor. */
  constructor(folder: Folder, anchor: Commit | undefined) {
    this.#folder = folder;
    this.#anchor = anchor;
  }

  /** The newest final block, with its own rows. */
  get anchor(): Commit | undefined {
    return this.#anchor;
  }

  get entries(): readonly JournalEntry[] {
    return this.#entries;
  }

  get records(): BlockRecord[] {
    return this.#entries.map(({ record }) => record);
  }

  get tip(): BlockHeader | undefined {
    return this.#entries.at(-1)?.record.header ?? this.#anchor?.block;
  }

  /** Folds a stored block again after a restart. That is why no undo data is ever written to disk. */
  resume(record: BlockRecord, standing: Commit): void {
    this.#entries.push({ record, folded: this.#folder.fold(record), standing });
  }

  /** Drops the blocks above `keep`, adds the new ones, and gives a commit for each. */
  extend(keep: number, records: readonly BlockRecord[], createdAt: number, finalized = Infinity): Commit[] {
    // An UNDO is only ever sent with its replacement.
    if (records.length === 0) return [];
    const orphans = this.#rewind(keep);
    const orphanedRows = orphans.flatMap(({ standing }) => standing.rows);
    const branch = { lastValidBlock: keep, orphanedRows, valuesAt: this.#folder.valuesAt.bind(this.#folder) };
    return records.map((record, i) => {
      const block = record.header;
      invariant(block.number > (this.tip?.number ?? -1), "The source delivered a block out of order.");
      let folded: FoldedBlock;
      try {
        folded = this.#folder.fold(record);
      } catch (error) {
        if (block.number <= finalized) throw error;
        this.#rewind(keep);
        for (const orphan of orphans) this.resume(orphan.record, orphan.standing);
        throw new UnfoldedBlock(block, error);
      }
      const commit = arbitrateBlock({ block, rows: folded.rows, createdAt }, i === 0 ? branch : undefined);
      this.#entries.push({ record, folded, standing: commit.reorg ? { ...commit, reorg: undefined } : commit });
      return commit;
    });
  }

  /** Removes and gives the blocks up to a final one. */
  finalize(finalized: number): JournalEntry[] {
    const entries = this.#entries.splice(0, this.#countUpTo(finalized));
    const newest = entries.at(-1);
    if (newest) this.#anchor = finalCommit(newest);
    return entries;
  }

  #rewind(keep: number): JournalEntry[] {
    if (this.#anchor && keep < this.#anchor.block.number) {
      throw new BlockrowsError(
        `The chain dropped block ${this.#anchor.block.number}, which had been final: check the node, then start from a new state directory with a deeper finality (docs/recovery.md).`,
      );
    }
    const orphans = this.#entries.splice(this.#countUpTo(keep));
    for (const { folded } of orphans.toReversed()) this.#folder.revert(folded);
    return orphans;
  }

  #countUpTo(block: number): number {
    return this.#entries.findLastIndex(({ record }) => record.header.number <= block) + 1;
  }
}

/** The block as a replay gives it. */
export function finalCommit({ standing, folded }: JournalEntry): Commit {
  return standing.rows === folded.rows ? standing : { ...standing, rows: folded.rows };
}
