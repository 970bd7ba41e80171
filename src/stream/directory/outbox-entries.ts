import { type Commit, messageCount } from "../../rows/commit.js";
import { packCommits, packInPieces, unpackCommits } from "../../rows/packed.js";
import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";

const CACHED_MESSAGES = 40_000;

interface Cached {
  readonly packed: readonly string[];
  readonly commits: readonly Commit[] | undefined;
  readonly messages: number;
}

/** The outbox's commits, stored once however many streams wait for them. */
export class OutboxEntries {
  /** Spares a sink that keeps up from reading back what was just written. */
  readonly #cache = new Map<number, Cached>();
  #cachedMessages = 0;
  /** Keeping rows costs the collector dearly, so they are let go until some sink shows that packed text will not do. */
  #keepsRows = false;

  constructor(
    private readonly database: Database,
    private readonly tables: readonly Table[],
  ) {}

  /** Gives the entry's id. `known` are commits that have been packed already, each alone. */
  add(commits: readonly Commit[], known?: ReadonlyMap<Commit, string>): number {
    const packed = known?.size
      ? commits.map((commit) => known.get(commit) ?? packCommits([commit]))
      : packInPieces(commits);
    const insert = this.database.prepare("INSERT INTO outbox (commits) VALUES (CAST(? AS TEXT))");
    const id = Number(insert.run(joinArrays(packed)).lastInsertRowid);
    const messages = messageCount(commits);
    if (this.#cachedMessages + messages <= CACHED_MESSAGES) {
      this.#cache.set(id, { packed, commits: this.#keepsRows ? commits : undefined, messages });
      this.#cachedMessages += messages;
    }
    return id;
  }

  read(id: number): { packed: readonly string[]; commits(): readonly Commit[] } {
    const cached = this.#cache.get(id);
    const packed = cached?.packed ?? [this.database.prepare("SELECT commits FROM outbox WHERE id = ?").get(id).commits];
    const commits = () => {
      this.#keepsRows = true;
      return cached?.commits ?? packed.flatMap((text) => unpackCommits(text, this.tables));
    };
    return { packed, commits };
  }

  remove(id: number): void {
    this.database.prepare("DELETE FROM outbox WHERE id = ?").run(id);
    this.#cachedMessages -= this.#cache.get(id)?.messages ?? 0;
    this.#cache.delete(id);
  }
}

/** Makes one JSON array of several, none empty, as bytes: a string so long would need fresh memory from the system. */
function joinArrays(arrays: readonly string[]): Buffer {
  const bytes = Buffer.allocUnsafe(arrays.reduce((sum, text) => sum + Buffer.byteLength(text), 0));
  let end = 0;
  for (const text of arrays) {
    const start = end;
    end += bytes.write(text, start);
    // Over the "][" between two of them.
    if (start > 0) bytes.write(", ", start - 1);
  }
  return bytes;
}
