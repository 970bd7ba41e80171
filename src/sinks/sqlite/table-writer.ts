import { type Field, fieldsOf, type Stamp } from "../../rows/fields.js";
import type { Row, Value } from "../../rows/row.js";
import type { Table } from "../../rows/table.js";
import { type Database, quoteIdentifier as quote, type Statement } from "../../support/sqlite.js";

/** Starting a statement costs a third as much as a row does. */
const ROWS_AT_ONCE = 16;

function definition({ name, kind, list }: Field): string {
  return `${quote(name)} ${list || kind === "text" || kind === "decimal" ? "TEXT" : "INTEGER"}`;
}

/** Gives nothing for a field that SQLite takes as it is. */
function converterOf({ list, kind, type }: Field): ((value: Value) => unknown) | undefined {
  if (list) return JSON.stringify;
  if (kind === "boolean") return Number;
  // The library ends a string at its first NUL, so such text goes as bytes, which the statement casts back.
  if (type === "string") return (text) => ((text as string).includes("\0") ? Buffer.from(text as string) : text);
  return undefined;
}

/** One entity table and its `_latest` view. An entity has at most one row a block, so one index serves all. */
export class TableWriter {
  readonly #database: Database;
  readonly #name: string;
  readonly #stamp: Stamp;
  readonly #fields: readonly Field[];
  readonly #envelope: readonly Field[];
  readonly #conversions: readonly { at: number; convert(value: Value): unknown }[];
  /** The values of the rows that wait for a whole statement's worth. */
  readonly #values: unknown[];
  #waitingRows = 0;
  readonly #insertOne: Statement;
  readonly #insertMany: Statement;
  readonly #undo: Statement;

  constructor(database: Database, table: Table, chainId: number) {
    this.#database = database;
    this.#name = quote(table.name);
    this.#stamp = { chainId };
    this.#fields = fieldsOf(table).filter(({ name }) => name !== "sink_created_at");
    this.#envelope = this.#fields.slice(0, this.#fields.length - table.columns.length);
    this.#conversions = this.#fields.flatMap((field, at) => {
      const convert = converterOf(field);
      return convert ? [{ at, convert }] : [];
    });
    this.#values = Array.from({ length: ROWS_AT_ONCE * this.#fields.length }, () => null);
    this.#create(table);
    const names = this.#fields.map(({ name }) => quote(name));
    const marks = this.#fields.map(({ type }) => (type === "string" ? "CAST(? AS TEXT)" : "?"));
    const insertOf = (rows: number) =>
      database.prepare(`INSERT OR REPLACE INTO ${this.#name} (${names}) VALUES ${Array(rows).fill(`(${marks})`)}`);
    this.#insertOne = insertOf(1);
    this.#insertMany = insertOf(ROWS_AT_ONCE);
    this.#undo = database.prepare(
      `DELETE FROM ${this.#name} WHERE ordering_key = ? AND chain_id = ? AND block_num = ? AND block_hash = ?`,
    );
  }

  /** The row may wait until `flush`. */
  insert(row: Row): void {
    const values = this.#values;
    const start = this.#waitingRows * this.#fields.length;
    const end = start + this.#fields.length;
    let next = start;
    for (const { read } of this.#envelope) values[next++] = read(row, this.#stamp);
    for (let column = 0; next < end; column++) values[next++] = row.values?.[column] ?? null;
    for (const { at, convert } of this.#conversions) {
      if (values[start + at] !== null) values[start + at] = convert(values[start + at] as Value);
    }
    if (++this.#waitingRows < ROWS_AT_ONCE) return;
    this.#waitingRows = 0;
    this.#insertMany.run(...values);
  }

  flush(): void {
    const width = this.#fields.length;
    for (let row = 0; row < this.#waitingRows; row++) {
      this.#insertOne.run(...this.#values.slice(row * width, (row + 1) * width));
    }
    this.discard();
  }

  /** Forgets the waiting rows, whose transaction has failed. */
  discard(): void {
    this.#waitingRows = 0;
  }

  undo({ key, block }: Row): void {
    this.flush();
    this.#undo.run(key, this.#stamp.chainId, block.number, block.hash);
  }

  /** Scans the table, so it is for rare use. */
  deleteBlocks(after: number, through: number): void {
    this.#database
      .prepare(`DELETE FROM ${this.#name} WHERE chain_id = ? AND block_num > ? AND block_num <= ?`)
      .run(this.#stamp.chainId, after, through);
  }

  #create(table: Table): void {
    const name = this.#name;
    this.#database.exec(`
      CREATE TABLE IF NOT EXISTS ${name} (${this.#fields.map(definition).join(", ")});
      CREATE UNIQUE INDEX IF NOT EXISTS ${quote(`${table.name}_by_key`)} ON ${name} (ordering_key, chain_id, block_num);
      CREATE VIEW IF NOT EXISTS ${quote(`${table.name}_latest`)} AS
        SELECT * FROM ${name} AS row
        WHERE NOT EXISTS (
          SELECT 1 FROM ${name} AS later
          WHERE later.ordering_key = row.ordering_key AND later.chain_id = row.chain_id AND later.block_num > row.block_num
        ) AND row.deleted IS NULL;`);
    const present = this.#database.prepare("SELECT name FROM pragma_table_info(?)").all(table.name);
    for (const field of this.#fields.filter((wanted) => !present.some((column) => column.name === wanted.name))) {
      this.#database.exec(`ALTER TABLE ${name} ADD COLUMN ${definition(field)}`);
    }
  }
}
