import type { Batch } from "../../rows/commit.js";
import type { Stamp } from "../../rows/fields.js";
import { messageToJson } from "../../rows/json.js";
import { messagesOf } from "../../rows/message.js";
import { inChunks } from "../../support/line-chunks.js";

/** How every line starts. */
export const LINE_START = '{"action":"';

/** A batch's lines in chunks, without the messages up to an offset. */
export function chunksOf(batch: Batch, chainId: number, afterOffset = 0): Iterable<string> {
  return inChunks(linesOf(batch, { chainId }, afterOffset));
}

function* linesOf(batch: Batch, stamp: Stamp, afterOffset: number): Generator<string> {
  for (const message of messagesOf(batch)) {
    if (!message.stream || message.stream.offset > afterOffset) yield messageToJson(message, stamp);
  }
}
