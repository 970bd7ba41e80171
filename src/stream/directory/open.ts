// Opens a state directory: its lock, its format and whose it is. docs/running.md describes the files.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import { type Database, openDatabase, openDatabaseToRead, sqliteCode, transaction } from "../../support/sqlite.js";

const FORMAT_VERSION = 1;
/** "BLKR", which tells our file from any other SQLite file. */
const APPLICATION_ID = 0x424c4b52;
export const STATE_FILE = "state.db";

const SCHEMA = `
  CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
  CREATE TABLE entities (key TEXT PRIMARY KEY, last_row TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE collections (name TEXT, id TEXT, value TEXT NOT NULL, PRIMARY KEY (name, id)) STRICT, WITHOUT ROWID;
  CREATE TABLE facts (block INTEGER NOT NULL, fact TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL) STRICT;
  CREATE TABLE journal (block INTEGER PRIMARY KEY, record TEXT NOT NULL, standing TEXT NOT NULL) STRICT;
  CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, commits TEXT NOT NULL) STRICT;
  CREATE TABLE queue (
    stream TEXT, entry INTEGER, messages INTEGER NOT NULL, through INTEGER NOT NULL, finalized INTEGER NOT NULL,
    PRIMARY KEY (stream, entry)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX queue_by_entry ON queue (entry);
  CREATE TABLE streams (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};`;

export interface OpenDirectory {
  readonly database: Database;
  close(): void;
}

function hasState(directory: string): boolean {
  return existsSync(join(directory, STATE_FILE));
}

/** Takes the directory for this process alone, creating it if need be. */
export function openToWrite(directory: string): OpenDirectory {
  const opened: Database[] = [];
  const close = () => {
    for (const database of opened.splice(0).reverse()) database.close();
  };
  try {
    mkdirSync(directory, { recursive: true });
    opened.push(takeLock(directory));
    // Checked read-only first, because opening a file to write changes its journal mode.
    if (hasState(directory)) readState(directory, () => {}, { mayBeEmpty: true });
    const database = openDatabase(join(directory, STATE_FILE));
    opened.push(database);
    if (isEmpty(database)) transaction(database, () => database.exec(SCHEMA));
    return { database, close };
  } catch (error) {
    close();
    throw explainStorageError(directory, error);
  }
}

/** Reads one consistent view, also while a run is writing. Gives nothing only for a directory that `mayBeEmpty`. */
export function readState<T>(directory: string, read: (database: Database) => T): T;
export function readState<T>(
  directory: string,
  read: (database: Database) => T,
  options: { mayBeEmpty: true },
): T | undefined;
export function readState<T>(directory: string, read: (database: Database) => T, { mayBeEmpty = false } = {}) {
  const nothing = () => {
    if (mayBeEmpty) return undefined;
    throw new BlockrowsError(`${directory} holds no state: give the --state directory of a run.`);
  };
  if (!hasState(directory)) return nothing();
  let database: Database | undefined;
  try {
    const opened = openDatabaseToRead(join(directory, STATE_FILE));
    database = opened;
    if (isEmpty(opened)) return nothing();
    checkFormat(opened, directory);
    return transaction(opened, () => read(opened), "DEFERRED");
  } catch (error) {
    throw explainStorageError(directory, error);
  } finally {
    database?.close();
  }
}

/** Holds one consistent view of a directory that this process has open, while the run goes on writing. */
export async function readStateSlowly(directory: string, read: (database: Database) => Promise<void>): Promise<void> {
  const database = openDatabaseToRead(join(directory, STATE_FILE));
  try {
    database.exec("BEGIN DEFERRED");
    await read(database);
  } finally {
    if (database.isTransaction) database.exec("ROLLBACK");
    database.close();
  }
}

/** The system releases SQLite's lock when the process dies, so there is never a stale lock to remove. */
function takeLock(directory: string): Database {
  const lock = new DatabaseSync(join(directory, "lock"));
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock.close();
    if (sqliteCode(error) !== "BUSY") throw error;
    throw new BlockrowsError(
      `Another process is using the state directory ${directory}: stop it, or give another --state.`,
    );
  }
}

function isEmpty(database: Database): boolean {
  return !database.prepare("SELECT 1 FROM sqlite_schema").get();
}

function checkFormat(database: Database, directory: string): void {
  if (database.prepare("PRAGMA application_id").get().application_id !== APPLICATION_ID) {
    throw new BlockrowsError(`${join(directory, STATE_FILE)} belongs to another program: give another --state.`);
  }
  const version = database.prepare("PRAGMA user_version").get().user_version;
  if (version !== FORMAT_VERSION) {
    throw new BlockrowsError(
      `The state directory ${directory} has format ${version}, from a later release: upgrade blockrows.`,
    );
  }
}

function storageCode(error: unknown): string | undefined {
  // SQLite does not look inside values, so damage there shows only when they are parsed.
  if (error instanceof SyntaxError && error.message.includes("JSON")) return "CORRUPT";
  return sqliteCode(error) ?? (error instanceof Error && "syscall" in error ? "CANTOPEN" : undefined);
}

/** Turns a failure of the disk or of SQLite into a sentence, and leaves any other error as it is. */
export function explainStorageError(directory: string, error: unknown): unknown {
  const code = storageCode(error);
  if (!code || error instanceof BlockrowsError) return error;
  const remedy = ["CORRUPT", "NOTADB"].includes(code)
    ? "it is damaged, so start from a new one (docs/recovery.md)"
    : "check that it is a writable folder on a local disk with free space, then start again";
  return new BlockrowsError(`Cannot use the state directory ${directory} (${messageOf(error)}): ${remedy}.`, {
    cause: error,
  });
}
