// The compact form in which rows are stored and handed between threads. It is part of the state directory's format.
import { invariant } from "../support/errors.js";
import type { Commit } from "./commit.js";
import type { BlockHeader, Row, Value } from "./row.js";
import type { Table } from "./table.js";

type PackedRow = [table: number, key: string, index: number, values: readonly Value[] | null, restored: 0 | 1];
type LoneRow = [block: BlockHeader, row: PackedRow];

/** Where SQL finds the parts of a lone row. */
export const LONE_ROW_PATHS = { block: "$[0]", table: "$[1][0]", values: "$[1][3]" };

interface PackedCommit {
  block: BlockHeader;
  reorg: { lastValidBlock: number; undone: LoneRow[] } | undefined;
  rows: PackedRow[];
  opening: boolean | undefined;
  createdAt: number;
}

function packRow({ table, key, index, values, restored }: Row): PackedRow {
  return [table.index, key, index, values, restored ? 1 : 0];
}

export function packCommits(commits: readonly Commit[]): string {
  const packed = commits.map(
    ({ block, reorg, rows, opening, createdAt }): PackedCommit => ({
      block,
      reorg: reorg && { ...reorg, undone: reorg.undone.map((row) => [row.block, packRow(row)]) },
      rows: rows.map(packRow),
      opening,
      createdAt,
    }),
  );
  return JSON.stringify(packed);
}

/** V8 maps fresh memory for every string above 128 kB, which costs more than filling it. */
const ROWS_IN_A_PIECE = 96;

/** `packCommits`, on runs of commits that make short strings. */
export function packInPieces(commits: readonly Commit[]): string[] {
  const pieces: string[] = [];
  let start = 0;
  let rows = 0;
  for (const [i, commit] of commits.entries()) {
    rows += commit.rows.length;
    if (rows < ROWS_IN_A_PIECE && i < commits.length - 1) continue;
    pieces.push(packCommits(commits.slice(start, i + 1)));
    start = i + 1;
    rows = 0;
  }
  return pieces;
}

function rowUnpacker(tables: readonly Table[]): (block: BlockHeader, row: PackedRow) => Row {
  const byIndex = new Map(tables.map((table) => [table.index, table]));
  return (block, [tableIndex, key, index, values, restored]) => {
    const table = byIndex.get(tableIndex);
    invariant(table, "A stored row belongs to no known table.");
    return { table, key, block, index, values, restored: restored === 1 };
  };
}

export function unpackCommits(text: string, tables: readonly Table[]): Commit[] {
  const unpackRow = rowUnpacker(tables);
  return (JSON.parse(text) as PackedCommit[]).map(({ block, reorg, rows, opening, createdAt }) => ({
    block,
    reorg: reorg && { ...reorg, undone: reorg.undone.map((undone) => unpackRow(...undone)) },
    rows: rows.map((row) => unpackRow(block, row)),
    opening,
    createdAt,
  }));
}

export function packLoneRow(row: Row): string {
  return JSON.stringify([row.block, packRow(row)] satisfies LoneRow);
}

export function loneRowUnpacker(tables: readonly Table[]): (text: string) => Row {
  const unpackRow = rowUnpacker(tables);
  return (text) => unpackRow(...(JSON.parse(text) as LoneRow));
}
