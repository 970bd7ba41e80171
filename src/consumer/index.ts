// `blockrows/consumer`. It loads nothing of the indexer, and Pub/Sub's client and SQLite only when they are used.
export { type Entities, TABLES } from "../gen/tables.js";
export type { BlockHeader, RowOf } from "../rows/row.js";
export type { Table } from "../rows/table.js";
export { BlockrowsError } from "../support/errors.js";
export type { Answer, Stale, StaleReason } from "./answers.js";
export { Consumer } from "./consumer.js";
export { createDecoder, type Delivery } from "./decode.js";
export type { Guarantee, Problem } from "./ledger.js";
export type { AnyRow, ApplyMessage, HeadMessage, Message, StreamMessage, UndoMessage } from "./messages.js";
export { Replica, type ReplicaOptions, startReplica } from "./replica.js";
export { applyRule, type KeyState } from "./rule.js";
export { type Sidecar, serve } from "./sidecar.js";
export { readSnapshots, type Snapshot } from "./snapshot.js";
export { memoryStore } from "./stores/memory.js";
export { sqliteStore } from "./stores/sqlite.js";
export type { Changes, Saved, SavedEntry, SavedStream, Store } from "./stores/store.js";
export type { Change, ConsumerOptions, Query, StreamStatus, TableRow, View } from "./types.js";
