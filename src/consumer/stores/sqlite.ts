import { TABLES } from "../../gen/tables.js";
import { fieldsOf } from "../../rows/fields.js";
import type { Table } from "../../rows/table.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import type { Database } from "../../support/sqlite.js";
import type { Changes, Saved, SavedEntry, Store } from "./store.js";

type Sqlite = typeof import("../../support/sqlite.js");

const FORMAT = 1;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS mirror (format INTEGER NOT NULL, saves INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS mirror_entries (
    table_name TEXT NOT NULL, chain_id INTEGER NOT NULL, key TEXT NOT NULL, row TEXT, record TEXT NOT NULL,
    UNIQUE (table_name, key, chain_id));
  CREATE TABLE IF NOT EXISTS mirror_staged (
    stream_id TEXT NOT NULL, offset INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (stream_id, offset));
  CREATE TABLE IF NOT EXISTS mirror_streams (id TEXT PRIMARY KEY, record TEXT NOT NULL);`;

/** These come from the index, so that a look-up by key parses one row. */
const INDEXED: Record<string, string> = { chain_id: "chain_id", ordering_key: "key" };

/**
 * A store that survives a crash, and that other programs can read through a `<table>_latest` view for each table.
 *
 * @example
 * const consumer = await Consumer.open({ store: await sqliteStore("mirror.db") });
 */
export async function sqliteStore(path: string, tables: readonly Table[] = TABLES): Promise<Store> {
  const sqlite = await import("../../support/sqlite.js");
  let opened: Database | undefined;
  try {
    const database = sqlite.openDatabase(path);
    opened = database;
    let saves = sqlite.transaction(database, () => {
      const found = prepare(database, path);
      for (const table of tables) database.exec(latestView(sqlite, table));
      return found;
    });
    const write = changeWriter(database);
    const count = database.prepare("UPDATE mirror SET saves = saves + 1 WHERE saves = ?");
    return {
      load: () => read(database),
      save(changes) {
        sqlite.transaction(database, () => {
          if (count.run(saves).changes === 0) {
            throw new BlockrowsError(`Another consumer is writing ${path}: give each its own file.`);
          }
          write(changes);
        });
        saves++;
      },
      close: () => database.close(),
    };
  } catch (error) {
    opened?.close();
    if (error instanceof BlockrowsError) throw error;
    const remedy = "name a mirror, or a new file in a folder that exists";
    throw new BlockrowsError(`Cannot open ${path} (${messageOf(error)}): ${remedy}.`, { cause: error });
  }
}

/** Gives how often the mirror has been saved, by which a writer notices another. */
function prepare(database: Database, path: string): number {
  const names = database.prepare("SELECT name FROM sqlite_schema").all() as { name: string }[];
  if (names.length > 0 && !names.some(({ name }) => name === "mirror_entries")) {
    throw new BlockrowsError(`${path} is a database but not a consumer's mirror: name a new file.`);
  }
  database.exec(SCHEMA);
  if (names.length === 0) database.prepare("INSERT INTO mirror VALUES (?, 0)").run(FORMAT);
  const { format, saves } = database.prepare("SELECT * FROM mirror").get();
  if (format !== FORMAT) {
    throw new BlockrowsError(
      `${path} is a mirror of format ${format}, not ${FORMAT}: start a new file from a snapshot.`,
    );
  }
  return saves;
}

function latestView({ quoteIdentifier, quoteText: literal }: Sqlite, table: Table): string {
  const view = quoteIdentifier(`${table.name}_latest`);
  const columns = fieldsOf(table)
    .filter(({ name }) => name !== "deleted")
    .map(({ name }) => `${INDEXED[name] ?? `json_extract(row, ${literal(`$.${name}`)})`} AS ${quoteIdentifier(name)}`);
  return `
    DROP VIEW IF EXISTS ${view};
    CREATE VIEW ${view} AS SELECT ${columns.join(", ")}
    FROM mirror_entries WHERE table_name = ${literal(table.name)} AND mirror_entries.row IS NOT NULL`;
}

function changeWriter(database: Database): (changes: Changes) => void {
  const remove = database.prepare("DELETE FROM mirror_entries WHERE table_name = ? AND chain_id = ? AND key = ?");
  const unstage = database.prepare("DELETE FROM mirror_staged WHERE stream_id = ? AND offset = ?");
  const putEntry = database.prepare(
    "INSERT INTO mirror_entries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET row = excluded.row, record = excluded.record",
  );
  const stage = database.prepare("REPLACE INTO mirror_staged VALUES (?, ?, ?)");
  const putStream = database.prepare("REPLACE INTO mirror_streams VALUES (?, ?)");
  return ({ removed, unstaged, entries, staged, streams }) => {
    for (const { table, chain_id, key } of removed) remove.run(table, chain_id, key);
    for (const { stream_id, offset } of unstaged) unstage.run(stream_id, offset);
    for (const { table, chain_id, key, row, latest, promoted, damaged } of entries) {
      // A row is most of an entry, so it is written once.
      const record = { latest: row ? { ...latest, row: undefined } : latest, promoted, damaged };
      putEntry.run(table, chain_id, key, row ? JSON.stringify(row) : null, JSON.stringify(record));
    }
    for (const message of staged) stage.run(message.stream_id, message.offset, JSON.stringify(message));
    for (const stream of streams) putStream.run(stream.id, JSON.stringify(stream));
  };
}

function read(database: Database): Saved {
  function* records<T>(table: string): Generator<T> {
    for (const { record } of database.prepare(`SELECT record FROM ${table}`).iterate()) yield JSON.parse(record);
  }
  function* entries(): Generator<SavedEntry> {
    for (const stored of database.prepare("SELECT * FROM mirror_entries ORDER BY rowid").iterate()) {
      const record = JSON.parse(stored.record);
      const row = stored.row ? JSON.parse(stored.row) : undefined;
      if (row) record.latest.row = row;
      yield { table: stored.table_name, chain_id: stored.chain_id, key: stored.key, row, ...record };
    }
  }
  return { entries: entries(), staged: records("mirror_staged"), streams: records("mirror_streams") };
}
