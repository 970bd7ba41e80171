import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

/** Writes text to standard output at its reader's pace. The reader may leave early. */
export async function print(text: Iterable<string> | AsyncIterable<string>): Promise<void> {
  try {
    await pipeline(Readable.from(text), process.stdout, { end: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPIPE") throw error;
  }
}
