import { type Batch, type Commit, commitsFor, messageCount } from "../../rows/commit.js";
import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";
import { OutboxEntries } from "./outbox-entries.js";

/** How far a stream has got. */
export interface Progress {
  readonly offset: number;
  /** The last block covered, or -1. */
  readonly through: number;
  readonly finalized: number;
}

/** A stream as the state directory keeps it. */
export interface StreamRecord {
  readonly id: string;
  readonly name: string;
  readonly tables: readonly string[];
  readonly finalOnly: boolean;
  /** `latest` until the stream opens. */
  from: number | "latest";
  /** `waiting` for its first block to be final; `following` the chain; or `behind` it, with a gap that a replay fills. */
  phase: "waiting" | "following" | "behind";
  /** It is `behind` because its sink was too slow, not because it is new. */
  setAside?: boolean;
  openingOffset: number;
  queued: Progress;
  acknowledged: Progress;
  notes?: string;
}

/** A batch that a sink is yet to acknowledge. */
interface Pending {
  readonly batch: Batch;
  readonly messages: number;
  /** The last outbox entry in it. */
  readonly entry: number;
}

export interface Outgoing extends Pick<Batch, "commits" | "through" | "finalized"> {
  /** Those of the commits that have been packed already, each alone. */
  readonly packedCommits?: ReadonlyMap<Commit, string>;
}

/** Enough queued messages to keep a sink busy. */
export const COMFORTABLE_BACKLOG = 20_000;
/** A sink is given more at once only where one update has more. */
export const BATCH_MESSAGES = 10_000;

export function backlogOf({ queued, acknowledged }: StreamRecord): number {
  return queued.offset - acknowledged.offset;
}

export function readStreams(database: Database): StreamRecord[] {
  return database
    .prepare("SELECT record FROM streams ORDER BY id")
    .all()
    .map(({ record }) => JSON.parse(record));
}

/** Each stream's queue of commits that its sink lacks. Callers hold the transaction. */
export class Outbox {
  readonly #database: Database;
  readonly #tables: readonly Table[];
  readonly #entries: OutboxEntries;

  constructor(database: Database, tables: readonly Table[]) {
    this.#database = database;
    this.#tables = tables;
    this.#entries = new OutboxEntries(database, tables);
  }

  save(stream: StreamRecord): void {
    this.#database.prepare("INSERT OR REPLACE INTO streams VALUES (?, ?)").run(stream.id, JSON.stringify(stream));
  }

  remove(stream: StreamRecord): void {
    this.#release(stream, Number.MAX_SAFE_INTEGER);
    this.#database.prepare("DELETE FROM streams WHERE id = ?").run(stream.id);
  }

  enqueue(streams: readonly StreamRecord[], { commits: all, packedCommits, through, finalized }: Outgoing): void {
    const commits = all.filter(({ rows }) => rows.length > 0);
    let entry: number | undefined;
    for (const stream of streams) {
      const messages = messageCount(this.#forStream(stream, commits));
      if (messages > 0) {
        entry ??= this.#entries.add(commits, packedCommits);
        this.#database
          .prepare("INSERT INTO queue VALUES (?, ?, ?, ?, ?)")
          .run(stream.id, entry, messages, through, finalized);
      }
      stream.queued = { offset: stream.queued.offset + messages, through, finalized };
      this.save(stream);
    }
  }

  /** What the stream's sink is due next: some messages, or only progress. */
  next(stream: StreamRecord): Pending {
    const { id, queued, acknowledged } = stream;
    const waiting = this.#database.prepare("SELECT * FROM queue WHERE stream = ? ORDER BY entry LIMIT 1000").all(id);
    const taken = [];
    let messages = 0;
    for (const row of waiting) {
      if (messages > 0 && messages + row.messages > BATCH_MESSAGES) break;
      messages += row.messages;
      taken.push(row);
    }
    const { through, finalized } = messages === backlogOf(stream) ? queued : taken.at(-1);
    const entries = taken.map(({ entry }) => this.#entries.read(entry));
    const unpack = () => entries.flatMap((entry) => this.#forStream(stream, entry.commits()));
    let commits: readonly Commit[] | undefined;
    const batch: Batch = {
      // A sink that takes them packed never asks.
      get commits() {
        commits ??= unpack();
        return commits;
      },
      packed: this.#takesAll(stream) ? entries.flatMap(({ packed }) => packed) : undefined,
      through,
      finalized,
      stream: { id, firstOffset: acknowledged.offset + 1 },
    };
    return { batch, messages, entry: taken.at(-1)?.entry ?? 0 };
  }

  acknowledge(stream: StreamRecord, { batch: { through, finalized }, messages, entry }: Pending): void {
    stream.acknowledged = { offset: stream.acknowledged.offset + messages, through, finalized };
    this.save(stream);
    this.#release(stream, entry);
  }

  #takesAll({ tables }: StreamRecord): boolean {
    return tables.length === this.#tables.length;
  }

  #forStream(stream: StreamRecord, commits: readonly Commit[]): readonly Commit[] {
    return this.#takesAll(stream) ? commits : commitsFor(commits, stream.tables);
  }

  #release(stream: StreamRecord, lastEntry: number): void {
    const released = this.#database
      .prepare("DELETE FROM queue WHERE stream = ? AND entry <= ? RETURNING entry")
      .all(stream.id, lastEntry);
    for (const { entry } of released) {
      if (!this.#database.prepare("SELECT 1 FROM queue WHERE entry = ?").get(entry)) this.#entries.remove(entry);
    }
  }
}
