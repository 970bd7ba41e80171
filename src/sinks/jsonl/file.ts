import { closeSync, existsSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from "node:fs";
import { BlockrowsError } from "../../support/errors.js";
import { checkNotAhead, flush, replacingSink } from "../local-file.js";
import type { Sink, SinkContext } from "../sink.js";
import { chunksOf, LINE_START } from "./lines.js";

const NEWLINE = 0x0a;

/** Appends a stream. A restart cuts off a torn last line and skips what the file has, so each message is there once. */
export function streamFileSink(path: string, context: SinkContext): Sink {
  const { end, last } = inspect(path);
  const heldOffset = last?.stream_id === context.stream?.id ? (last?.offset ?? 0) : 0;
  checkNotAhead(path, heldOffset, context.stream?.offsets);
  // A file without this stream may have been rotated, but one that ends too early would get a hole.
  if (heldOffset > 0 && heldOffset < (context.stream?.offsets?.acknowledged ?? 0)) {
    throw new BlockrowsError(
      `${path} ends at offset ${heldOffset}, so it lacks messages that this stream wrote: put the whole file back, or run once with --new-stream.`,
    );
  }
  const file = openSync(path, "a");
  if (fstatSync(file).size > end) ftruncateSync(file, end);
  return {
    async write(batch) {
      if (batch.commits.length === 0) return;
      for (const chunk of chunksOf(batch, context.identity.chainId, heldOffset)) writeFileSync(file, chunk);
      await flush(file);
    },
    close: async () => closeSync(file),
  };
}

export function replayFileSink(path: string, { identity }: SinkContext): Sink {
  if (inspect(path).last?.stream_id) {
    throw new BlockrowsError(`${path} holds the stream of a run, which a replay would replace: give another file.`);
  }
  return replacingSink(path, (batch) => chunksOf(batch, identity.chainId));
}

/** Finds the end of a file's last whole line, and that line's message. Refuses a file that is not ours. */
function inspect(path: string): { end: number; last?: { stream_id?: string; offset?: number } } {
  if (!existsSync(path)) return { end: 0 };
  const file = openSync(path, "r");
  const foreign = new BlockrowsError(
    `${path} holds something other than blockrows messages: give another file, or remove it.`,
  );
  try {
    const { size } = fstatSync(file);
    if (!LINE_START.startsWith(readAt(file, 0, Math.min(size, LINE_START.length)).toString())) throw foreign;
    const end = lineStartBefore(file, size);
    return end === 0
      ? { end }
      : { end, last: JSON.parse(readAt(file, lineStartBefore(file, end - 1), end).toString()) };
  } catch (error) {
    throw error instanceof SyntaxError ? foreign : error;
  } finally {
    closeSync(file);
  }
}

/** The position just after the last newline before `end`, or 0. */
function lineStartBefore(file: number, end: number): number {
  const STEP = 2 ** 16;
  for (let stop = end; stop > 0; stop -= STEP) {
    const start = Math.max(0, stop - STEP);
    const newline = readAt(file, start, stop).lastIndexOf(NEWLINE);
    if (newline >= 0) return start + newline + 1;
  }
  return 0;
}

function readAt(file: number, start: number, end: number): Buffer {
  const bytes = Buffer.alloc(end - start);
  readSync(file, bytes, 0, bytes.length, start);
  return bytes;
}
