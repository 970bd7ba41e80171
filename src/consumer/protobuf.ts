// Reads `Event` of events.proto straight into the shape of the JSON encoding. The generated classes would need a second
// pass to rename fields and convert bigints, and cannot learn a plugin's table.
import protobuf from "protobufjs/minimal.js";
import { ENVELOPE } from "../rows/envelope.js";
import { fieldsOf } from "../rows/fields.js";
import type { Column, Table } from "../rows/table.js";

/** Making a string is the dearest step, so the bytes become one string, from which hex and digits are cut. */
class Reader extends protobuf.Reader {
  readonly latin1: string;

  constructor(readonly data: Buffer) {
    super(data);
    this.latin1 = data.toString("latin1");
  }
}

type Fields = Record<string, unknown>;

interface FieldReader {
  readonly name: string;
  readonly wireType: number;
  readonly repeated?: boolean;
  read(reader: Reader): unknown;
}

type Scalar = Omit<FieldReader, "name">;
type Layout = (number: number) => FieldReader | undefined;

const VARINT = 0;
const DELIMITED = 2;
/** `Event` keeps the numbers below this for itself. A table's index is its field number. */
const FIRST_ROW_FIELD = 100;

function endOfValue(reader: Reader): number {
  const end = reader.uint32() + reader.pos;
  if (end > reader.len) throw new RangeError("it is cut short");
  return end;
}

const text: Scalar = {
  wireType: DELIMITED,
  read(reader) {
    const end = endOfValue(reader);
    const value = reader.data.toString("utf8", reader.pos, end);
    reader.pos = end;
    return value;
  },
};
const ascii: Scalar = {
  wireType: DELIMITED,
  read(reader) {
    const end = endOfValue(reader);
    const value = reader.latin1.slice(reader.pos, end);
    reader.pos = end;
    return value;
  },
};
const integer: Scalar = { wireType: VARINT, read: (reader) => protobuf.util.LongBits.from(reader.int64()).toNumber() };
const boolean: Scalar = { wireType: VARINT, read: (reader) => reader.bool() };
const SCALARS = { text: ascii, decimal: ascii, number: integer, boolean };

const scalarOf = ({ kind, type }: Column) => (type === "string" ? text : SCALARS[kind]);

const repeated = (item: Scalar): Scalar => ({ ...item, repeated: true });

/** Repeated numbers come one by one, or packed into one value. */
function readItems(reader: Reader, item: Scalar, wireType: number, items: unknown[]): void {
  if (wireType === item.wireType) items.push(item.read(reader));
  else for (const end = endOfValue(reader); reader.pos < end; ) items.push(item.read(reader));
}

function readFields(reader: Reader, end: number, layout: Layout, fields: Fields): Fields {
  while (reader.pos < end) {
    const tag = reader.uint32();
    const field = layout(tag >>> 3);
    const wireType = tag & 7;
    if (!field) reader.skipType(wireType);
    else if (wireType !== field.wireType && !(field.repeated && wireType === DELIMITED)) {
      throw new TypeError(`${field.name} has the wrong wire type`);
    } else if (field.repeated) readItems(reader, field, wireType, fields[field.name] as unknown[]);
    else fields[field.name] = field.read(reader);
  }
  if (reader.pos > end) throw new RangeError("it is cut short");
  return fields;
}

/** proto3 leaves out a plain field that is zero or empty, so `defaults` puts it back. */
function message(fields: Record<number, FieldReader>, defaults: () => Fields = () => ({})): Scalar {
  const layout: Layout = (number) => fields[number];
  return { wireType: DELIMITED, read: (reader) => readFields(reader, endOfValue(reader), layout, defaults()) };
}

function list(item: Scalar): Scalar {
  const wrapper = message({ 1: { name: "values", ...repeated(item) } }, () => ({ values: [] }));
  return { wireType: DELIMITED, read: (reader) => (wrapper.read(reader) as Fields).values };
}

function row(columns: readonly Column[]): FieldReader {
  const fields = columns.map((column) => [
    column.number,
    { name: column.name, ...(column.list ? list(scalarOf(column)) : scalarOf(column)) },
  ]);
  return { name: "row", ...message(Object.fromEntries(fields), () => ({ block_num: 0, timestamp: 0, index: 0 })) };
}

const HEAD = message(
  {
    1: { name: "chain_id", ...integer },
    2: { name: "tables", ...repeated(text) },
    3: { name: "block_num", ...integer },
    4: { name: "block_hash", ...text },
    5: { name: "timestamp", ...integer },
    6: { name: "finalized_block_num", ...integer },
    7: { name: "last_offset", ...integer },
    8: { name: "opening_offset", ...integer },
    9: { name: "distrusted_keys", ...repeated(text) },
    10: { name: "sent_at", ...integer },
  },
  () => ({
    tables: [],
    block_num: 0,
    block_hash: "",
    timestamp: 0,
    finalized_block_num: 0,
    last_offset: 0,
    opening_offset: 0,
    distrusted_keys: [],
  }),
);

const EVENT: Record<number, FieldReader> = {
  1: { name: "action", ...text },
  2: { name: "table", ...text },
  3: { name: "stream_id", ...text },
  4: { name: "offset", ...integer },
  5: { name: "commit_offset", ...integer },
  6: { name: "restored", ...boolean },
  7: { name: "reorg_context", ...message({ 1: { name: "last_valid_global_sequence", ...text } }) },
  8: { name: "head", ...HEAD },
};

/** A row of any other table is read as its envelope alone, which every table numbers alike. */
export function eventReader(tables: readonly Table[]): (data: Buffer) => Fields {
  const rows = new Map(tables.map((table) => [table.index, row(fieldsOf(table))]));
  const envelope = row(ENVELOPE);
  const layout: Layout = (number) => (number < FIRST_ROW_FIELD ? EVENT[number] : (rows.get(number) ?? envelope));
  return (data) => readFields(new Reader(data), data.length, layout, {});
}
