import { type Batch, type Commit, commitsFor, messageCount } from "../../rows/commit.js";
import { packCommits, unpackCommits } from "../../rows/packed.js";
import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";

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

export interface PendingBatch extends Batch {
  /** The last outbox entry in it. */
  readonly entry: number;
}

export interface Outgoing extends Pick<Batch, "commits" | "through" | "finalized"> {
  /** Those of the commits that have been packed already, each alone. */
  readonly packedCommits?: ReadonlyMap<Commit, string>;
}

interface Entry {
  readonly commits: readonly Commit[];
  readonly packed: string;
}

/** Enough queued messages to keep a sink busy. */
export const COMFORTABLE_BACKLOG = 20_000;
/** A sink is given more at once only where one update has more. */
export const BATCH_MESSAGES = 10_000;
const CACHED_MESSAGES = 20_000;

export function backlogOf({ queued, acknowledged }: StreamRecord): number {
  return queued.offset - acknowledged.offset;
}

export function readStreams(database: Database): StreamRecord[] {
  return database
    .prepare("SELECT record FROM streams ORDER BY id")
    .all()
    .map(({ record }) => JSON.parse(record));
}

/** Packed commits are a JSON array. */
function joinPacked(runs: readonly string[]): string {
  return `[${runs.map((run) => run.slice(1, -1))}]`;
}

/** Commits that wait for sinks. Each is stored once, however many streams have it in their queue. Callers hold the transaction. */
export class Outbox {
  readonly #database: Database;
  readonly #tables: readonly Table[];
  /** Spares a sink that keeps up from reading back what was just written. */
  readonly #recent = new Map<number, Entry & { messages: number }>();
  #recentMessages = 0;

  constructor(database: Database, tables: readonly Table[]) {
    this.#database = database;
    this.#tables = tables;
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
        entry ??= this.#store(commits, packedCommits);
        this.#database
          .prepare("INSERT INTO queue VALUES (?, ?, ?, ?, ?)")
          .run(stream.id, entry, messages, through, finalized);
      }
      stream.queued = { offset: stream.queued.offset + messages, through, finalized };
      this.save(stream);
    }
  }

  /** What the stream's sink is due next: some messages, or only progress. */
  next(stream: StreamRecord): PendingBatch {
    const { id, queued, acknowledged } = stream;
    const entries = [];
    let messages = 0;
    for (const row of this.#database
      .prepare("SELECT * FROM queue WHERE stream = ? ORDER BY entry LIMIT 1000")
      .all(id)) {
      if (messages > 0 && messages + row.messages > BATCH_MESSAGES) break;
      messages += row.messages;
      entries.push(row);
    }
    const { through, finalized } = messages === backlogOf(stream) ? queued : entries.at(-1);
    const loaded = entries.map(({ entry }) => this.#load(entry));
    return {
      commits: loaded.flatMap(({ commits }) => this.#forStream(stream, commits)),
      packed: this.#takesAll(stream) ? loaded.map(({ packed }) => packed) : undefined,
      through,
      finalized,
      stream: { id, firstOffset: acknowledged.offset + 1 },
      entry: entries.at(-1)?.entry ?? 0,
    };
  }

  acknowledge(stream: StreamRecord, { commits, through, finalized, entry }: PendingBatch): void {
    stream.acknowledged = { offset: stream.acknowledged.offset + messageCount(commits), through, finalized };
    this.save(stream);
    this.#release(stream, entry);
  }

  #takesAll({ tables }: StreamRecord): boolean {
    return tables.length === this.#tables.length;
  }

  #forStream(stream: StreamRecord, commits: readonly Commit[]): readonly Commit[] {
    return this.#takesAll(stream) ? commits : commitsFor(commits, stream.tables);
  }

  #store(commits: readonly Commit[], known: Outgoing["packedCommits"]): number {
    const packed = known?.size
      ? joinPacked(commits.map((commit) => known.get(commit) ?? packCommits([commit])))
      : packCommits(commits);
    const messages = messageCount(commits);
    const entry = Number(this.#database.prepare("INSERT INTO outbox (commits) VALUES (?)").run(packed).lastInsertRowid);
    if (this.#recentMessages + messages <= CACHED_MESSAGES) {
      this.#recent.set(entry, { commits, packed, messages });
      this.#recentMessages += messages;
    }
    return entry;
  }

  #load(entry: number): Entry {
    const recent = this.#recent.get(entry);
    if (recent) return recent;
    const packed = this.#database.prepare("SELECT commits FROM outbox WHERE id = ?").get(entry).commits;
    return { commits: unpackCommits(packed, this.#tables), packed };
  }

  #release(stream: StreamRecord, lastEntry: number): void {
    const released = this.#database
      .prepare("DELETE FROM queue WHERE stream = ? AND entry <= ? RETURNING entry")
      .all(stream.id, lastEntry);
    for (const { entry } of released) {
      if (this.#database.prepare("SELECT 1 FROM queue WHERE entry = ?").get(entry)) continue;
      this.#database.prepare("DELETE FROM outbox WHERE id = ?").run(entry);
      this.#recentMessages -= this.#recent.get(entry)?.messages ?? 0;
      this.#recent.delete(entry);
    }
  }
}
