// Standard output, written at its reader's pace. The reader may leave early, as `head` does.
import { printable } from "../support/printable.js";

/** Gives false if the reader has gone. */
export function print(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== "EPIPE") reject(error);
      else resolve(!error);
    });
  });
}

/** Prints each line as it comes, with nothing in it that a terminal would obey. */
export async function printLines(lines: Iterable<string> | AsyncIterable<string>): Promise<void> {
  for await (const line of lines) await print(`${printable(line)}\n`);
}
