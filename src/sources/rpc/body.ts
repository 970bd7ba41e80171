import type { Readable } from "node:stream";
import { OversizeError } from "./transport.js";

const MIN_BUFFER_BYTES = 2 ** 12;
/** Larger answers are rare, so their buffers are not worth keeping. */
const MAX_SPARE_BYTES = 2 ** 22;
const MAX_SPARES_OF_A_SIZE = 4;

/**
 * Buffers that answers have been read from, by size. An answer may wait long for its turn. In buffers of its own it
 * would grow old there, and V8 makes a full collection for every 64 MB of those.
 */
const spare = new Map<number, Buffer[]>();

function borrow(bytes: number): Buffer {
  const size = 2 ** Math.ceil(Math.log2(Math.max(bytes, MIN_BUFFER_BYTES)));
  return spare.get(size)?.pop() ?? Buffer.allocUnsafeSlow(size);
}

function giveBack(buffer: Buffer): void {
  const others = spare.get(buffer.length) ?? [];
  if (buffer.length <= MAX_SPARE_BYTES && others.length < MAX_SPARES_OF_A_SIZE) {
    spare.set(buffer.length, [...others, buffer]);
  }
}

export interface Body {
  readonly bytes: number;
  /** Can be called once. */
  takeText(): string;
}

/** Reads a stream to its end, or rejects with `OversizeError` once it passes `maxBytes`. */
export function readBody(stream: Readable, expectedBytes: number, maxBytes: number): Promise<Body> {
  let buffer = borrow(Math.min(expectedBytes, MAX_SPARE_BYTES));
  let bytes = 0;
  const append = (chunk: Buffer) => {
    if (bytes + chunk.length > buffer.length) {
      const full = buffer;
      buffer = borrow(bytes + chunk.length);
      full.copy(buffer, 0, 0, bytes);
      giveBack(full);
    }
    bytes += chunk.copy(buffer, bytes);
  };
  const takeText = () => {
    giveBack(buffer);
    return buffer.toString("utf8", 0, bytes);
  };
  return new Promise((resolve, reject) => {
    stream.on("data", (chunk: Buffer) =>
      bytes + chunk.length > maxBytes ? stream.destroy(new OversizeError()) : append(chunk),
    );
    stream.on("error", reject);
    stream.on("end", () => resolve({ bytes, takeText }));
  });
}
