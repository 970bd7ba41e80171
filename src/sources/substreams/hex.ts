import type { Hex } from "../../spkg/record.js";

export const hex: Hex = {
  encode: (bytes) => `0x${Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex")}`,
  decode: (text) => Buffer.from(text.slice(2), "hex"),
};
