import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";

export type Database = DatabaseSyncInstance;
export type Statement = ReturnType<Database["prepare"]>;

const BUSY_TIMEOUT_MS = 5000;
/** A commit writes whole pages. Large ones suit bulk, and small ones a few rows that are scattered over a large index. */
const PAGE_BYTES = { bulk: 16_384, scattered: 4096 };
/** The size at which the write-ahead log is copied into the file. */
const LOG_BYTES = 16 * 2 ** 20;

/** Its `prepare` compiles each statement once. */
function connect(path: string, readOnly: boolean): Database {
  const database = new DatabaseSync(path, { readOnly, timeout: BUSY_TIMEOUT_MS });
  const prepare = database.prepare.bind(database);
  const statements = new Map<string, Statement>();
  const value = (sql: string) => statements.get(sql) ?? statements.set(sql, prepare(sql)).get(sql);
  return Object.defineProperty(database, "prepare", { value });
}

/** The library keeps a closed connection until its statements are collected, and the newest rows in the -wal file with it. */
function checkpointAtClose(database: Database): Database {
  const close = database.close.bind(database);
  const value = () => {
    try {
      database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The rows are safe in the -wal file, and the next writer moves them.
    }
    close();
  };
  return Object.defineProperty(database, "close", { value });
}

/** Opens a file so that readers never block its writer, and a commit survives a power cut. `writes` shapes a new one. */
export function openDatabase(path: string, writes: keyof typeof PAGE_BYTES = "bulk"): Database {
  const database = connect(path, false);
  try {
    database.exec(`
      PRAGMA page_size = ${PAGE_BYTES[writes]};
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA cache_size = -16000;
      PRAGMA journal_size_limit = ${2 * LOG_BYTES};`);
    const { page_size: pageBytes } = database.prepare("PRAGMA page_size").get();
    database.exec(`PRAGMA wal_autocheckpoint = ${LOG_BYTES / pageBytes}`);
  } catch (error) {
    database.close();
    throw error;
  }
  return checkpointAtClose(database);
}

export function openDatabaseToRead(path: string): Database {
  return connect(path, true);
}

/** `DEFERRED` gives a reader one consistent view. */
export function transaction<T>(database: Database, work: () => T, mode: "IMMEDIATE" | "DEFERRED" = "IMMEDIATE"): T {
  database.exec(`BEGIN ${mode}`);
  return rollingBack(database, () => {
    const result = work();
    database.exec("COMMIT");
    return result;
  });
}

/** For a commit that a power cut may take back without harm, which spares the wait for the disk. */
export function withoutSync<T>(database: Database, work: () => T): T {
  database.exec("PRAGMA synchronous = NORMAL");
  try {
    return work();
  } finally {
    database.exec("PRAGMA synchronous = FULL");
  }
}

/** For a commit that others are waiting on. It leaves the copying of the log to a later one, unless the log is very long. */
export function urgently<T>(database: Database, work: () => T): T {
  const { wal_autocheckpoint: pages } = database.prepare("PRAGMA wal_autocheckpoint").get();
  database.exec(`PRAGMA wal_autocheckpoint = ${4 * pages}`);
  try {
    return work();
  } finally {
    database.exec(`PRAGMA wal_autocheckpoint = ${pages}`);
  }
}

/** Ends the open transaction if the work fails. */
export function rollingBack<T>(database: Database, work: () => T): T {
  try {
    return work();
  } catch (error) {
    // SQLite has already rolled back after a full disk or an I/O error.
    if (database.isTransaction) database.exec("ROLLBACK");
    throw error;
  }
}

export function quoteIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

const RESULT_CODES: Readonly<Record<number, string>> = {
  3: "PERM",
  5: "BUSY",
  8: "READONLY",
  10: "IOERR",
  11: "CORRUPT",
  13: "FULL",
  14: "CANTOPEN",
  26: "NOTADB",
};

/** The name of SQLite's result code, if the error is about the file rather than the statement. */
export function sqliteCode(error: unknown): string | undefined {
  const code = (error as { errcode?: unknown } | undefined)?.errcode;
  return typeof code === "number" ? RESULT_CODES[code & 0xff] : undefined;
}
