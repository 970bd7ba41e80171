import { expect } from "vitest";
import { asTruth } from "./recording.js";

/** Every row equals the truth at its block, and every change of the truth that has a log has a row. */
export function expectRowsToEqualTruth(messages, { truth }) {
  const tables = new Set(truth.map(({ table }) => table));
  const current = new Map();
  let applied = 0;
  for (const { table, row } of messages.filter((message) => tables.has(message.table))) {
    for (; truth[applied]?.block <= row.block_num; applied++) current.set(truth[applied].key, truth[applied]);
    const line = current.get(row.ordering_key);
    const where = `${row.ordering_key} at block ${row.block_num}`;
    expect(line?.table, where).toBe(table);
    expect(row.deleted, where).toBe(line.deleted);
    if (!row.deleted) expect(asTruth(row, line.fields), where).toEqual(line.fields);
  }
  const written = new Set(messages.map(({ row }) => `${row.block_num} ${row.ordering_key}`));
  const due = truth.filter(({ silent }) => !silent).map(({ block, key }) => `${block} ${key}`);
  expect(due.length).toBeGreaterThan(0);
  expect(due.filter((place) => !written.has(place))).toEqual([]);
}
