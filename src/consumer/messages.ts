// Messages as a consumer holds them: the shape of the JSON encoding, whichever encoding they came in.
import type { Envelope } from "../rows/envelope.js";

/** A row of any table. One that is `deleted` has no state columns. */
export type AnyRow = Envelope & { readonly deleted?: boolean; readonly [column: string]: unknown };

/** Where a message stands in its stream. A replay's messages have no place. */
export interface Place {
  readonly stream_id: string;
  readonly offset: number;
  readonly commit_offset: number;
}

export interface ApplyMessage extends Partial<Place> {
  readonly action: "APPLY";
  readonly table: string;
  readonly row: AnyRow;
  readonly restored?: boolean;
}

export interface UndoMessage extends Partial<Place> {
  readonly action: "UNDO";
  readonly table: string;
  readonly row: AnyRow;
  readonly reorg_context: { readonly last_valid_global_sequence: string };
}

export interface StreamHead {
  readonly chain_id: number;
  readonly tables: readonly string[];
  readonly block_num: number;
  readonly block_hash: string;
  /** Unix seconds. */
  readonly timestamp: number;
  readonly finalized_block_num: number;
  readonly last_offset: number;
  readonly opening_offset: number;
  readonly distrusted_keys: readonly string[];
  /** Unix milliseconds. */
  readonly sent_at: number;
}

export interface HeadMessage {
  readonly action: "HEAD";
  readonly stream_id: string;
  readonly head: StreamHead;
}

/** Stands for a message that could not be decoded, with as much as its attributes told. It is never on the wire. */
export interface UnreadableMessage extends Partial<Place> {
  readonly action: "UNREADABLE";
  readonly reason: string;
  readonly table?: string;
  readonly row: { readonly ordering_key: string; readonly chain_id?: number; readonly sink_created_at?: undefined };
}

export type Message = ApplyMessage | UndoMessage | HeadMessage | UnreadableMessage;

/** A message whose entity is known. */
export type EntityMessage =
  | ApplyMessage
  | UndoMessage
  | (UnreadableMessage & { readonly table: string; readonly row: { readonly chain_id: number } });

export type StreamMessage = EntityMessage & Place;

export function hasPlace(message: Exclude<Message, HeadMessage>): message is StreamMessage {
  return message.offset !== undefined;
}
