// Whether what a run left in a sink is what a replay of the same chain leaves.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { openDatabaseToRead, quoteIdentifier, quoteText } from "../../../src/support/sqlite.js";

/** The rows that no UNDO took back, without restores. */
async function standingRows(path: string): Promise<string[]> {
  const rows = new Set<string>();
  for await (const line of createInterface(createReadStream(path))) {
    const { action, row, restored } = JSON.parse(line);
    if (action === "UNDO") rows.delete(JSON.stringify(row));
    else if (!restored) rows.add(JSON.stringify(row));
  }
  return [...rows];
}

export async function sameLines(ran: string, replayed: string): Promise<boolean> {
  const expected = await standingRows(replayed);
  return expected.length > 0 && isDeepStrictEqual(await standingRows(ran), expected);
}

export function sameTables(ran: string, replayed: string): boolean {
  const database = openDatabaseToRead(ran);
  try {
    database.exec(`ATTACH ${quoteText(replayed)} AS replay`);
    const count = (query: string) => database.prepare(`SELECT count(*) AS rows FROM (${query})`).get().rows;
    const tables = database
      .prepare("SELECT name FROM replay.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'blockrows%'")
      .all()
      .map(({ name }) => ["main", "replay"].map((file) => `SELECT * FROM ${file}.${quoteIdentifier(name)}`));
    return (
      tables.some(([, expected]) => count(expected) > 0) &&
      tables.every(
        ([found, expected]) => count(found) === count(expected) && count(`${expected} EXCEPT ${found}`) === 0,
      )
    );
  } finally {
    database.close();
  }
}
