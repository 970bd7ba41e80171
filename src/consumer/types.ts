// What a consumer takes and gives.
import type { Entities } from "../gen/tables.js";
import type { BlockHeader, RowOf } from "../rows/row.js";
import type { Table } from "../rows/table.js";
import type { Answer, StaleReason } from "./answers.js";
import type { Guarantee, Problem } from "./ledger.js";
import type { Store } from "./stores/store.js";

/** The row of a built-in table, by its name. */
export type TableRow<Name extends keyof Entities> = RowOf<Entities[Name]>;

export interface ConsumerOptions {
  /** Without one, the state ends with the process. The consumer closes it. */
  readonly store?: Store | undefined;
  /** How old the vouching HEAD's block may be. 60 by default. */
  readonly maxAgeSeconds?: number | undefined;
  /** `complete` by default. A filtered subscription needs `per-key`. */
  readonly guarantee?: Guarantee | undefined;
  /** The tables to keep, by default the built-in ones. Other tables' messages are counted and dropped. */
  readonly tables?: readonly Table[] | undefined;
  /** How many final, finished or deleted entities to keep for each table. 10,000 by default. */
  readonly keepFinished?: number | undefined;
  /** How many messages may wait for a missing one before the stream needs a snapshot. 500,000 by default. */
  readonly maxStaged?: number | undefined;
  /** The clock, in Unix milliseconds. */
  readonly now?: (() => number) | undefined;
}

export interface Query {
  readonly chainId: number;
  /** Overrides the consumer's. */
  readonly maxAgeSeconds?: number | undefined;
}

/** Tables as they stood at one block's end. Read it before the next `await`: it refuses once the consumer has moved on. */
export interface View<Rows, Name extends keyof Rows> {
  readonly status: "current";
  readonly block: BlockHeader;
  /** Here `unknown` means that the entity does not exist at this block, or is finished. */
  get<T extends Name>(table: T, key: string): Answer<RowOf<Rows[T]>>;
  /** Every entity of a table by key, those that are stale included. */
  list<T extends Name>(table: T): Map<string, Answer<RowOf<Rows[T]>>>;
}

export interface StreamStatus {
  readonly streamId: string;
  readonly chainId: number;
  readonly tables: readonly string[];
  /** Why its rows are not current. Absent when they are. */
  readonly doubt: StaleReason | undefined;
  /** The last block that has arrived whole, and its last offset. */
  readonly block: BlockHeader | undefined;
  readonly offset: number;
  /** The first offset that is awaited. */
  readonly missingOffset: number | undefined;
}

export interface Change {
  readonly chainId: number;
  readonly table: string;
  readonly key: string;
  readonly answer: Answer;
}

export interface ConsumerEvents {
  /** A key's row was written, undone, removed or called into doubt. Rows that merely age send none. */
  change: [Change];
  /** A stream's view has moved to another block, or has become current. */
  block: [StreamStatus];
  problem: [Problem];
}
