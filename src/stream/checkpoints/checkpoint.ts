import type { StoredFact } from "../../extract/facts.js";
import { Memory } from "../../fold/memory.js";
import { decodeValue, encodeValue } from "../../fold/value-codec.js";
import type { Project } from "../../manifest/project.js";
import type { Commit } from "../../rows/commit.js";
import { loneRowUnpacker, packCommits, packLoneRow, unpackCommits } from "../../rows/packed.js";
import { type BlockHeader, entityOf, type Row } from "../../rows/row.js";
import { keyPrefix } from "../../rows/table.js";

export interface StoredValue {
  readonly name: string;
  readonly id: string;
  readonly value: string;
}

/** Fold state at a final block, packed as a state directory stores it. Each list may be readable only once. */
export interface Checkpoint {
  readonly block: BlockHeader;
  /** The block with its own rows. */
  readonly anchor: string;
  /** The last row of each live entity. */
  readonly rows: Iterable<string>;
  readonly collections: Iterable<StoredValue>;
  readonly facts: Iterable<StoredFact>;
}

/** The same, ready to fold on. */
export interface LiveState {
  readonly anchor: Commit | undefined;
  readonly memory: Memory;
  readonly rows: Iterable<Row>;
  readonly facts: StoredFact[];
}

/** Without a checkpoint, it is the state before deployment. */
export function unpackCheckpoint(checkpoint: Checkpoint | undefined, { tables, manifest }: Project): LiveState {
  const memory = new Memory();
  if (!checkpoint) return { anchor: undefined, memory, rows: [], facts: [] };
  const prefixes = new Map(tables.map((table) => [table, keyPrefix(table, manifest.chainId)]));
  const rows = Array.from(checkpoint.rows, loneRowUnpacker(tables));
  for (const { table, key, values } of rows) {
    memory.backingOf(table).set(key.slice(prefixes.get(table)?.length), entityOf(table, values ?? []));
  }
  for (const { name, id, value } of checkpoint.collections) memory.backingOf({ name }).set(id, decodeValue(value));
  return { anchor: unpackCommits(checkpoint.anchor, tables)[0], memory, rows, facts: [...checkpoint.facts] };
}

/** It packs as it is read, so the state must stand still until then. */
export function packCheckpoint(state: LiveState & { anchor: Commit }, { tables }: Project): Checkpoint {
  const { anchor, memory, facts } = state;
  const tableNames = new Set(tables.map(({ name }) => name));
  function* rows() {
    for (const row of state.rows) yield packLoneRow(row);
  }
  function* collections() {
    for (const [name, id, value] of memory.entries()) {
      if (!tableNames.has(name)) yield { name, id, value: encodeValue(value) };
    }
  }
  return { block: anchor.block, anchor: packCommits([anchor]), rows: rows(), collections: collections(), facts };
}

/** A copy that outlives its source, and that JSON can hold. */
export function inMemory({ block, anchor, rows, collections, facts }: Checkpoint): Checkpoint {
  return { block, anchor, rows: [...rows], collections: [...collections], facts: [...facts] };
}
