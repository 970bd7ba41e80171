// The messages of `events.proto`, written straight from rows: building the generated classes first costs several times more.
import protobuf, { type Writer } from "protobufjs/minimal.js";
import { type Field, fieldsOf, perTable, type Stamp } from "./fields.js";
import type { Head, Message } from "./message.js";
import type { Row } from "./row.js";

/** The tag of an integer or boolean field. */
export const varintTag = (field: number) => field << 3;
/** The tag of a string, bytes or message field. */
export const bytesTag = (field: number) => (field << 3) | 2;

type RowWriter = (writer: Writer, row: Row, stamp: Stamp) => Writer;

/** `events.proto` wraps a list in a message, so that an empty one differs from an unset one. */
type ListStyle = "wrapped" | "repeated";

function scalarSource(kind: Field["kind"], field: number, value: string): string {
  if (kind === "boolean") return `writer.uint32(${varintTag(field)}).bool(${value});`;
  // A number has the same bytes as an int32, a uint32 and an int64.
  if (kind === "number") return `writer.uint32(${varintTag(field)}).int64(${value});`;
  return `writer.uint32(${bytesTag(field)}).string(${value});`;
}

function fieldSource({ kind, list, number }: Field, lists: ListStyle): string {
  if (!list) return scalarSource(kind, number, "value");
  const items = (field: number) => `for (const item of value) ${scalarSource(kind, field, "item")}`;
  if (lists === "repeated") return items(number);
  return `writer.uint32(${bytesTag(number)}).fork(); ${items(1)} writer.ldelim();`;
}

/**
 * Writes each field under its `number`. Zero, false and an empty string are written, and what is unset is left out.
 * It is compiled, because the calls in a loop over fields cannot be inlined. Only numbers enter the source.
 */
export function rowWriter(fields: readonly Field[], lists: ListStyle): RowWriter {
  const steps = fields.map(
    (field, i) => `if ((value = read${i}(row, stamp)) !== null) { ${fieldSource(field, lists)} }`,
  );
  const source = `return (writer, row, stamp) => { let value; ${steps.join("\n")} return writer; };`;
  return new Function(...fields.map((_, i) => `read${i}`), source)(...fields.map(({ read }) => read));
}

const eventRowWriter = perTable((table) => rowWriter(fieldsOf(table), "wrapped"));

/** An `Event`. */
export function messageToProtobuf(
  { action, row, stream, lastValidGlobalSequence }: Message,
  stamp: Stamp,
  event: Writer = protobuf.Writer.create(),
): Uint8Array {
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
