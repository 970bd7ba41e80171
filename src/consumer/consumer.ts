import { EventEmitter } from "node:events";
import { type Entities, TABLES } from "../gen/tables.js";
import type { RowOf } from "../rows/row.js";
import type { Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";
import {
  type Answer,
  commonBlock,
  doubtAbout,
  type Freshness,
  latestAnswer,
  promotedAnswer,
  type Stale,
} from "./answers.js";
import { type Guarantee, Ledger } from "./ledger.js";
import type { Message } from "./messages.js";
import type { Snapshot } from "./snapshot.js";
import type { Saved, Store } from "./stores/store.js";
import type { TableState } from "./table-state.js";
import type { ConsumerEvents, ConsumerOptions, Query, StreamStatus, View } from "./types.js";

/**
 * Holds the last row of every live entity, and says whether it is current. `receive` feeds it,
 * and a `Replica` is one that feeds itself from Pub/Sub.
 *
 * @example
 * const answer = consumer.get({ chainId: 1, table: "uniswap_margin_markets_morpho_blue_market_state", key });
 * if (answer.status === "current") console.log(answer.row.total_supply_assets);
 */
export class Consumer<Rows = Entities> extends EventEmitter<ConsumerEvents> {
  readonly #ledger: Ledger;
  readonly #store: Store | undefined;
  readonly #maxAgeSeconds: number;
  /** By stream, the block of its last `block` event, or nothing while it is in doubt. */
  readonly #announcedHashes = new Map<string, string | undefined>();
  /** Rises at every change, by which a view knows that it is out of date. */
  #version = 0;
  /** Once a save has failed this stays rejected, so that nothing more is acknowledged. */
  #saved: Promise<void> = Promise.resolve();

  static async open<Rows = Entities>(options: ConsumerOptions = {}): Promise<Consumer<Rows>> {
    return new Consumer(options, await options.store?.load());
  }

  protected constructor(options: ConsumerOptions, saved: Saved = { entries: [], staged: [], streams: [] }) {
    super();
    const { store, tables = TABLES, guarantee = "complete", now = Date.now } = options;
    const { maxAgeSeconds = 60, keepFinished = 10_000, maxStaged = 500_000 } = options;
    for (const [name, value] of Object.entries({ maxAgeSeconds, keepFinished, maxStaged })) {
      if (!(value >= 0)) throw new BlockrowsError(`${name} is ${value}: give a number that is not negative.`);
    }
    if (guarantee !== "complete" && guarantee !== "per-key") {
      throw new BlockrowsError(`There is no guarantee named ${guarantee}: choose complete or per-key.`);
    }
    this.#ledger = new Ledger({ tables, guarantee, keepFinished, maxStaged, now, saves: !!store }, saved);
    this.#store = store;
    this.#maxAgeSeconds = maxAgeSeconds;
  }

  get guarantee(): Guarantee {
    return this.#ledger.options.guarantee;
  }

  get tables(): readonly Table[] {
    return this.#ledger.options.tables;
  }

  /** The key's newest row. Rows of different keys may be of different blocks: `view` gives them together. */
  get<T extends keyof Rows & string>(
    query: Query & { readonly table: T; readonly key: string },
  ): Answer<RowOf<Rows[T]>> {
    const state = this.#ledger.tableState(query.chainId, query.table);
    return latestAnswer(state, query.key, this.#freshness(query.maxAgeSeconds)) as Answer<RowOf<Rows[T]>>;
  }

  /** Some tables at the end of the last block that has arrived whole. */
  view<T extends keyof Rows & string>(query: Query & { readonly tables: readonly T[] }): View<Rows, T> | Stale {
    if (this.guarantee !== "complete") {
      throw new BlockrowsError(
        "A view needs every message: use an unfiltered subscription and the complete guarantee.",
      );
    }
    const states = query.tables.flatMap((table) => this.#ledger.tableState(query.chainId, table) ?? []);
    const block = commonBlock(states, this.#freshness(query.maxAgeSeconds));
    if ("status" in block) return block;
    const version = this.#version;
    const stateOf = (name: string) => {
      if (version !== this.#version) throw new BlockrowsError("The view is out of date: read it before any await.");
      const state = states.find(({ table }) => table.name === name);
      if (!state) throw new BlockrowsError(`The view has no table ${name}: name it in \`tables\`.`);
      return state;
    };
    const list = (table: string) => {
      const state = stateOf(table);
      const answers = [...state.entries.keys()].map((key) => [key, promotedAnswer(state, key)] as const);
      return new Map(answers.filter(([, { status }]) => status !== "unknown"));
    };
    const get = (table: string, key: string) => promotedAnswer(stateOf(table), key);
    return { status: "current", block, get, list } as View<Rows, T>;
  }

  /** Every stream that is the newest for some table. */
  streams(): StreamStatus[] {
    return [...this.#ledger.streams.values()].flatMap((stream) => {
      const { id: streamId, chainId, block, promoted: offset } = stream.state;
      const tables = this.#ledger.ownedBy(stream).map(({ table }) => table.name);
      const doubt = doubtAbout(stream, this.#freshness());
      const missingOffset = this.guarantee === "complete" ? stream.missingOffset : undefined;
      return tables.length > 0 ? { streamId, chainId, tables, doubt, block, offset, missingOffset } : [];
    });
  }

  /** Whether there is a stream, and every stream is current. */
  isCurrent(): boolean {
    const streams = this.streams();
    return streams.length > 0 && streams.every(({ doubt }) => !doubt);
  }

  /** Takes messages in any order, any number of times. Acknowledge them once this resolves. */
  async receive(messages: Iterable<Message>): Promise<void> {
    for (const message of messages) this.#ledger.take(message);
    await this.#settle();
  }

  /** Takes a snapshot in place of the offsets that it covers. It must be of a stream that feeds this consumer. */
  async restore(snapshot: Snapshot): Promise<void> {
    this.#ledger.restore(snapshot);
    await this.#settle();
  }

  async close(): Promise<void> {
    // Whoever was waiting for a failed save has had its error.
    await Promise.allSettled([this.#saved]);
    await this.#store?.close();
  }

  async #settle(): Promise<void> {
    this.#version++;
    const { changes, changed, problems } = this.#ledger.settle();
    this.#saved = this.#saved.then(() => this.#store?.save(changes));
    await this.#saved;
    for (const problem of problems) this.emit("problem", problem);
    if (this.listenerCount("change") > 0) this.#emitChanges(changed);
    if (this.listenerCount("block") > 0) this.#emitBlocks();
  }

  #emitChanges(changed: readonly [TableState, string[]][]): void {
    for (const [state, keys] of changed) {
      for (const key of keys) {
        const answer = latestAnswer(state, key, this.#freshness());
        this.emit("change", { chainId: state.chainId, table: state.table.name, key, answer });
      }
    }
  }

  #emitBlocks(): void {
    for (const status of this.streams()) {
      const hash = status.doubt ? undefined : status.block?.hash;
      if (hash && hash !== this.#announcedHashes.get(status.streamId)) this.emit("block", status);
      this.#announcedHashes.set(status.streamId, hash);
    }
  }

  #freshness(maxAgeSeconds = this.#maxAgeSeconds): Freshness {
    const { guarantee, now } = this.#ledger.options;
    return { guarantee, now, maxAgeSeconds };
  }
}
