import { isFinished, type Table } from "../rows/table.js";
import { type ApplyMessage, type EntityMessage, hasPlace, type StreamMessage, type UndoMessage } from "./messages.js";
import { passesRule } from "./rule.js";
import type { EntryId, SavedEntry } from "./stores/store.js";
import type { Stream } from "./stream.js";

/** With no offsets to count, only time makes a late duplicate unlikely enough to forget an entity. */
const UNTRACKED_RETENTION_MS = 3_600_000;

export interface Entry {
  /** The key's last message. */
  latest: EntityMessage;
  /** Its last message in a block that has arrived whole. */
  promoted: EntityMessage | undefined;
  /** Something unreadable came on the key after `latest`. */
  damaged: boolean;
}

/** What makes one row bad, however recent its stream is. */
export type Fault = "undone" | "unreadable" | "replaced" | "rewound" | "distrusted";

/** The entities of one table on one chain. */
export class TableState {
  readonly entries = new Map<string, Entry>();
  /** The newest stream that carries the table. */
  owner: Stream | undefined;
  /** No entry of an older stream or of a replay is left. */
  #swept = true;
  /** When each deleted or finished entity ended, oldest first. Those of a former owner are left to the sweep. */
  readonly #ended = new Map<string, number>();
  readonly #changed = new Set<string>();
  /** Keys of which the store needs to hear, but not the change feed. */
  readonly #unsaved = new Set<string>();

  constructor(
    readonly chainId: number,
    readonly table: Table,
    private readonly now: () => number,
  ) {}

  load({ key, latest, promoted, damaged }: SavedEntry): void {
    this.entries.set(key, { latest, promoted: promoted === true ? latest : promoted, damaged });
    this.#noteEnd(key, latest);
  }

  /** Stream ids are ordered by time, so the greatest is the newest. */
  offerTo(stream: Stream): void {
    if (this.owner && this.owner.state.id >= stream.state.id) return;
    this.owner = stream;
    this.#swept = false;
    this.#ended.clear();
    this.touch(this.entries.keys());
  }

  /** Within the owner's stream, the higher offset wins. */
  take(message: StreamMessage): void {
    const key = message.row.ordering_key;
    const entry = this.entries.get(key);
    const sameStream = entry?.latest.stream_id === message.stream_id;
    // A key that is not held may have been evicted, and a late duplicate must not bring it back.
    const floor = sameStream ? entry.latest.offset : this.owner?.state.evictedOffset;
    if (message.offset > (floor ?? 0)) this.#write(entry, message, sameStream ? entry.promoted : undefined);
  }

  /** A stream carries every live entity, so a replay has nothing to add to it. */
  takeReplayed(message: ApplyMessage | UndoMessage): void {
    const entry = this.entries.get(message.row.ordering_key);
    const last = entry?.latest;
    if (!this.owner && last?.action !== "UNREADABLE" && passesRule(last, message))
      this.#write(entry, message, undefined);
  }

  promote(message: StreamMessage): void {
    const key = message.row.ordering_key;
    const entry = this.entries.get(key);
    if (entry && this.#isOwnersFrom(entry.latest, message.offset)) {
      // After a restart the two are equal but not the same object.
      entry.promoted = entry.latest.offset === message.offset ? entry.latest : message;
      this.#unsaved.add(key);
    } else this.#write(entry, message, message);
  }

  /** Replaces everything up to an offset with the rows of a snapshot. */
  restore(offset: number, rows: readonly StreamMessage[]): void {
    for (const [key, entry] of this.entries) {
      entry.promoted = undefined;
      if (this.#isOwnersFrom(entry.latest, offset + 1)) this.#unsaved.add(key);
      else this.#remove(key, this.#changed);
    }
    for (const row of rows) this.promote(row);
  }

  damage(key: string): void {
    const entry = this.entries.get(key);
    if (entry) entry.damaged = true;
    this.touch([key]);
  }

  touch(keys: Iterable<string>): void {
    for (const key of keys) if (this.entries.has(key)) this.#changed.add(key);
  }

  faultOf(key: string, message: EntityMessage | undefined): Fault | undefined {
    if (this.owner?.state.rewound) return "rewound";
    if (this.owner?.distrusts(key)) return "distrusted";
    if (!message) return undefined;
    if (message.stream_id !== this.owner?.state.id) return "replaced";
    if (message.action === "UNREADABLE" || this.entries.get(key)?.damaged) return "unreadable";
    return message.action === "UNDO" ? "undone" : undefined;
  }

  /** Once the owner's opening is complete, whatever it has not written no longer exists. */
  sweep(): void {
    if (this.#swept) return;
    for (const [key, { latest }] of this.entries) if (!this.#isOwners(latest)) this.#remove(key, this.#changed);
    this.#swept = true;
  }

  /** Forgets all but the newest ended entities, as far as they are final and no late duplicate can bring them back. */
  evict(keep: number): void {
    const { owner } = this;
    // A replay, and a stream that is being filled from history, send no HEAD and only final blocks.
    const finalized = (owner?.state.head ?? owner?.state.vouching)?.finalized_block_num ?? Infinity;
    for (const [key, endedAt] of this.#ended) {
      const { row, offset = 0 } = (this.entries.get(key) as Entry).latest as ApplyMessage;
      if (this.#ended.size <= keep || row.block_num > finalized) return;
      const isOld = this.now() - endedAt >= UNTRACKED_RETENTION_MS;
      if (!owner) {
        // An entity with one row has no earlier one that could come back.
        if (!isOld && this.table.finished !== "always") return;
      } else if (offset > owner.state.promoted) {
        if (!isOld || !owner.untracked) return;
        owner.state.evictedOffset = Math.max(owner.state.evictedOffset, offset);
      }
      this.#remove(key, this.#unsaved);
    }
  }

  /** Adds to `entries` and `removed` what the store lacks. */
  listUnsaved(entries: SavedEntry[], removed: EntryId[]): void {
    for (const key of this.#changed) this.#unsaved.add(key);
    const [chain_id, table] = [this.chainId, this.table.name];
    for (const key of this.#unsaved) {
      const entry = this.entries.get(key);
      if (entry) {
        const { latest, promoted, damaged } = entry;
        const live = latest.action === "APPLY" && !latest.row.deleted && !this.faultOf(key, latest);
        const row = live ? latest.row : undefined;
        entries.push({ chain_id, table, key, row, latest, promoted: promoted === latest || promoted, damaged });
      } else removed.push({ chain_id, table, key });
    }
  }

  /** Gives the keys whose rows have changed since the last call. */
  takeChanged(): string[] {
    const changed = [...this.#changed];
    this.#changed.clear();
    this.#unsaved.clear();
    return changed;
  }

  #isOwners(message: EntityMessage): message is StreamMessage {
    return hasPlace(message) && message.stream_id === this.owner?.state.id;
  }

  #isOwnersFrom(message: EntityMessage, offset: number): boolean {
    return this.#isOwners(message) && message.offset >= offset;
  }

  #write(entry: Entry | undefined, latest: EntityMessage, promoted: EntityMessage | undefined): void {
    const key = latest.row.ordering_key;
    if (entry) {
      entry.latest = latest;
      entry.promoted = promoted;
      entry.damaged = false;
    } else this.entries.set(key, { latest, promoted, damaged: false });
    this.#changed.add(key);
    this.#noteEnd(key, latest);
  }

  #noteEnd(key: string, { action, row, stream_id }: EntityMessage): void {
    this.#ended.delete(key);
    if (action !== "APPLY" || stream_id !== this.owner?.state.id) return;
    if (row.deleted || isFinished(this.table, row)) this.#ended.set(key, this.now());
  }

  #remove(key: string, noted: Set<string>): void {
    this.entries.delete(key);
    this.#ended.delete(key);
    noted.add(key);
  }
}
