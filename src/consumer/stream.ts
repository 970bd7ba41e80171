import type { BlockHeader } from "../rows/row.js";
import type { StreamHead, StreamMessage } from "./messages.js";
import { Staging } from "./staging.js";
import type { Mark, SavedStream } from "./stores/store.js";

/** HEADs come every few seconds, so one that has waited behind this many is too old to matter. */
const MAX_WAITING_HEADS = 1000;

/** HEADs come in order but for stragglers, so each is compared with this many before it. */
const MAX_MARKS = 64;
/** A snapshot is stamped by another process, and before the state is read. */
const SNAPSHOT_SLACK_MS = 60_000;

/** Sent later, yet with a lower offset. */
const contradicts = ([sentAt, offset]: Mark, [otherSentAt, otherOffset]: Mark) =>
  sentAt > otherSentAt && offset < otherOffset;

/** HEADs are ordered by their offsets, and those with the same offset by when they were sent. */
function supersedes(head: StreamHead, other: StreamHead | undefined): boolean {
  if (!other) return true;
  return head.last_offset === other.last_offset ? head.sent_at >= other.sent_at : head.last_offset > other.last_offset;
}

function blockOf(source: Pick<StreamHead, "block_num" | "block_hash" | "timestamp">): BlockHeader {
  return { number: source.block_num, hash: source.block_hash, timestamp: source.timestamp };
}

/** How much of one stream has arrived, and what its HEADs therefore vouch for. */
export class Stream {
  readonly state: SavedStream;
  readonly staging = new Staging();
  /** Every offset up to this one has arrived. */
  #arrived: number;
  #waitingHeads: StreamHead[];
  #distrusted = new Set<string>();

  static first(id: string, chainId: number): Stream {
    const offsets = { promoted: 0, unseenOffset: 0, unstagedOffset: 0, evictedOffset: 0 };
    return new Stream({ id, chainId, tables: [], skipped: [], marks: [], ...offsets, createdAt: 0, rewound: false });
  }

  constructor(saved: SavedStream) {
    this.state = { ...saved };
    this.#arrived = saved.promoted;
    this.#waitingHeads = saved.head ? [saved.head] : [];
    this.updateDistrusted();
  }

  /** Offsets were let go unstaged, so only a snapshot can make the stream whole again. */
  get untracked(): boolean {
    return this.state.promoted < this.state.unstagedOffset;
  }

  /** The first offset that is known to have been committed and has not arrived. */
  get missingOffset(): number | undefined {
    const behind = this.staging.size > 0 || this.untracked || this.#arrived < (this.state.head?.last_offset ?? 0);
    return behind ? this.#arrived + 1 : undefined;
  }

  distrusts(key: string): boolean {
    return this.#distrusted.has(key);
  }

  /** Whether the offset has arrived before. A copy that differs from the original shows that the stream was rewound. */
  isRepeat({ offset, row }: StreamMessage): boolean {
    const createdAt = row.sink_created_at;
    const { state } = this;
    if (offset <= state.promoted) {
      const comparable = createdAt !== undefined && offset > state.unseenOffset;
      if (comparable && createdAt > state.createdAt) state.rewound = true;
      return true;
    }
    const original = this.staging.at(offset);
    const originalAt = original?.row.sink_created_at;
    if (createdAt !== undefined && originalAt !== undefined && createdAt !== originalAt) state.rewound = true;
    return original !== undefined;
  }

  /** Takes note of a message, or of all that are staged, without keeping them. */
  letGo(offset = this.staging.removeThrough(Infinity)): void {
    this.state.unstagedOffset = Math.max(this.state.unstagedOffset, offset);
    this.#arrived = this.state.promoted;
  }

  hear(head: StreamHead): void {
    const { state } = this;
    const mark = [head.sent_at, head.last_offset] as const;
    const goesBack = (other: Mark) => contradicts(mark, other) || contradicts(other, mark);
    if (state.marks.some(goesBack) || (state.snapshotMark && contradicts(mark, state.snapshotMark)))
      state.rewound = true;
    state.marks = [...state.marks.slice(1 - MAX_MARKS), mark];
    if (supersedes(head, state.head)) state.head = head;
    if (this.#waitingHeads.push(head) > MAX_WAITING_HEADS) this.#waitingHeads.shift();
  }

  /** A snapshot stands in for every offset up to its head's. */
  skipTo(head: StreamHead): void {
    this.staging.removeThrough(head.last_offset);
    this.state.promoted = this.state.unseenOffset = this.#arrived = head.last_offset;
    this.state.block = blockOf(head);
    this.state.vouching = head;
    const snapshotMark = [head.sent_at + SNAPSHOT_SLACK_MS, head.last_offset] as const;
    this.state.snapshotMark = snapshotMark;
    if (this.state.marks.some((mark) => contradicts(mark, snapshotMark))) this.state.rewound = true;
  }

  /** Hands over, in order, the messages of every block that is now whole. */
  promote(onMessage: (message: StreamMessage) => void): void {
    for (let next = this.staging.at(this.#arrived + 1); next; next = this.staging.at(this.#arrived + 1)) {
      this.#arrived++;
      if (this.#arrived === next.commit_offset) this.#promoteCommit(onMessage);
    }
    const { state } = this;
    this.#waitingHeads = this.#waitingHeads.filter((head) => {
      if (head.last_offset > state.promoted) return true;
      if (supersedes(head, state.vouching)) state.vouching = head;
      return false;
    });
    // Blocks without rows send nothing, so only a HEAD moves the view past them.
    if (state.vouching?.last_offset === state.promoted) state.block = blockOf(state.vouching);
  }

  #promoteCommit(onMessage: (message: StreamMessage) => void): void {
    const { state } = this;
    let last: StreamMessage | undefined;
    while (state.promoted < this.#arrived) {
      const message = this.staging.at(++state.promoted) as StreamMessage;
      if (message.action === "UNREADABLE") state.unseenOffset = message.offset;
      if (message.action === "APPLY") last = message;
      state.createdAt = Math.max(state.createdAt, message.row.sink_created_at ?? 0);
      this.staging.remove(message);
      onMessage(message);
    }
    state.block = last?.action === "APPLY" ? blockOf(last.row) : undefined;
  }

  /** Gives the keys whose standing has changed. A key is trusted again once the HEAD that clears it vouches. */
  updateDistrusted(): string[] {
    const { head, vouching } = this.state;
    const before = this.#distrusted;
    // No newer HEAD will ever vouch for a stream whose offsets are not tracked, so there the newest decides alone.
    const notYetCleared = this.untracked && head ? [] : (vouching?.distrusted_keys ?? []);
    const after = new Set([...(head?.distrusted_keys ?? []), ...notYetCleared]);
    this.#distrusted = after;
    return [...before, ...after].filter((key) => before.has(key) !== after.has(key));
  }
}
