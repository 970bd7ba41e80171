import { type BlockRecord, fromPlainRecord, toPlainRecord } from "../../extract/record.js";
import type { Project } from "../../manifest/project.js";
import type { Commit } from "../../rows/commit.js";
import { packCommits, unpackCommits } from "../../rows/packed.js";
import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";
import type { JournalEntry } from "../journal.js";

/** What was sent for each unfinalized block, oldest first. */
export function standingCommits(database: Database, tables: readonly Table[]): Commit[] {
  const rows = database.prepare("SELECT standing FROM journal ORDER BY block").all();
  return rows.flatMap(({ standing }) => unpackCommits(standing, tables));
}

/** The unfinalized blocks on disk. */
export class StoredJournal {
  readonly #database: Database;
  readonly #project: Project;

  constructor(database: Database, project: Project) {
    this.#database = database;
    this.#project = project;
  }

  load(): { record: BlockRecord; standing: Commit }[] {
    const records = this.#database.prepare("SELECT record FROM journal ORDER BY block").all();
    return standingCommits(this.#database, this.#project.tables).map((standing, i) => ({
      record: fromPlainRecord(JSON.parse(records[i].record), this.#project),
      standing,
    }));
  }

  /** Stores the journal as it now is, given that only its blocks above `keep` are new. Gives the commits that it packed. */
  save(entries: readonly JournalEntry[], keep: number): Map<Commit, string> {
    const first = entries[0]?.record.header.number ?? Number.MAX_SAFE_INTEGER;
    this.#database.prepare("DELETE FROM journal WHERE block < ? OR block > ?").run(first, keep);
    const packed = new Map<Commit, string>();
    const insert = this.#database.prepare("INSERT INTO journal VALUES (?, ?, ?)");
    for (const { record, standing } of entries.filter((entry) => entry.record.header.number > keep)) {
      const text = packCommits([standing]);
      insert.run(record.header.number, JSON.stringify(toPlainRecord(record, this.#project)), text);
      packed.set(standing, text);
    }
    return packed;
  }
}
