/** V8 takes fresh memory from the system for each string above 128 kB, which costs more than writing it out. */
const CHUNK_CHARACTERS = 60_000;

/** Ends each line with a newline, and joins them into chunks of a size that is worth a write. */
export function* inChunks(lines: Iterable<string>): Generator<string> {
  let chunk = "";
  for (const line of lines) {
    chunk += `${line}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk) yield chunk;
}
