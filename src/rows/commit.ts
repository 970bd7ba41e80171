import type { BlockHeader, Row } from "./row.js";

/** All that one block means to a sink. A consumer that has applied it whole is right. */
export interface Commit {
  readonly block: BlockHeader;
  /** Set when the block replaces a branch. */
  readonly reorg?: {
    readonly lastValidBlock: number;
    /** Every row of that branch, newest first. */
    readonly undone: readonly Row[];
  };
  /** The block's own rows, then its restores. */
  readonly rows: readonly Row[];
  /** Its restores open a stream that begins after deployment, so history sinks keep them. */
  readonly opening?: boolean;
  /** Unix milliseconds. It is stored with the commit, so a message sent again is identical. */
  readonly createdAt: number;
}

/** Consecutive commits. Blocks without rows have none, so a batch may be empty. */
export interface Batch {
  readonly commits: readonly Commit[];
  /** The same commits, in runs that `packCommits` made, where those are at hand. */
  readonly packed?: readonly string[];
  /** The last block that the batch covers, with rows or without. */
  readonly through: number;
  /** No later batch undoes a row at or below this block. At most `through`. */
  readonly finalized: number;
  /** Absent in a replay. Offsets count from 1. */
  readonly stream?: { readonly id: string; readonly firstOffset: number };
}

export function messageCount(commits: readonly Commit[]): number {
  return commits.reduce((sum, { reorg, rows }) => sum + (reorg?.undone.length ?? 0) + rows.length, 0);
}

/** The rows that history keeps of a commit. */
export function historyRows({ rows, opening }: Commit): readonly Row[] {
  return opening ? rows : rows.filter((row) => !row.restored);
}

/** The commits as a sink of only some tables sees them. */
export function commitsFor(commits: readonly Commit[], tables: readonly string[]): Commit[] {
  const wanted = ({ table }: Row) => tables.includes(table.name);
  return commits.flatMap((commit) => {
    const rows = commit.rows.filter(wanted);
    const undone = commit.reorg?.undone.filter(wanted);
    const reorg = commit.reorg && undone?.length ? { ...commit.reorg, undone } : undefined;
    // Each undone key has a row in the same commit, so one without rows has no UNDO either.
    return rows.length > 0 ? [{ ...commit, rows, reorg }] : [];
  });
}
