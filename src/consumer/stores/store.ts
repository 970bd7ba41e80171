import type { BlockHeader } from "../../rows/row.js";
import type { AnyRow, EntityMessage, Place, StreamHead, StreamMessage } from "../messages.js";

/**
 * Where a consumer's state outlives it. The consumer answers from memory, so a store is read once, and may be remote.
 * Every record is plain JSON. One consumer writes a store at a time.
 */
export interface Store {
  load(): Saved | Promise<Saved>;
  /** Writes all of the changes or none, removals first, and durably: their messages are acknowledged next. */
  save(changes: Changes): void | Promise<void>;
  close(): void | Promise<void>;
}

export interface Saved {
  /** One for each `chain_id`, `table` and `key`. */
  readonly entries: Iterable<SavedEntry>;
  /** Messages that wait for the rest of their block, one for each `stream_id` and `offset`. */
  readonly staged: Iterable<StreamMessage>;
  /** One for each `id`. */
  readonly streams: Iterable<SavedStream>;
}

/** Records to add or replace, and records to remove. */
export interface Changes extends Saved {
  readonly removed: readonly EntryId[];
  readonly unstaged: readonly Pick<Place, "stream_id" | "offset">[];
}

export interface EntryId {
  readonly chain_id: number;
  readonly table: string;
  readonly key: string;
}

export interface SavedEntry extends EntryId {
  /** The row of `latest`, for those who read the store. Absent when the entity is gone or the row is known to be bad. */
  readonly row: AnyRow | undefined;
  /** The key's last message. When `row` is set, this holds the same row. */
  readonly latest: EntityMessage;
  /** The key's last message in a whole block: `true` when that is `latest`. */
  readonly promoted: EntityMessage | true | undefined;
  /** Something unreadable came on the key after `latest`. */
  readonly damaged: boolean;
}

/** How far a stream had got at some time. */
export type Mark = readonly [sentAt: number, lastOffset: number];

export interface SavedStream {
  readonly id: string;
  readonly chainId: number;
  tables: readonly string[];
  /** Those of them whose messages were ever dropped, because the consumer did not keep them. */
  skipped: readonly string[];
  /** Every offset up to this one has arrived, and it ends a block. */
  promoted: number;
  /** The block whose end those offsets describe. */
  block?: BlockHeader | undefined;
  /** The newest HEAD. */
  head?: StreamHead | undefined;
  /** The newest HEAD whose offsets have all arrived. */
  vouching?: StreamHead | undefined;
  /** The last promoted offset whose message was not read, because a snapshot stood in for it or it was unreadable. */
  unseenOffset: number;
  /** The greatest `sink_created_at` among the promoted messages. */
  createdAt: number;
  /** The greatest offset that was taken but not staged. */
  unstagedOffset: number;
  /** The greatest offset of an entry that was evicted before it was promoted. */
  evictedOffset: number;
  /** Of the last HEADs to arrive, and of the last snapshot. */
  marks: readonly Mark[];
  snapshotMark?: Mark | undefined;
  /** The stream has used offsets twice, so nothing that it says can be trusted. */
  rewound: boolean;
}
