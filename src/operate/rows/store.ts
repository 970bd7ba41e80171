// Gives a sink's file, a mirror and a state directory one shape: a `<table>_latest` view for each table.
import { join } from "node:path";
import { TABLES } from "../../gen/tables.js";
import { ENVELOPE } from "../../rows/envelope.js";
import { LONE_ROW_PATHS as PATHS, packLoneRow } from "../../rows/packed.js";
import { type Column, keyPrefix, type Table } from "../../rows/table.js";
import { STATE_FILE } from "../../stream/directory/open.js";
import { readStoredChain } from "../../stream/directory/stored-chain.js";
import { type Database, openDatabaseToRead, quoteIdentifier, quoteText } from "../../support/sqlite.js";

export type Origin = { readonly file: string } | { readonly directory: string };

export interface Store {
  readonly database: Database;
  /** Brings the views up to date after a change, within the caller's transaction. */
  refresh(): { readonly tables: readonly Table[]; readonly hasHistory: boolean };
}

export const latestOf = (table: Pick<Table, "name">) => quoteIdentifier(`${table.name}_latest`);

export function openStore(origin: Origin): Store {
  const database = openDatabaseToRead("file" in origin ? origin.file : join(origin.directory, STATE_FILE));
  // A container's root file system may be read-only.
  database.exec("PRAGMA temp_store = MEMORY");
  return { database, refresh: () => ("file" in origin ? viewsOfFile(database) : viewsOfState(database)) };
}

function viewsOfFile(database: Database) {
  const names: string[] = database
    .prepare("SELECT name FROM sqlite_schema ORDER BY rowid")
    .all()
    .map(({ name }) => name);
  const hasHistory = names.includes("blockrows_chains");
  if (!hasHistory && !names.includes("mirror_entries")) throw new Error("blockrows did not write it");
  const tables = names.flatMap((name) => (name.endsWith("_latest") ? [name.replace(/_latest$/, "")] : []));
  return { tables: tables.map((name) => tableOfView(database, name)), hasHistory };
}

/** The file has the last word on the columns: it may come from another release, or from a module of the user's. */
function tableOfView(database: Database, name: string): Table {
  const known = TABLES.find((table) => table.name === name);
  const columns = database
    .prepare("SELECT name, type FROM pragma_table_info(?)")
    .all(`${name}_latest`)
    .filter((column) => !ENVELOPE.some((field) => field.name === column.name))
    .map(({ name, type }, number): Column => {
      const plain = { name, number, kind: type === "INTEGER" ? "number" : "text", type: "", meaning: "" } as const;
      return known?.columns.find((column) => column.name === name) ?? plain;
    });
  return { index: 0, orderingKey: "", meaning: "", ...known, name, columns };
}

/** The final entities, under the rows of the unfinalized blocks. */
function viewsOfState(database: Database) {
  const { chain, tables, unfinalized } = readStoredChain(database);
  database.exec("CREATE TEMP TABLE IF NOT EXISTS recent (key TEXT PRIMARY KEY, last_row TEXT); DELETE FROM recent");
  for (const row of unfinalized.flatMap(({ rows }) => rows)) {
    database.prepare("REPLACE INTO recent VALUES (?, ?)").run(row.key, row.values && packLoneRow(row));
  }
  for (const table of tables) {
    const prefix = keyPrefix(table, chain.chainId);
    const columns = table.columns.map(
      ({ name }, i) => `last_row ->> '${PATHS.values}[${i}]' AS ${quoteIdentifier(name)}`,
    );
    database.exec(`
      CREATE TEMP VIEW IF NOT EXISTS ${latestOf(table)} AS
      SELECT key AS ordering_key, ${chain.chainId} AS chain_id, last_row ->> '${PATHS.block}.number' AS block_num, ${columns}
      FROM (SELECT * FROM recent UNION ALL SELECT * FROM entities WHERE key NOT IN (SELECT key FROM recent))
      WHERE key BETWEEN ${quoteText(prefix)} AND ${quoteText(`${prefix}\u{10ffff}`)}
        AND last_row ->> '${PATHS.table}' = ${table.index}`);
  }
  return { tables, hasHistory: false };
}
