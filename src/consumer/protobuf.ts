// Reads `Event` of events.proto straight into the shape of the JSON encoding. The generated classes would need a second
// pass to rename fields and convert bigints, and cannot learn a plugin's table.
import { ENVELOPE } from "../rows/envelope.js";
import { fieldsOf, perTable } from "../rows/fields.js";
import type { Column, Table } from "../rows/table.js";
import {
  ascii,
  boolean,
  type FieldReader,
  type Fields,
  fieldsReader,
  integer,
  list,
  message,
  Reader,
  recurringText,
  text,
} from "./protobuf-values.js";

/** `Event` keeps the numbers below this for itself. A table's index is its field number. */
const FIRST_ROW_FIELD = 100;

const SCALARS = { text: ascii, decimal: ascii, number: integer, boolean };
const PLAIN_NUMBERS = ["block_num", "timestamp", "index"];

function columnReader({ name, kind, type, list: isList }: Column): FieldReader {
  const scalar = type === "string" && name !== "global_sequence" ? text : SCALARS[kind];
  return { name, ...(isList ? list(scalar) : scalar), absent: PLAIN_NUMBERS.includes(name) ? 0 : undefined };
}

function rowReader(columns: readonly Column[]): FieldReader {
  return { name: "row", ...message(Object.fromEntries(columns.map((one) => [one.number, columnReader(one)]))) };
}

const rowReaderOf = perTable((table) => rowReader(fieldsOf(table)));
const ENVELOPE_READER = rowReader(ENVELOPE);

const count = { ...integer, absent: 0 } as const;
const texts = { ...text, repeated: true };

const HEAD = message({
  1: { name: "chain_id", ...integer },
  2: { name: "tables", ...texts },
  3: { name: "block_num", ...count },
  4: { name: "block_hash", ...text, absent: "" },
  5: { name: "timestamp", ...count },
  6: { name: "finalized_block_num", ...count },
  7: { name: "last_offset", ...count },
  8: { name: "opening_offset", ...count },
  9: { name: "distrusted_keys", ...texts },
  10: { name: "sent_at", ...integer },
});

const EVENT = {
  1: { name: "action", ...recurringText() },
  2: { name: "table", ...recurringText() },
  3: { name: "stream_id", ...recurringText() },
  4: { name: "offset", ...integer },
  5: { name: "commit_offset", ...integer },
  6: { name: "restored", ...boolean },
  7: { name: "reorg_context", ...message({ 1: { name: "last_valid_global_sequence", ...text } }) },
  8: { name: "head", ...HEAD },
};

/** A row of any other table is read as its envelope alone, which every table numbers alike. */
export function eventReader(tables: readonly Table[]): (data: Buffer) => Fields {
  const byIndex = new Map(tables.map((table) => [table.index, table]));
  const read = fieldsReader(EVENT, (number) => {
    const table = byIndex.get(number);
    if (table) return rowReaderOf(table);
    return number < FIRST_ROW_FIELD ? undefined : ENVELOPE_READER;
  });
  return (data) => read(new Reader(data), data.length);
}
