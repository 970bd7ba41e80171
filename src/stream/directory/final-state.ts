import type { StoredFact } from "../../extract/facts.js";
import type { Change } from "../../fold/block-state.js";
import { encodeValue } from "../../fold/value-codec.js";
import type { Collection } from "../../modules/kit/state.js";
import type { Commit } from "../../rows/commit.js";
import { loneRowUnpacker, packCommits, packLoneRow, unpackCommits } from "../../rows/packed.js";
import { isLive, type Row } from "../../rows/row.js";
import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";
import type { Checkpoint } from "../checkpoints/checkpoint.js";
import { finalCommit, type JournalEntry } from "../journal.js";
import { Meta } from "./meta.js";

const INSERT_FACT = "INSERT INTO facts VALUES (?, ?, ?, ?)";

/** What blocks have changed since the last `save`. */
interface Unsaved {
  readonly anchor: Commit;
  readonly lastRows: Map<string, Row>;
  readonly lastChanges: Map<string, Change>;
}

/** The stored state at the newest final block. An entity is kept as its last row, which snapshots need anyway. */
export class FinalState {
  readonly #database: Database;
  readonly #meta: Meta;
  readonly #tables: readonly Table[];
  #unsaved: Unsaved | undefined;

  constructor(database: Database, tables: readonly Table[]) {
    this.#database = database;
    this.#meta = new Meta(database);
    this.#tables = tables;
  }

  anchor(): Commit | undefined {
    const packed = this.#meta.get("anchor");
    return packed === undefined ? undefined : unpackCommits(packed, this.#tables)[0];
  }

  /** The last row of each live entity. */
  rows(): Row[] {
    this.save();
    return Array.from(this.#packedRows(), loneRowUnpacker(this.#tables));
  }

  facts(): StoredFact[] {
    return this.#database.prepare("SELECT block, fact, key, value FROM facts ORDER BY rowid").all();
  }

  /** Its lists are read from the database as they are used. */
  checkpoint(): Checkpoint | undefined {
    const anchor = this.#meta.get("anchor");
    const block = this.anchor()?.block;
    const database = this.#database;
    if (!anchor || !block) return undefined;
    function* collections() {
      yield* database.prepare("SELECT name, id, value FROM collections").iterate();
    }
    return { block, anchor, rows: this.#packedRows(), collections: collections(), facts: this.facts() };
  }

  /** Fills a new directory. */
  restore({ anchor, rows, collections, facts }: Checkpoint): void {
    const unpack = loneRowUnpacker(this.#tables);
    const database = this.#database;
    for (const row of rows) database.prepare("INSERT INTO entities VALUES (?, ?)").run(unpack(row).key, row);
    for (const { name, id, value } of collections)
      database.prepare("INSERT INTO collections VALUES (?, ?, ?)").run(name, id, value);
    for (const { block, fact, key, value } of facts) database.prepare(INSERT_FACT).run(block, fact, key, value);
    this.#meta.set("anchor", anchor);
  }

  /** Moves the state past blocks that have become final. `save` must follow in the same transaction. */
  advance(entries: readonly JournalEntry[]): void {
    const newest = entries.at(-1);
    if (!newest) return;
    const { lastRows = new Map(), lastChanges = new Map() } = this.#unsaved ?? {};
    this.#unsaved = { anchor: finalCommit(newest), lastRows, lastChanges };
    const tables = new Set<Collection<unknown>>(this.#tables);
    for (const { record, folded } of entries) {
      for (const row of folded.rows) if (row.table.finished !== "always") lastRows.set(row.key, row);
      for (const change of folded.changes) {
        if (!tables.has(change.collection)) lastChanges.set(`${change.collection.name} ${change.id}`, change);
      }
      for (const fact of record.facts) this.#database.prepare(INSERT_FACT).run(record.header.number, ...fact);
    }
  }

  /** Writes each key once, however many blocks have changed it. */
  save(): void {
    if (!this.#unsaved) return;
    const { anchor, lastRows, lastChanges } = this.#unsaved;
    this.#unsaved = undefined;
    this.#saveRows(lastRows.values());
    this.#saveChanges(lastChanges.values());
    this.#meta.set("anchor", packCommits([anchor]));
  }

  *#packedRows(): Generator<string> {
    for (const { last_row } of this.#database.prepare("SELECT last_row FROM entities").iterate()) yield last_row;
  }

  #saveRows(rows: Iterable<Row>): void {
    const put = this.#database.prepare("INSERT OR REPLACE INTO entities VALUES (?, ?)");
    const remove = this.#database.prepare("DELETE FROM entities WHERE key = ?");
    for (const row of rows) {
      if (isLive(row)) put.run(row.key, packLoneRow(row));
      else remove.run(row.key);
    }
  }

  #saveChanges(changes: Iterable<Change>): void {
    const put = this.#database.prepare("INSERT OR REPLACE INTO collections VALUES (?, ?, ?)");
    const remove = this.#database.prepare("DELETE FROM collections WHERE name = ? AND id = ?");
    for (const { collection, id, after } of changes) {
      if (after === undefined) remove.run(collection.name, id);
      else put.run(collection.name, id, encodeValue(after));
    }
  }
}
