// Length-delimited DatabaseChanges, one message for each block with rows. The format has no undo, so blocks must be final.
import { closeSync, existsSync, ftruncateSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type Commit, historyRows } from "../rows/commit.js";
import { encodeDatabaseChanges } from "../rows/database-changes.js";
import { bytesTag } from "../rows/wire.js";
import { BlockrowsError } from "../support/errors.js";
import { createFolderOf, explainedSink, flush, readBytes, replacingSink, resolvePath } from "./local-file.js";
import type { Sink, SinkContext, SinkScheme } from "./sink.js";
import { SlabWriter } from "./slab-writer.js";

/** What the state directory knows the file to hold. */
interface Written {
  readonly bytes: number;
  readonly block: number;
  /** Its last bytes, in base64. They tell it from a file that has taken its place. */
  readonly tail: string;
}

const TAIL_BYTES = 1024;

export const dbChangesScheme: SinkScheme = {
  options: [],
  plan({ target }, tables) {
    const path = resolvePath(target);
    const open = (context: SinkContext) => explainedSink(path, openFile(path, context));
    return [{ name: `dbchanges:${path}`, tables, finalOnly: true, defaultFrom: "deployment", open }];
  },
};

async function openFile(path: string, { stream }: SinkContext): Promise<Sink> {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing && !(existing.isFile() && (existing.size === 0 || startsWithChanges(path)))) {
    throw new BlockrowsError(`${path} is not a file of DatabaseChanges: give another file, or remove it.`);
  }
  createFolderOf(path);
  return stream ? appendingSink(path, existing?.size ?? 0, stream) : replaySink(path);
}

/** The format has no place for a stream's id, so a run keeps that beside its file. */
function markOf(path: string): string {
  return `${path}.stream`;
}

/** A mark that has outlived its file means nothing. */
function streamIn(path: string): string | undefined {
  return existsSync(path) && existsSync(markOf(path)) ? readFileSync(markOf(path), "utf8") : undefined;
}

function replaySink(path: string): Sink {
  const checkUnmarked = () => {
    if (streamIn(path) === undefined) return;
    throw new BlockrowsError(`${path} holds the stream of a run, which a replay would replace: give another file.`);
  };
  checkUnmarked();
  const sink = replacingSink(path, ({ commits }) => [encodeCommits(commits)]);
  return {
    ...sink,
    async finish() {
      // A run may have begun in the meantime.
      checkUnmarked();
      rmSync(markOf(path), { force: true });
      await sink.finish?.();
    },
  };
}

/** A length, and then the tag of a table change. A crash may have torn the file before that. */
function startsWithChanges(path: string): boolean {
  const start = readBytes(path, 0, 6);
  // The length is a varint, whose last byte is the first without its high bit.
  const tagAt = start.findIndex((byte) => byte < 0x80) + 1;
  return tagAt > 0 && (tagAt === start.length || start[tagAt] === bytesTag(1));
}

function encodeCommits(commits: readonly Commit[]): Uint8Array {
  const [file, block] = [new SlabWriter(), new SlabWriter()];
  for (const rows of commits.map(historyRows)) if (rows.length > 0) file.bytes(encodeDatabaseChanges(rows, block));
  return file.finish();
}

/** A restart cuts the file back to what was noted, and skips the blocks in it, so each block is there once. */
function appendingSink(path: string, size: number, { id, notes }: NonNullable<SinkContext["stream"]>): Sink {
  const noted = notes.load();
  let written: Written = noted ? JSON.parse(noted) : { bytes: 0, block: -1, tail: "" };
  const tail = Buffer.from(written.tail, "base64");
  const owner = streamIn(path);
  const isFree = owner === undefined ? size === 0 : owner === id;
  const endsAsNoted = () => size > 0 && readBytes(path, written.bytes - tail.length, tail.length).equals(tail);
  const isIntact = written.bytes === 0 ? isFree : endsAsNoted();
  if (!isIntact) {
    throw new BlockrowsError(`${path} is not as this stream left it, and its blocks must follow on: give a new file.`);
  }
  if (owner !== id) writeFileSync(markOf(path), id, { flush: true });
  const file = openSync(path, "a");
  ftruncateSync(file, written.bytes);
  return {
    async write({ commits, through }) {
      const bytes = encodeCommits(commits.filter(({ block }) => block.number > written.block));
      if (bytes.length === 0) return;
      writeFileSync(file, bytes);
      await flush(file);
      const end = Buffer.from(bytes.subarray(-TAIL_BYTES)).toString("base64");
      written = { bytes: written.bytes + bytes.length, block: through, tail: end };
      notes.save(JSON.stringify(written));
    },
    close: async () => closeSync(file),
  };
}
