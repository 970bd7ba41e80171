// The engine, as JavaScript sees it from inside QuickJS. build/glue.ts defines these functions.
import type { Hex } from "../record.js";

export interface Host {
  /** The bytes of the module's nth input. Stores come after all other inputs, and are numbered apart. */
  input(n: number): Uint8Array;
  params(): string;
  utf8(text: string): Uint8Array;
  output(value: Uint8Array): void;
  skipEmptyOutput(): void;
  panic(message: string): void;
  /** Includes this block's writes. */
  getBytes(store: number, key: string): Uint8Array | undefined;
  getText(store: number, key: string): string | undefined;
  setBytes(key: string, value: Uint8Array): void;
  setText(key: string, value: string): void;
  append(key: string, value: string): void;
  add(key: string, amount: number): void;
  deletePrefix(prefix: string): void;
  ethCall(calls: Uint8Array): Uint8Array;
}

export const { host } = globalThis as unknown as { host: Host };

/** QuickJS has these methods of ES2026. */
interface NativeHex {
  fromHex(digits: string): Uint8Array;
  toHex(): string;
}

export const hex: Hex = {
  encode: (bytes, start, end) =>
    `0x${((end === undefined ? bytes : bytes.subarray(start, end)) as unknown as NativeHex).toHex()}`,
  decode: (text) => (Uint8Array as unknown as NativeHex).fromHex(text.slice(2)),
};
