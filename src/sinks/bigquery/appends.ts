// Turns a batch's rows into the appends that carry them.
import { type Commit, historyRows } from "../../rows/commit.js";
import type { Row } from "../../rows/row.js";
import type { Table } from "../../rows/table.js";
import type { Grant } from "./claims.js";
import { encodingOf } from "./encode.js";
import { type Cursor, isWithin } from "./ledger.js";
import type { Append } from "./write-api.js";

/** Large enough to fill a connection, and far below the limit of 10 MB. */
const APPEND_BYTES = 1_000_000;

/** One table's appends, whose offsets follow on from its cursor. */
class AppendQueue {
  readonly appends: Append[] = [];
  private roomBytes = 0;

  constructor(public nextOffset: number) {}

  add(row: Row, encoded: Uint8Array): void {
    let append = this.appends.at(-1);
    if (!append || encoded.length > this.roomBytes) {
      append = { offset: this.nextOffset, rows: [], encoded: [] };
      this.appends.push(append);
      this.roomBytes = APPEND_BYTES;
    }
    append.rows.push(row);
    append.encoded.push(encoded);
    this.roomBytes -= encoded.length;
    this.nextOffset++;
  }
}

/** The appends for the rows that the dataset lacks. Each table's cursor is moved past its own. */
export function packAppends(
  commits: readonly Commit[],
  grant: Grant,
  chainId: number,
  cursorOf: (table: Table) => Cursor,
): Map<Table, Append[]> {
  const queues = new Map<Table, AppendQueue>();
  for (const commit of commits) {
    const stamp = { chainId, createdAt: commit.createdAt };
    for (const row of missingRows(commit, grant)) {
      const { table } = row;
      const queue = queues.get(table) ?? new AppendQueue(cursorOf(table).offset);
      queues.set(table, queue);
      queue.add(row, encodingOf(table).encode(row, stamp));
    }
  }
  // Only now, so that a row that cannot be encoded leaves every cursor where it was.
  for (const [table, { nextOffset }] of queues) cursorOf(table).offset = nextOffset;
  return new Map(Array.from(queues, ([table, { appends }]) => [table, appends]));
}

function missingRows(commit: Commit, { held, restored }: Grant): Row[] {
  return historyRows(commit).filter((row) => {
    if (row.restored) return restored !== undefined && !isWithin(restored, row);
    return row.block.number > held.through && !isWithin(held.tails, row);
  });
}
