// A block record on the wire: see proto/substreams/records.proto.
import type { FactEntry, PlainRecord } from "../extract/record.js";
import { type Answer, CODE, callKey, UNREADABLE } from "../modules/kit/reading.js";
import { bytesTag, Reader, readFields, readMessage, readNumber, varintTag, Writer } from "../rows/wire.js";

export const BLOCK_RECORD = "blockrows.substreams.v1.BlockRecord";

/** Hex with its `0x`. Node and QuickJS each have a native conversion, under different names. */
export interface Hex {
  encode(bytes: Uint8Array, start?: number, end?: number): string;
  decode(hex: string): Uint8Array;
}

type PlainEvent = PlainRecord["events"][number];

const TOPIC_BYTES = 32;

export function encodeRecord({ header, events, answers, facts }: PlainRecord, hex: Hex): Uint8Array {
  const writer = Writer.create();
  const bytes = (field: number, value: string) => writer.uint32(bytesTag(field)).bytes(hex.decode(value));
  writer.uint32(varintTag(1)).uint64(header.number);
  bytes(2, header.hash);
  writer.uint32(varintTag(3)).uint64(header.timestamp);
  events.forEach(({ kind, root, log }, i) => {
    writer.uint32(bytesTag(4)).fork().uint32(bytesTag(1)).string(kind).uint32(varintTag(2)).uint32(root);
    bytes(3, log.address);
    bytes(4, `0x${log.topics.map((topic) => topic.slice(2)).join("")}`);
    bytes(5, log.data);
    if (log.transactionHash !== events[i - 1]?.log.transactionHash) bytes(6, log.transactionHash);
    writer.uint32(varintTag(7)).uint32(log.logIndex).ldelim();
  });
  for (const [key, result] of answers) {
    writer.uint32(bytesTag(5)).fork();
    const [to = "", data = ""] = key.split(":");
    bytes(1, to);
    if (data !== CODE) bytes(2, data);
    if (data !== CODE && result !== null) bytes(3, result);
    writer.ldelim();
  }
  for (const fact of facts) {
    writer.uint32(bytesTag(6)).fork();
    for (const [i, text] of fact.entries()) writer.uint32(bytesTag(i + 1)).string(text);
    writer.ldelim();
  }
  return writer.finish();
}

export function decodeRecord(bytes: Uint8Array, hex: Hex): PlainRecord {
  const reader = Reader.create(bytes);
  const header = { number: 0, hash: "0x", timestamp: 0 };
  const events: PlainEvent[] = [];
  const answers: [string, Answer][] = [];
  const facts: FactEntry[] = [];
  readFields(reader, reader.len, (field) => {
    if (field === 4) events.push(readEvent(reader, hex, events.at(-1)));
    else if (field === 1) header.number = readNumber(reader);
    else if (field === 2) header.hash = readHex(reader, hex);
    else if (field === 3) header.timestamp = readNumber(reader);
    else if (field === 5) {
      const [to = "0x", data = CODE, result = null] = readTriple(reader, () => readHex(reader, hex));
      answers.push([callKey({ to, data }), data === CODE ? UNREADABLE : result]);
    } else if (field === 6) {
      const [name = "", key = "", value = ""] = readTriple(reader, () => reader.string());
      facts.push([name, key, value]);
    }
    return field <= 6;
  });
  return { header, events, answers, facts };
}

function readEvent(reader: Reader, hex: Hex, previous: PlainEvent | undefined): PlainEvent {
  const transactionHash = previous?.log.transactionHash ?? "0x";
  const log = { address: "0x", topics: [] as string[], data: "0x", transactionHash, logIndex: 0 };
  const event = { kind: "", root: 0, log };
  readMessage(reader, (field) => {
    if (field === 1) event.kind = reader.string();
    else if (field === 2) event.root = reader.uint32();
    else if (field === 3) log.address = readHex(reader, hex);
    else if (field === 4) {
      const start = skipBytes(reader);
      for (let at = start; at < reader.pos; at += TOPIC_BYTES) {
        log.topics.push(hex.encode(reader.buf, at, at + TOPIC_BYTES));
      }
    } else if (field === 5) log.data = readHex(reader, hex);
    else if (field === 6) log.transactionHash = readHex(reader, hex);
    else if (field === 7) log.logIndex = reader.uint32();
    return field <= 7;
  });
  return event;
}

/** Gives where they start. A view of each field would cost more than its conversion. */
function skipBytes(reader: Reader): number {
  const length = reader.uint32();
  return reader.skip(length).pos - length;
}

function readHex(reader: Reader, hex: Hex): string {
  return hex.encode(reader.buf, skipBytes(reader), reader.pos);
}

/** Fields 1 to 3 of an embedded message. */
function readTriple(reader: Reader, readValue: () => string): (string | undefined)[] {
  const values: string[] = [];
  readMessage(reader, (field) => {
    if (field <= 3) values[field - 1] = readValue();
    return field <= 3;
  });
  return values;
}
