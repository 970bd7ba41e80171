// A checkpoint file is lines of text: a header in JSON, the state with a letter for each line's kind, and the SHA-256
// of all that. docs/recovery.md describes its use.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { type Identity, identityDifference } from "../../manifest/project.js";
import type { BlockHeader } from "../../rows/row.js";
import { readBytes } from "../../sinks/local-file.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import { inChunks } from "../../support/line-chunks.js";
import type { Checkpoint } from "./checkpoint.js";

const FORMAT_VERSION = 1;
const START = '{"blockrows_checkpoint":';
const MAX_HEADER_BYTES = 2 ** 22;
const TRAILER_BYTES = "sha256 \n".length + 64;
const NEWLINE = 0x0a;

export interface CheckpointHeader {
  readonly blockrows_checkpoint: number;
  readonly block: BlockHeader;
  readonly identity: Identity;
}

function* linesOf({ block, anchor, rows, collections, facts }: Checkpoint, identity: Identity): Generator<string> {
  yield JSON.stringify({ blockrows_checkpoint: FORMAT_VERSION, block, identity } satisfies CheckpointHeader);
  yield `A${anchor}`;
  for (const row of rows) yield `R${row}`;
  for (const { name, id, value } of collections) yield `C${JSON.stringify([name, id, value])}`;
  for (const fact of facts) yield `F${JSON.stringify(fact)}`;
}

function* withDigest(chunks: Iterable<string>): Generator<string> {
  const hash = createHash("sha256");
  for (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  yield `sha256 ${hash.digest("hex")}\n`;
}

/** The file appears only once it is whole and on disk. */
export async function writeCheckpoint(path: string, checkpoint: Checkpoint, identity: Identity): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  const file = await open(partial, "w");
  try {
    // A chunk at a time, so that a run's next block is not held up.
    for (const chunk of withDigest(inChunks(linesOf(checkpoint, identity)))) await file.writeFile(chunk);
    await file.sync();
    await file.close();
    await rename(partial, path);
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}

export function refusal(path: string, cause: string): BlockrowsError {
  return new BlockrowsError(`The checkpoint ${path} ${cause} (docs/recovery.md).`);
}

const damaged = (path: string) => refusal(path, "is truncated or altered: remove it, or use another");

function orRefusal(path: string, read: () => Buffer): Buffer {
  try {
    return read();
  } catch (error) {
    throw refusal(path, `cannot be read (${messageOf(error)}): give a checkpoint file, or a folder of them`);
  }
}

/** Says whose a checkpoint is without reading it all. Nothing vouches for this until `readCheckpoint` has. */
export function readHeader(path: string): CheckpointHeader {
  const bytes = orRefusal(path, () => readBytes(path, 0, MAX_HEADER_BYTES));
  if (!START.startsWith(bytes.toString("utf8", 0, START.length)))
    throw refusal(path, "is not a file that blockrows wrote: use another");
  let header: CheckpointHeader;
  try {
    header = JSON.parse(bytes.toString("utf8", 0, bytes.indexOf(NEWLINE)));
  } catch {
    throw damaged(path);
  }
  if (header.blockrows_checkpoint !== FORMAT_VERSION)
    throw refusal(path, `has format ${header.blockrows_checkpoint}, from a later release: upgrade blockrows`);
  const { block, identity } = header;
  if (!Number.isInteger(block?.number) || !Array.isArray(identity?.contracts) || !identity.modules) throw damaged(path);
  return header;
}

/** Refuses a file that is damaged, or that another manifest or release wrote. */
export function readCheckpoint(path: string, identity: Identity): Checkpoint {
  const header = readHeader(path);
  const bytes = orRefusal(path, () => readFileSync(path));
  const body = bytes.subarray(0, Math.max(0, bytes.length - TRAILER_BYTES));
  if (bytes.toString("utf8", body.length) !== `sha256 ${createHash("sha256").update(body).digest("hex")}\n`)
    throw damaged(path);
  const difference = identityDifference(header.identity, identity);
  if (difference) throw refusal(path, `was written with ${difference}: use that again, or start without it`);
  const lines = <T>(kind: string, parse: (text: string) => T): Iterable<T> => ({
    *[Symbol.iterator]() {
      for (let start = 0, end = 0; start < body.length; start = end + 1) {
        end = body.indexOf(NEWLINE, start);
        if (body[start] === kind.charCodeAt(0)) yield parse(body.toString("utf8", start + 1, end));
      }
    },
  });
  const [anchor = ""] = lines("A", String);
  const collections = lines("C", (text) => {
    const [name, id, value] = JSON.parse(text);
    return { name, id, value };
  });
  return { block: header.block, anchor, rows: lines("R", String), collections, facts: lines("F", JSON.parse) };
}
