import type { StoredFact } from "../../extract/facts.js";
import type { Change } from "../../fold/block-state.js";
import { Memory } from "../../fold/memory.js";
import { decodeValue, encodeValue } from "../../fold/value-codec.js";
import type { Collection } from "../../modules/kit/state.js";
import type { Commit } from "../../rows/commit.js";
import { loneRowUnpacker, packCommits, packLoneRow, unpackCommits } from "../../rows/packed.js";
import { entityOf, isLive, type Row } from "../../rows/row.js";
import { keyPrefix, type Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";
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

  memory(chainId: number): Memory {
    const memory = new Memory();
    const prefixes = new Map(this.#tables.map((table) => [table, keyPrefix(table, chainId)]));
    for (const { table, key, values } of this.rows()) {
      memory.backingOf(table).set(key.slice(prefixes.get(table)?.length), entityOf(table, values ?? []));
    }
    for (const { name, id, value } of this.#database.prepare("SELECT name, id, value FROM collections").iterate()) {
      memory.backingOf({ name }).set(id, decodeValue(value));
    }
    return memory;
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
