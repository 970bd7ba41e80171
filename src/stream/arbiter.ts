import { compareRows } from "../fold/changed-rows.js";
import type { Commit } from "../rows/commit.js";
import type { BlockHeader, Row } from "../rows/row.js";

export type Entity = Pick<Row, "table" | "key" | "values">;

interface Arrival {
  readonly block: BlockHeader;
  /** The block's own rows. */
  readonly rows: readonly Row[];
  readonly createdAt: number;
}

interface Branch {
  readonly lastValidBlock: number;
  /** Every row that was sent for the blocks above it, restores included, oldest first. */
  readonly orphanedRows: readonly Row[];
  /** An entity's columns on the new branch, at the end of the arriving block. */
  valuesAt(table: Row["table"], key: string): Row["values"];
}

/**
 * Says what to send for a block that replaces a branch: an UNDO for every row of the whole branch, the block's own rows,
 * and a restore for each undone key that the block does not touch. So no key is wrong or stale at the block's end.
 */
export function arbitrateBlock({ block, rows, createdAt }: Arrival, branch?: Branch): Commit {
  if (!branch?.orphanedRows.length) return { block, rows, createdAt };
  const { lastValidBlock, orphanedRows, valuesAt } = branch;
  const undoneKeys = new Map(orphanedRows.map(({ key, table }) => [key, table]));
  const entities = [...undoneKeys].map(([key, table]) => ({ table, key, values: valuesAt(table, key) }));
  const reorg = { lastValidBlock, undone: orphanedRows.toReversed() };
  return { block, reorg, rows: withRestores(block, rows, entities), createdAt };
}

/** The first commit of a stream that begins after deployment: a final block's rows, and every other live entity. */
export function openingCommit({ block, rows, createdAt }: Arrival, live: readonly Entity[]): Commit {
  return { block, rows: withRestores(block, rows, live), opening: true, createdAt };
}

function withRestores(block: BlockHeader, rows: readonly Row[], entities: readonly Entity[]): Row[] {
  const touched = new Set(rows.map(({ key }) => key));
  const restores = entities
    .filter(({ key }) => !touched.has(key))
    .sort(compareRows)
    .map(({ table, key, values }, i) => ({ table, key, block, index: rows.length + i, values, restored: true }));
  return rows.concat(restores);
}
