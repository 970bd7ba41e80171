import { type Identity, identityDifference, type Manifest } from "../../manifest/project.js";
import type { Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import type { Database } from "../../support/sqlite.js";
import type { Checkpoint } from "../checkpoints/checkpoint.js";

/** An entity, and its columns that differed from the chain. */
export interface Distrust {
  readonly table: string;
  readonly id: string;
  readonly columns: readonly string[];
}

interface Values {
  /** Written once, by the directory's first run. With the tables, a reader needs no module. */
  owner: { identity: Identity; manifest: Manifest; tables: readonly Table[]; network?: string };
  /** The newest final block and its own rows, packed. */
  anchor: string;
  source: { cursor?: string; head: number; updatedAt: number };
  /** About when the last HEAD was sent, and the last stream made. Neither goes back with the clock. */
  headsAt: number;
  streamsAt: number;
  distrusted: readonly string[];
  /** The audit's own record of those keys. */
  distrust: readonly (readonly [key: string, distrust: Distrust])[];
  /** Kept for good, because a gap fill cannot go back further. */
  baseline: Checkpoint;
}

/** The state directory's single values. */
export class Meta {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get<Name extends keyof Values>(name: Name): Values[Name] | undefined {
    const row = this.#database.prepare("SELECT value FROM meta WHERE name = ?").get(name);
    return row && JSON.parse(row.value);
  }

  set<Name extends keyof Values>(name: Name, value: Values[Name]): void {
    this.#database.prepare("INSERT OR REPLACE INTO meta VALUES (?, ?)").run(name, JSON.stringify(value));
  }

  /** Records the owner of a new directory, and refuses any other later. */
  claim(directory: string, owner: Values["owner"]): void {
    const recorded = this.get("owner");
    const difference = recorded && identityDifference(recorded.identity, owner.identity);
    if (difference) {
      throw new BlockrowsError(
        `The state directory ${directory} was written with ${difference}: use that again, or take over from a new directory (docs/recovery.md).`,
      );
    }
    if (!recorded) this.set("owner", owner);
  }
}
