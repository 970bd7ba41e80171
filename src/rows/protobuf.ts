// The messages of `events.proto`, written straight from rows: building the generated classes first costs several times more.
import protobuf, { type Writer } from "protobufjs/minimal.js";
import { type Field, fieldsOf, perTable, type Stamp } from "./fields.js";
import type { Head, Message } from "./message.js";
import type { Row, Value } from "./row.js";

/** The tag of an integer or boolean field. */
export const varintTag = (field: number) => field << 3;
/** The tag of a string, bytes or message field. */
export const bytesTag = (field: number) => (field << 3) | 2;

type ValueWriter = (writer: Writer, value: Value) => void;

/** `events.proto` wraps a list in a message, so that an empty one differs from an unset one. */
type ListStyle = "wrapped" | "repeated";

function scalarWriter(kind: Field["kind"], field: number): ValueWriter {
  if (kind === "boolean") return (writer, value) => writer.uint32(varintTag(field)).bool(value as boolean);
  // A number has the same bytes as an int32, a uint32 and an int64.
  if (kind === "number") return (writer, value) => writer.uint32(varintTag(field)).int64(value as number);
  return (writer, value) => writer.uint32(bytesTag(field)).string(value as string);
}

function repeatedWriter(kind: Field["kind"], field: number): ValueWriter {
  const writeItem = scalarWriter(kind, field);
  return (writer, items) => {
    for (const item of items as readonly Value[]) writeItem(writer, item);
  };
}

function valueWriter({ kind, list, number }: Field, lists: ListStyle): ValueWriter {
  if (!list) return scalarWriter(kind, number);
  if (lists === "repeated") return repeatedWriter(kind, number);
  const writeItems = repeatedWriter(kind, 1);
  return (writer, items) => {
    writeItems(writer.uint32(bytesTag(number)).fork(), items);
    writer.ldelim();
  };
}

/** Writes each field under its `number`. Zero, false and an empty string are written, and what is unset is left out. */
export function rowWriter(fields: readonly Field[], lists: ListStyle) {
  const layout = fields.map((field) => ({ read: field.read, write: valueWriter(field, lists) }));
  return (writer: Writer, row: Row, stamp: Stamp): Writer => {
    for (const { read, write } of layout) {
      const value = read(row, stamp);
      if (value !== null) write(writer, value);
    }
    return writer;
  };
}

const eventRowWriter = perTable((table) => rowWriter(fieldsOf(table), "wrapped"));

/** An `Event`. */
export function messageToProtobuf({ action, row, stream, lastValidGlobalSequence }: Message, stamp: Stamp): Uint8Array {
  const event = protobuf.Writer.create();
  event.uint32(bytesTag(1)).string(action);
  event.uint32(bytesTag(2)).string(row.table.name);
  if (stream) {
    event.uint32(bytesTag(3)).string(stream.id);
    event.uint32(varintTag(4)).int64(stream.offset);
    event.uint32(varintTag(5)).int64(stream.commitOffset);
  }
  if (lastValidGlobalSequence) {
    event.uint32(bytesTag(7)).fork().uint32(bytesTag(1)).string(lastValidGlobalSequence).ldelim();
  } else if (row.restored) {
    event.uint32(varintTag(6)).bool(true);
  }
  event.uint32(bytesTag(row.table.index)).fork();
  return eventRowWriter(row.table)(event, row, stamp).ldelim().finish();
}

/** An `Event` whose action is HEAD. */
export function headToProtobuf(head: Head): Uint8Array {
  const event = protobuf.Writer.create();
  event.uint32(bytesTag(1)).string("HEAD");
  event.uint32(bytesTag(3)).string(head.streamId);
  event.uint32(bytesTag(8)).fork();
  event.uint32(varintTag(1)).int64(head.chainId);
  for (const table of head.tables) event.uint32(bytesTag(2)).string(table);
  event.uint32(varintTag(3)).int64(head.block.number);
  event.uint32(bytesTag(4)).string(head.block.hash);
  event.uint32(varintTag(5)).int64(head.block.timestamp);
  event.uint32(varintTag(6)).int64(head.finalized);
  event.uint32(varintTag(7)).int64(head.lastOffset);
  event.uint32(varintTag(8)).int64(head.openingOffset);
  for (const key of head.distrusted) event.uint32(bytesTag(9)).string(key);
  event.uint32(varintTag(10)).int64(head.sentAt);
  return event.ldelim().finish();
}
