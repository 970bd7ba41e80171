import type { Column } from "./table.js";

/** The columns that every table has besides its own. Their numbers are those of `events.proto`. */
export const ENVELOPE = [
  { name: "block_num", number: 1, kind: "number", type: "uint48", meaning: "The block whose end the row describes." },
  { name: "block_hash", number: 2, kind: "text", type: "bytes32", meaning: "That block's hash." },
  { name: "timestamp", number: 3, kind: "number", type: "uint48", unit: "Unix seconds", meaning: "That block's time." },
  { name: "index", number: 4, kind: "number", type: "uint32", meaning: "The row's place in its block, from 0." },
  {
    name: "global_sequence",
    number: 5,
    kind: "text",
    type: "string",
    meaning: "(block_num << 64) | index, padded with zeros to 39 digits.",
  },
  { name: "ordering_key", number: 6, kind: "text", type: "string", meaning: "The entity's key within its chain." },
  { name: "chain_id", number: 7, kind: "number", type: "uint48", meaning: "The chain." },
  {
    name: "sink_created_at",
    number: 8,
    kind: "number",
    type: "uint48",
    optional: true,
    unit: "Unix milliseconds",
    meaning: "When the row was made. Only Pub/Sub and BigQuery carry it.",
  },
  {
    name: "deleted",
    number: 9,
    kind: "boolean",
    type: "bool",
    optional: true,
    meaning: "True when the entity has stopped existing. Such a row has no state columns.",
  },
] as const satisfies readonly Column[];

/** Added to a state column's number in `events.proto`. It leaves the one-byte tags to the envelope. */
export const STATE_FIELD_OFFSET = 15;

export interface Envelope {
  readonly block_num: number;
  readonly block_hash: string;
  readonly timestamp: number;
  readonly index: number;
  readonly global_sequence: string;
  readonly ordering_key: string;
  readonly chain_id: number;
  readonly sink_created_at?: number;
}

/** The digits of 2^128, so that text order is numeric order. */
const SEQUENCE_DIGITS = 39;
const LAST_INDEX = 2n ** 64n - 1n;

export function globalSequence(block: number, index: number | bigint): string {
  return ((BigInt(block) << 64n) | BigInt(index)).toString().padStart(SEQUENCE_DIGITS, "0");
}

/** The greatest sequence that a row of the block could have. */
export function endOfBlock(block: number): string {
  return globalSequence(block, LAST_INDEX);
}
