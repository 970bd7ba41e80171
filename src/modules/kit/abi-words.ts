// Reads the values that fill one 32-byte word, from lower-case hex.

/** Thrown when bytes are not a canonical encoding of their declared types. */
export class MalformedAbiError extends Error {
  override name = "MalformedAbiError";
}

export function malformed(reason: string): never {
  throw new MalformedAbiError(reason);
}

/** In hex digits. */
export const WORD = 64;

type ReadWord<T> = (hex: string, at: number) => T;

/** Skips eight zeros at a time, far quicker than a loop can. */
const ZEROS = /(?:00000000){0,8}/y;

function skipZeros(hex: string, at: number): number {
  ZEROS.lastIndex = at;
  ZEROS.test(hex);
  return ZEROS.lastIndex;
}

/** The bits of up to eight digits. */
function int32(hex: string, start: number, end: number): number {
  let value = 0;
  for (let i = start; i < end; i++) {
    const code = hex.charCodeAt(i);
    value = (value << 4) | ((code & 15) + 9 * (code >> 6));
  }
  return value;
}

const limb = new DataView(new ArrayBuffer(8));

/** Twice as quick as `BigInt` on the text, which leaves compiled code for the engine's general parser. */
function bigintOf(hex: string, start: number, end: number): bigint {
  const upper = end - start > 16 ? bigintOf(hex, start, end - 16) << 64n : 0n;
  limb.setInt32(0, int32(hex, Math.max(start, end - 16), end - 8));
  limb.setInt32(4, int32(hex, Math.max(start, end - 8), end));
  return upper ? upper | limb.getBigUint64(0) : limb.getBigUint64(0);
}

function readUint256(hex: string, at: number): bigint {
  return bigintOf(hex, skipZeros(hex, at), at + WORD);
}

/** Integers of up to 48 bits are numbers. */
function integerReader(type: string, bits: number, signed: boolean): ReadWord<number | bigint> {
  if (!signed && bits === 256) return readUint256;
  const end = 1n << BigInt(signed ? bits - 1 : bits);
  const least = signed ? -end : 0n;
  return (hex, at) => {
    const value = signed ? BigInt.asIntN(256, readUint256(hex, at)) : readUint256(hex, at);
    if (value < least || value >= end) malformed(`a value does not fit ${type}`);
    return bits <= 48 ? Number(value) : value;
  };
}

function readAddress(hex: string, at: number): string {
  if (skipZeros(hex, at) < at + 24) malformed("a value does not fit address");
  return `0x${hex.slice(at + 24, at + WORD)}`;
}

function readBool(hex: string, at: number): boolean {
  const value = readUint256(hex, at);
  return value > 1n ? malformed("a bool is neither 0 nor 1") : value === 1n;
}

/** Reads a length or an offset. */
export const readLength = integerReader("a length", 32, false) as ReadWord<number>;

export function wordReader(type: string): ReadWord<unknown> {
  if (type === "address") return readAddress;
  if (type === "bool") return readBool;
  const size = Number(/\d*$/.exec(type)?.[0] || 256);
  if (type.startsWith("bytes")) return (hex, at) => `0x${hex.slice(at, at + 2 * size)}`;
  return integerReader(type, size, type.startsWith("int"));
}
