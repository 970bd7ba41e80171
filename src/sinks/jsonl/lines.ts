import type { Batch } from "../../rows/commit.js";
import { messageToJson } from "../../rows/json.js";
import { messagesOf } from "../../rows/message.js";

/** V8 takes fresh memory from the system for each string above 128 kB, which costs more than writing it. */
const CHUNK_CHARACTERS = 60_000;

/** How every line starts. */
export const LINE_START = '{"action":"';

/** A batch's lines in chunks, without the messages up to an offset. */
export function* chunksOf(batch: Batch, chainId: number, afterOffset = 0): Generator<string> {
  const stamp = { chainId };
  let chunk = "";
  for (const message of messagesOf(batch)) {
    if (message.stream && message.stream.offset <= afterOffset) continue;
    chunk += `${messageToJson(message, stamp)}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk) yield chunk;
}
