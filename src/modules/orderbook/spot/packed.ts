// The spot book's packed records: big-endian, unsigned, of fixed size, with no count before them.
import { malformed } from "../orders/index.js";
import type { Revision } from "../revision.js";

/** The first 32 bytes of both kinds of record. */
interface PackedRecord {
  readonly makerId: number;
  readonly slot: number;
  readonly side: "bid" | "ask";
  readonly price: number;
  readonly size: bigint;
  readonly orderId: bigint;
  readonly makerFeePps: number;
  /** 0 for none, as always in revision C. */
  readonly outcome: number;
  readonly operationIndex: number;
}

export interface BookRecord extends PackedRecord {
  /** A sentinel reports an operation that changed no order. */
  readonly kind: "live" | "deletion" | "sentinel";
  readonly minSizeAfterBlock: number;
  readonly reduceOnly: boolean | undefined;
}

export interface TradeRecord extends PackedRecord {
  readonly passive: boolean;
  readonly matchEnd: boolean;
  readonly updatedSize: bigint;
  readonly replacementSlot: number;
  readonly tradeId: bigint;
}

const BOOK_RECORD_BYTES = 39;
const TRADE_RECORD_BYTES = 64;

const FLAGS_OFFSET = 6;
const BID = 0x01;
const PASSIVE = 0x02;
const MATCH_END = 0x04;
const LIVE = 0x80;
const UNUSED_BOOK_FLAGS = { C: 0x7e, D: 0x40 };
const UNUSED_TRADE_FLAGS = { C: 0xf8, D: 0x00 };

/** Reads up to six bytes of a hex payload, from a byte offset. */
function numberAt(hex: string, offset: number, bytes: number): number {
  let value = 0;
  for (let i = 2 + 2 * offset, end = i + 2 * bytes; i < end; i++) {
    const code = hex.charCodeAt(i);
    // A digit's value is its low four bits. A letter has bit 6 set, and is worth 9 more.
    value = value * 16 + (code & 15) + (code >> 6) * 9;
  }
  return value;
}

/** Reads seven to twelve bytes. Most values fit the last six, and parsing text into a bigint is slow. */
function bigintAt(hex: string, offset: number, bytes: number): bigint {
  const high = numberAt(hex, offset, bytes - 6);
  const low = numberAt(hex, offset + bytes - 6, 6);
  if (high === 0) return low === 0 ? 0n : BigInt(low);
  return (BigInt(high) << 48n) | BigInt(low);
}

function lengthOf(hex: string, recordBytes: number): number {
  const length = (hex.length - 2) / 2;
  if (length % recordBytes !== 0) throw malformed(`its ${length} bytes are not whole records of ${recordBytes}`);
  return length;
}

function flagsAt(hex: string, at: number, unused: number, revision: Revision): number {
  const flags = numberAt(hex, at + FLAGS_OFFSET, 1);
  if (flags & unused) throw malformed(`a record has flags 0x${flags.toString(16)}, which revision ${revision} lacks`);
  return flags;
}

/** A layout that differs only by a reduce-only bit among the flags gives that bit. */
export function readBookRecords(hex: string, revision: Revision, reduceOnlyBit = 0): BookRecord[] {
  const records: BookRecord[] = [];
  for (let at = 0, end = lengthOf(hex, BOOK_RECORD_BYTES); at < end; at += BOOK_RECORD_BYTES) {
    const flags = flagsAt(hex, at, UNUSED_BOOK_FLAGS[revision] & ~reduceOnlyBit, revision);
    const makerId = numberAt(hex, at, 5);
    const price = numberAt(hex, at + 7, 4);
    const size = bigintAt(hex, at + 11, 12);
    const orderId = bigintAt(hex, at + 23, 8);
    const outcome = ((flags & ~reduceOnlyBit) >> 1) & 31;
    const namesNoOrder = outcome !== 0 && makerId === 0 && price === 0 && size === 0n && orderId === 0n;
    const kindIfNotLive = namesNoOrder ? "sentinel" : "deletion";
    records.push({
      kind: flags & LIVE ? "live" : kindIfNotLive,
      makerId,
      slot: numberAt(hex, at + 5, 1),
      side: flags & BID ? "bid" : "ask",
      price,
      size,
      orderId,
      outcome,
      operationIndex: numberAt(hex, at + 31, 1),
      reduceOnly: reduceOnlyBit ? (flags & reduceOnlyBit) !== 0 : undefined,
      minSizeAfterBlock: numberAt(hex, at + 32, 4),
      makerFeePps: numberAt(hex, at + 36, 3),
    });
  }
  return records;
}

export function readTradeRecords(hex: string, revision: Revision): TradeRecord[] {
  const records: TradeRecord[] = [];
  for (let at = 0, end = lengthOf(hex, TRADE_RECORD_BYTES); at < end; at += TRADE_RECORD_BYTES) {
    const flags = flagsAt(hex, at, UNUSED_TRADE_FLAGS[revision], revision);
    if (bigintAt(hex, at + 48, 8) !== 0n) throw malformed("a trade record's reserved bytes are not zero");
    records.push({
      makerId: numberAt(hex, at, 5),
      slot: numberAt(hex, at + 5, 1),
      side: flags & BID ? "bid" : "ask",
      passive: (flags & PASSIVE) !== 0,
      matchEnd: (flags & MATCH_END) !== 0,
      outcome: flags >> 3,
      price: numberAt(hex, at + 7, 4),
      size: bigintAt(hex, at + 11, 12),
      orderId: bigintAt(hex, at + 23, 8),
      operationIndex: numberAt(hex, at + 31, 1),
      updatedSize: bigintAt(hex, at + 32, 12),
      makerFeePps: numberAt(hex, at + 44, 3),
      replacementSlot: numberAt(hex, at + 47, 1),
      tradeId: bigintAt(hex, at + 56, 8),
    });
  }
  return records;
}

/** The low prices of the bands that a payload's passive fills name. It checks nothing: `readTradeRecords` does. */
export function filledBands(hex: string): number[] {
  const prices = [];
  for (let at = 0; 2 + 2 * (at + TRADE_RECORD_BYTES) <= hex.length; at += TRADE_RECORD_BYTES) {
    if (numberAt(hex, at + FLAGS_OFFSET, 1) & PASSIVE) prices.push(numberAt(hex, at + 27, 4));
  }
  return prices;
}
