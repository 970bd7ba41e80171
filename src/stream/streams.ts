import { v7 as timeOrderedId } from "uuid";
import type { Project } from "../manifest/project.js";
import type { Batch, Commit } from "../rows/commit.js";
import type { PlannedSink } from "../sinks/sink.js";
import type { ChainUpdate } from "../sources/source.js";
import type { Log } from "../support/log.js";
import type { Database } from "../support/sqlite.js";
import { openingCommit } from "./arbiter.js";
import { backlogOf, Outbox, readStreams, type StreamRecord } from "./directory/outbox.js";
import type { Transactions } from "./directory/transactions.js";
import type { Ledger } from "./ledger.js";
import { risingTime } from "./rising-time.js";
import { splitAtStops } from "./split-update.js";

const NOTHING_YET = { offset: 0, through: -1, finalized: -1 };

interface StreamsOptions {
  readonly database: Database;
  readonly transactions: Transactions;
  readonly project: Project;
  readonly ledger: Ledger;
  readonly maxBacklog: number;
  readonly log: Log;
  readonly now: () => number;
}

/**
 * Decides what each stream is sent. An update's state, journal and outgoing messages commit in one transaction,
 * and only then does a sink see them. So a crash at any point leads to a resend, never to a gap.
 */
export class Streams {
  readonly outbox: Outbox;
  readonly #options: StreamsOptions;
  readonly #ledger: Ledger;
  readonly #idTime: () => number;
  #all: StreamRecord[];
  /** Streams of this directory that the present run was not given. They are kept, within the backlog's cap. */
  #dormant: ReadonlySet<StreamRecord> = new Set();

  constructor(options: StreamsOptions) {
    this.#options = options;
    this.#ledger = options.ledger;
    this.#idTime = risingTime(options.ledger.meta, "streamsAt", options.now);
    this.outbox = new Outbox(options.database, options.project.tables);
    this.#all = readStreams(options.database);
  }

  get all(): readonly StreamRecord[] {
    return this.#all;
  }

  /** Gives each sink its stream: the one it had, or with `anew` or at first sight a new one, which `adopt` then stores. */
  plan(sinks: readonly PlannedSink[], anew: boolean): StreamRecord[] {
    return sinks.map(
      (sink) => (anew ? undefined : this.#all.find(({ name }) => name === sink.name)) ?? this.#create(sink),
    );
  }

  adopt(active: readonly StreamRecord[]): void {
    this.#options.transactions.durably(() => {
      const others = this.#all.filter((stream) => !active.includes(stream));
      const replaced = others.filter((old) => active.some(({ name }) => name === old.name));
      for (const stream of replaced) this.outbox.remove(stream);
      this.#dormant = new Set(others.filter((stream) => !replaced.includes(stream)));
      this.#all = [...active, ...this.#dormant];
      for (const stream of active) this.outbox.save(stream);
      this.#openDue(false);
    });
  }

  /** The blocks at which streams wait to open. */
  stops(): number[] {
    const waiting = this.#all.flatMap(({ phase, from }) => (phase === "waiting" && from !== "latest" ? [from] : []));
    return waiting.sort((a, b) => a - b);
  }

  /**
   * Applies an update and gives its commits. Streams that begin at `latest` open once the tip is at `caughtUpAt`.
   * The caller holds the transaction.
   */
  apply(update: ChainUpdate, caughtUpAt: number): Commit[] {
    const stops = this.stops();
    // An opening needs the final state at exactly its block.
    const parts = stops.length > 0 ? splitAtStops(update, this.#ledger.journal.records, stops) : [update];
    const commits = parts.flatMap((part) => this.#applyPart(part));
    this.#openDue(this.#ledger.tipNumber >= caughtUpAt);
    for (const stream of this.#all) this.#limitBacklog(stream);
    return commits;
  }

  /** Queues final blocks that a replay made for a stream that is behind, and lets it follow again once it is level. */
  refill(stream: StreamRecord, batch: Batch): void {
    this.#options.transactions.durably(() => {
      this.outbox.enqueue([stream], batch);
      if (batch.commits[0]?.opening) this.#markOpening(stream, batch.commits[0]);
      if (batch.through === this.#ledger.anchorNumber) this.#follow(stream);
    });
  }

  #create({ name, tables, finalOnly, from: chosen, defaultFrom }: PlannedSink): StreamRecord {
    const { deploymentBlock, baseline = deploymentBlock } = this.#options.project;
    const start = chosen ?? (defaultFrom === "latest" ? "latest" : 0);
    const from = start === "latest" ? start : Math.max(start, baseline);
    const isPast = from !== "latest" && this.#ledger.anchorNumber >= (from > deploymentBlock ? from + 1 : from);
    return {
      id: timeOrderedId({ msecs: this.#idTime() }),
      name,
      tables: tables.map((table) => table.name),
      finalOnly,
      from,
      phase: isPast ? "behind" : "waiting",
      openingOffset: 0,
      queued: NOTHING_YET,
      acknowledged: NOTHING_YET,
    };
  }

  #applyPart(update: ChainUpdate): readonly Commit[] {
    const { live, final } = this.#ledger.apply(update, this.#options.now());
    const following = this.#all.filter(({ phase }) => phase === "following");
    for (const feed of new Set([live, final])) {
      const takers = following.filter(({ finalOnly }) => feed === (finalOnly ? final : live));
      this.outbox.enqueue(takers, feed);
    }
    this.#openDue(false);
    return live.commits;
  }

  #openDue(caughtUp: boolean): void {
    const { deploymentBlock } = this.#options.project;
    const { anchorNumber: through, journal, finalState } = this.#ledger;
    const due = this.#all.filter(
      ({ phase, from }) =>
        phase === "waiting" && (from === "latest" ? caughtUp : from === deploymentBlock || from <= through),
    );
    if (due.length === 0) return;
    const opening =
      journal.anchor && openingCommit({ ...journal.anchor, createdAt: this.#options.now() }, finalState.rows());
    if (opening) this.outbox.enqueue(due, { commits: [opening], through, finalized: through });
    for (const stream of due) {
      stream.from = Math.max(through, deploymentBlock);
      if (opening) this.#markOpening(stream, opening);
      this.#follow(stream);
    }
  }

  #markOpening(stream: StreamRecord, { rows }: Commit): void {
    stream.openingOffset = rows.filter(({ table }) => stream.tables.includes(table.name)).length;
    this.outbox.save(stream);
  }

  /** Joins a stream that has all final blocks. It gets the unfinalized ones as they were sent, so later UNDOs fit it. */
  #follow(stream: StreamRecord): void {
    const { journal, tipNumber, anchorNumber } = this.#ledger;
    stream.phase = "following";
    stream.setAside = undefined;
    const commits = stream.finalOnly ? [] : journal.entries.map(({ standing }) => standing);
    this.outbox.enqueue([stream], {
      commits,
      through: stream.finalOnly ? anchorNumber : tipNumber,
      finalized: anchorNumber,
    });
  }

  /** A replay can only continue a stream from a final block, so one that holds later blocks stays queued on disk. */
  #limitBacklog(stream: StreamRecord): void {
    if (stream.phase !== "following" || backlogOf(stream) <= this.#options.maxBacklog) return;
    const fields = { sink: stream.name, backlog: backlogOf(stream) };
    if (stream.queued.through <= stream.queued.finalized) {
      stream.phase = "behind";
      stream.setAside = true;
      this.outbox.save(stream);
      this.#options.log.error(
        "A sink is too far behind and is set aside. A replay will fill its gap once it recovers.",
        fields,
      );
    } else if (this.#dormant.has(stream)) {
      this.outbox.remove(stream);
      this.#all = this.#all.filter((other) => other !== stream);
      this.#options.log.warn(
        "A sink that is no longer given is forgotten. Giving it again starts a new stream.",
        fields,
      );
    }
  }
}
