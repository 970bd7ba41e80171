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

/** The stored state at the newest final block. An entity is kept as its last row, which snapshots need anyway. */
export class FinalState {
  readonly #database: Database;
  readonly #meta: Meta;
  readonly #tables: readonly Table[];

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
    const unpack = loneRowUnpacker(this.#tables);
    return Array.from(this.#database.prepare("SELECT last_row FROM entities").iterate(), ({ last_row }) =>
      unpack(last_row),
    );
  }

  facts(): StoredFact[] {
    return this.#database.prepare("SELECT block, fact, key, value FROM facts ORDER BY rowid").all();
  }

  /** Its lists are read from the database as they are used. */
  checkpoint(): Checkpoint | undefined {
    const [anchor, block, database] = [this.#meta.get("anchor"), this.anchor()?.block, this.#database];
    if (!anchor || !block) return undefined;
    function* rows() {
      for (const { last_row } of database.prepare("SELECT last_row FROM entities").iterate()) yield last_row;
    }
    function* collections() {
      yield* database.prepare("SELECT name, id, value FROM collections").iterate();
    }
    return { block, anchor, rows: rows(), collections: collections(), facts: this.facts() };
  }

  /** Fills a new directory. */
  restore({ anchor, rows, collections, facts }: Checkpoint): void {
    const [unpack, database] = [loneRowUnpacker(this.#tables), this.#database];
    for (const row of rows) database.prepare("INSERT INTO entities VALUES (?, ?)").run(unpack(row).key, row);
    for (const { name, id, value } of collections)
      database.prepare("INSERT INTO collections VALUES (?, ?, ?)").run(name, id, value);
    for (const { block, fact, key, value } of facts)
      database.prepare("INSERT INTO facts VALUES (?, ?, ?, ?)").run(block, fact, key, value);
    this.#meta.set("anchor", anchor);
  }

  /** Moves the state past blocks that have become final, writing each key once. */
  advance(entries: readonly JournalEntry[]): void {
    const newest = entries.at(-1);
    if (!newest) return;
    this.#saveRows(entries);
    this.#saveCollections(entries);
    for (const { header, facts } of entries.map(({ record }) => record)) {
      for (const fact of facts)
        this.#database.prepare("INSERT INTO facts VALUES (?, ?, ?, ?)").run(header.number, ...fact);
    }
    this.#meta.set("anchor", packCommits([finalCommit(newest)]));
  }

  #saveRows(entries: readonly JournalEntry[]): void {
    const lastRows = new Map<string, Row>();
    for (const { folded } of entries) {
      for (const row of folded.rows) if (row.table.finished !== "always") lastRows.set(row.key, row);
    }
    for (const [key, row] of lastRows) {
      if (isLive(row))
        this.#database.prepare("INSERT OR REPLACE INTO entities VALUES (?, ?)").run(key, packLoneRow(row));
      else this.#database.prepare("DELETE FROM entities WHERE key = ?").run(key);
    }
  }

  #saveCollections(entries: readonly JournalEntry[]): void {
    const tables = new Set<Collection<unknown>>(this.#tables);
    const lastChanges = new Map<string, Change>();
    for (const { folded } of entries) {
      for (const change of folded.changes) {
        if (!tables.has(change.collection)) lastChanges.set(`${change.collection.name} ${change.id}`, change);
      }
    }
    for (const { collection, id, after } of lastChanges.values()) {
      if (after === undefined)
        this.#database.prepare("DELETE FROM collections WHERE name = ? AND id = ?").run(collection.name, id);
      else
        this.#database
          .prepare("INSERT OR REPLACE INTO collections VALUES (?, ?, ?)")
          .run(collection.name, id, encodeValue(after));
    }
  }
}
