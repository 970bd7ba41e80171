import { ENVELOPE, globalSequence, STATE_FIELD_OFFSET } from "./envelope.js";
import type { Row, Value } from "./row.js";
import type { Column, Table } from "./table.js";

/** The part of the envelope that a sink adds. What it omits here is left out of the row. */
export interface Stamp {
  readonly chainId?: number;
  readonly createdAt?: number;
}

/** An envelope or state column, with its number in `events.proto` and the way to read it off a row. */
export interface Field extends Column {
  read(row: Row, stamp: Stamp): Value;
}

const ENVELOPE_READERS: Record<(typeof ENVELOPE)[number]["name"], Field["read"]> = {
  block_num: (row) => row.block.number,
  block_hash: (row) => row.block.hash,
  timestamp: (row) => row.block.timestamp,
  index: (row) => row.index,
  global_sequence: (row) => globalSequence(row.block.number, row.index),
  ordering_key: (row) => row.key,
  chain_id: (_, stamp) => stamp.chainId ?? null,
  sink_created_at: (_, stamp) => stamp.createdAt ?? null,
  deleted: (row) => (row.values ? null : true),
};

/** The envelope, then the state columns. Every encoding is derived from this list, once a table. */
export function fieldsOf(table: Table): Field[] {
  return [
    ...ENVELOPE.map((column) => ({ ...column, read: ENVELOPE_READERS[column.name] })),
    ...table.columns.map((column, i) => ({
      ...column,
      number: column.number + STATE_FIELD_OFFSET,
      read: (row: Row) => row.values?.[i] ?? null,
    })),
  ];
}

export function fieldsByName(table: Table): Field[] {
  return fieldsOf(table).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Derives something from a table at its first use, and keeps it. */
export function perTable<T>(derive: (table: Table) => T): (table: Table) => T {
  const derived = new WeakMap<Table, T>();
  return (table) => {
    let value = derived.get(table);
    if (value === undefined) {
      value = derive(table);
      derived.set(table, value);
    }
    return value;
  };
}
