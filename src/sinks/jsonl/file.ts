import { closeSync, fstatSync, ftruncateSync, openSync, statSync, writeFileSync } from "node:fs";
import { BlockrowsError } from "../../support/errors.js";
import { checkNotAhead, flush, readBytes, replacingSink } from "../local-file.js";
import type { Sink, SinkContext } from "../sink.js";
import { chunksOf, LINE_START } from "./lines.js";

const NEWLINE = 0x0a;
const SEARCH_STEP_BYTES = 2 ** 16;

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
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size === 0) return { end: 0 };
  const foreign = new BlockrowsError(
    `${path} holds something other than blockrows messages: give another file, or remove it.`,
  );
  if (!LINE_START.startsWith(readBytes(path, 0, LINE_START.length).toString())) throw foreign;
  const end = lineStartBefore(path, size);
  if (end === 0) return { end };
  const start = lineStartBefore(path, end - 1);
  const line = readBytes(path, start, end - start).toString();
  try {
    return { end, last: JSON.parse(line) };
  } catch {
    throw foreign;
  }
}

/** The position just after the last newline before `end`, or 0. */
function lineStartBefore(path: string, end: number): number {
  for (let stop = end; stop > 0; stop -= SEARCH_STEP_BYTES) {
    const start = Math.max(0, stop - SEARCH_STEP_BYTES);
    const newline = readBytes(path, start, stop - start).lastIndexOf(NEWLINE);
    if (newline >= 0) return start + newline + 1;
  }
  return 0;
}
