// Protobuf without generated classes, for messages that are also read and written inside a Substreams package.
import protobuf from "protobufjs/minimal.js";

export { bytesTag, varintTag } from "./protobuf.js";

export const { Reader, Writer } = protobuf;
export type Reader = protobuf.Reader;
export type Writer = protobuf.Writer;

// A 64-bit integer is read as a number: the messages hold none above 2^53.
export function readNumber(reader: Reader): number {
  return protobuf.util.LongBits.from(reader.uint64()).toNumber(true);
}

/** Visits the fields up to `end`. `read` consumes a field's value, or returns false to have it skipped. */
export function readFields(reader: Reader, end: number, read: (field: number) => unknown): void {
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (read(tag >>> 3) === false) reader.skipType(tag & 7);
  }
}

/** `readFields`, for the embedded message at which the reader stands. */
export function readMessage(reader: Reader, read: (field: number) => unknown): void {
  const length = reader.uint32();
  readFields(reader, reader.pos + length, read);
}
