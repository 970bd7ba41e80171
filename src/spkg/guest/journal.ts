// The block records in order. A record's position is the number of entries before it.
import type { PlainRecord } from "../../extract/record.js";
import { BlockrowsError, invariant } from "../../support/errors.js";
import { decodeRecord, encodeRecord } from "../record.js";
import type { Layout } from "../task.js";
import { hex, host } from "./host.js";
import { packZeros, unpackZeros } from "./zero-runs.js";

const COUNT_STORE = 0;
const JOURNAL_STORE = 1;
const COUNT_KEY = "entries";

/** The positions that a record takes, without `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

function entriesOf({ events, answers }: PlainRecord): number {
  return events.length + answers.length;
}

export function countEntries(record: PlainRecord): void {
  host.add(COUNT_KEY, entriesOf(record));
}

export function spanOf(record: PlainRecord): Span {
  const end = Number(host.getText(COUNT_STORE, COUNT_KEY));
  return { start: end - entriesOf(record), end };
}

export function crosses({ start, end }: Span, period: number): boolean {
  return Math.floor(start / period) < Math.floor(end / period);
}

/** A record belongs to the era in which it ends, so each era's first record is where its tier leaves off. */
export function writeJournal(record: PlainRecord, { era, eras }: Layout): void {
  const { start, end } = spanOf(record);
  const current = Math.floor(end / era);
  if (current > eras) {
    throw new BlockrowsError(
      `db_out holds fewer than ${(eras + 1) * era} logs and answers, and block ${record.header.number} passes that: read map_events, which has no such limit.`,
    );
  }
  // The era that ends here stays, as its tier is yet to replay it, and the engine cannot undo a deletion.
  if (crosses({ start, end }, era) && current >= 2) host.deletePrefix(`${current - 2}:`);
  host.setBytes(`${current}:${start}`, packZeros(encodeRecord({ ...record, facts: [] }, hex)));
}

export function* readJournal({ start, end }: Span, { era, eras }: Layout): Generator<PlainRecord> {
  for (let at = start; at < end; ) {
    let packed: Uint8Array | undefined;
    for (let n = Math.floor(at / era); !packed && n <= eras; n++) packed = host.getBytes(JOURNAL_STORE, `${n}:${at}`);
    invariant(packed, `The journal has no record at ${at}.`);
    const record = decodeRecord(unpackZeros(packed), hex);
    yield record;
    at += entriesOf(record);
  }
}
