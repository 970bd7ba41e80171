// All that a consumer knows, and how each message changes it. It is synchronous and does no I/O.
import type { Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";
import { type HeadMessage, hasPlace, type Message, type StreamMessage, type UnreadableMessage } from "./messages.js";
import type { Snapshot } from "./snapshot.js";
import type { Changes, EntryId, Saved, SavedEntry } from "./stores/store.js";
import { Stream } from "./stream.js";
import { TableState } from "./table-state.js";

/** `complete` counts every offset. `per-key` does not, so it suits a filtered subscription, and can miss a held-up UNDO. */
export type Guarantee = "complete" | "per-key";

export interface LedgerOptions {
  readonly tables: readonly Table[];
  readonly guarantee: Guarantee;
  /** Whether there is a store, for which changed entries have to be listed. */
  readonly saves: boolean;
  readonly keepFinished: number;
  readonly maxStaged: number;
  readonly now: () => number;
}

/** Something that needs an operator. The keys that it concerns already fail closed. */
export interface Problem {
  readonly kind: "unreadable" | "rewound" | "overflow" | "snapshot" | "stopped";
  readonly message: string;
  readonly streamId?: string | undefined;
  readonly key?: string;
}

export class Ledger {
  readonly streams = new Map<string, Stream>();
  readonly #chains = new Map<number, Map<string, TableState>>();
  #problems: Problem[] = [];

  constructor(
    readonly options: LedgerOptions,
    saved: Saved,
  ) {
    for (const state of saved.streams) {
      const stream = new Stream(state);
      this.streams.set(state.id, stream);
      for (const table of state.tables) this.#offer(table, stream);
    }
    for (const stream of this.streams.values()) this.#refuseSkipped(stream);
    for (const entry of saved.entries) this.#tablesOf(entry.chain_id).get(entry.table)?.load(entry);
    for (const message of saved.staged) this.streams.get(message.stream_id)?.staging.load(message);
    for (const stream of this.streams.values()) this.#advance(stream);
  }

  /** Nothing for a chain of which no message has come. */
  tableState(chainId: number, table: string): TableState | undefined {
    const state = this.#chains.get(chainId)?.get(table);
    if (state || this.options.tables.some(({ name }) => name === table)) return state;
    throw new BlockrowsError(`The consumer keeps no table named ${table}: check the name, or add it to \`tables\`.`);
  }

  /** The tables for which this is the newest stream. */
  ownedBy(stream: Stream): TableState[] {
    return [...this.#tablesOf(stream.state.chainId).values()].filter(({ owner }) => owner === stream);
  }

  take(message: Message): void {
    if (message.action === "UNREADABLE") this.#report(message);
    if (message.action === "HEAD") this.#hear(message);
    else if (hasPlace(message)) this.#takePlaced(message);
    else if (message.action === "UNREADABLE") this.#damage(message);
    else this.#tablesOf(message.row.chain_id).get(message.table)?.takeReplayed(message);
  }

  restore({ stream_id, head, rows }: Snapshot): void {
    const stream = this.#streamOf(stream_id, head.chain_id, head.tables);
    const offset = head.last_offset;
    // It would add nothing, or bring back an entity that has since been evicted.
    if (offset <= stream.state.promoted || offset < stream.state.evictedOffset || stream.state.rewound) return;
    for (const state of this.ownedBy(stream)) {
      const own = rows.filter(({ table }) => table === state.table.name);
      state.restore(
        offset,
        own.map(({ table, row }) => ({ action: "APPLY", table, row, stream_id, offset, commit_offset: offset })),
      );
    }
    stream.skipTo(head);
    this.#noticeRewind(stream);
  }

  /** Promotes what has become whole, and gives all that changed since the last call. */
  settle(): { changes: Changes; changed: [TableState, string[]][]; problems: Problem[] } {
    const streams = [...this.streams.values()];
    for (const stream of streams) this.#advance(stream);
    const tables = [...this.#chains.values()].flatMap((byName) => [...byName.values()]);
    for (const table of tables) table.evict(this.options.keepFinished);
    const entries: SavedEntry[] = [];
    const removed: EntryId[] = [];
    if (this.options.saves) for (const table of tables) table.listUnsaved(entries, removed);
    const changed = tables.map((table): [TableState, string[]] => [table, table.takeChanged()]);
    const staging = streams.map((stream) => stream.staging.takeChanges());
    const changes = {
      entries,
      removed,
      staged: staging.flatMap(({ staged }) => staged),
      unstaged: staging.flatMap(({ unstaged }) => unstaged),
      streams: streams.map(({ state }) => ({ ...state })),
    };
    return { changes, changed, problems: this.#problems.splice(0) };
  }

  #hear({ stream_id, head }: HeadMessage): void {
    const stream = this.#streamOf(stream_id, head.chain_id, head.tables);
    if (stream.state.rewound) return;
    stream.hear(head);
    this.#noticeRewind(stream);
  }

  #takePlaced(message: StreamMessage): void {
    const { chain_id } = message.row;
    const known = this.streams.get(message.stream_id);
    const state = this.#tablesOf(chain_id).get(message.table);
    // Nearly every message is of its table's owner, which needs no introduction.
    const isOwner = known && state?.owner === known;
    const stream = isOwner ? known : this.#streamOf(message.stream_id, chain_id, [message.table]);
    if (stream.state.rewound) return;
    if (stream.isRepeat(message)) {
      this.#noticeRewind(stream);
      return;
    }
    if (state?.owner === stream) state.take(message);
    if (this.options.guarantee === "complete") stream.staging.add(message);
    else stream.letGo(message.offset);
  }

  #advance(stream: Stream): void {
    const { state, staging } = stream;
    const tables = this.#tablesOf(state.chainId);
    stream.promote((message) => {
      const table = tables.get(message.table);
      if (table?.owner === stream) table.promote(message);
    });
    const owned = this.ownedBy(stream);
    const head = state.head ?? state.vouching;
    const opened = head && (this.options.guarantee === "per-key" || state.promoted >= head.opening_offset);
    // An opening is one commit, so all of it has to wait for its last message, however large it is.
    const room = this.options.maxStaged + (opened ? 0 : (head?.opening_offset ?? 0));
    const isReplaced = head && owned.length === 0;
    if (state.rewound || isReplaced) stream.letGo();
    else if (staging.size > room) this.#overflow(stream);
    const reconsidered = stream.updateDistrusted();
    for (const table of owned) {
      table.touch(reconsidered);
      if (opened) table.sweep();
    }
  }

  #overflow(stream: Stream): void {
    const message = `Offset ${stream.missingOffset} has not arrived, and too many later ones wait for it: load a snapshot.`;
    this.#problems.push({ kind: "overflow", message, streamId: stream.state.id });
    stream.letGo();
  }

  #noticeRewind(stream: Stream): void {
    if (!stream.state.rewound) return;
    const message = "The stream has gone back, as a disk from a backup does: restart its sink with --new-stream.";
    this.#problems.push({ kind: "rewound", message, streamId: stream.state.id });
    for (const table of this.ownedBy(stream)) table.touch(table.entries.keys());
  }

  #report({ reason, stream_id, row }: UnreadableMessage): void {
    const message = `A message cannot be decoded (${reason}), so its key is stale until its next row.`;
    this.#problems.push({ kind: "unreadable", message, streamId: stream_id, key: row.ordering_key });
  }

  /** What the attributes leave open could be any chain's or any table's. */
  #damage({ row }: UnreadableMessage): void {
    for (const [chainId, tables] of this.#chains) {
      if ((row.chain_id ?? chainId) === chainId) for (const table of tables.values()) table.damage(row.ordering_key);
    }
  }

  #streamOf(id: string, chainId: number, tables: readonly string[]): Stream {
    const stream = this.streams.get(id) ?? Stream.first(id, chainId);
    this.streams.set(id, stream);
    for (const table of tables.filter((name) => !stream.state.tables.includes(name))) {
      stream.state.tables = [...stream.state.tables, table];
      this.#offer(table, stream);
    }
    return stream;
  }

  #offer(name: string, stream: Stream): void {
    const { state } = stream;
    const table = this.#tablesOf(state.chainId).get(name);
    if (table) table.offerTo(stream);
    else if (!state.skipped.includes(name)) state.skipped = [...state.skipped, name];
  }

  /** The offsets have moved on without such a table, so they would vouch for rows that are old or missing. */
  #refuseSkipped(stream: Stream): void {
    const name = this.ownedBy(stream).find(({ table }) => stream.state.skipped.includes(table.name))?.table.name;
    if (!name) return;
    throw new BlockrowsError(
      `The store has missed the rows of ${name}: leave that table out, or start a new store from a snapshot.`,
    );
  }

  #tablesOf(chainId: number): Map<string, TableState> {
    let tables = this.#chains.get(chainId);
    if (!tables) {
      tables = new Map(
        this.options.tables.map((table) => [table.name, new TableState(chainId, table, this.options.now)]),
      );
      this.#chains.set(chainId, tables);
    }
    return tables;
  }
}
