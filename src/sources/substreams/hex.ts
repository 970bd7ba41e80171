import type { Hex } from "../../spkg/record.js";

/** Without a copy. Text and hex are read natively from a Buffer. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export const hex: Hex = {
  encode: (bytes, start, end) => `0x${asBuffer(bytes).toString("hex", start, end)}`,
  decode: (text) => Buffer.from(text.slice(2), "hex"),
};
