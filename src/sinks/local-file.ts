// What the sinks that write a local file share.
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fdatasync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { promisify } from "node:util";
import type { Batch } from "../rows/commit.js";
import { BlockrowsError, messageOf, TransientError } from "../support/errors.js";
import type { Sink } from "./sink.js";

export const flush = promisify(fdatasync);

/** A shell does not expand `~` after `jsonl:`. */
export function resolvePath(target: string): string {
  return resolve(target.replace(/^~(?=\/)/, homedir));
}

export function createFolderOf(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
}

/** Throws unless the folder is writable or can be created. Gives the nearest one that exists. */
export function checkFolder(path: string): string {
  if (!existsSync(path)) return checkFolder(dirname(path));
  // The separator makes it fail for a file.
  accessSync(join(path, sep), constants.W_OK | constants.X_OK);
  return path;
}

/** Changes nothing. A file that has content must begin as this sink's files do. */
export async function checkFile(path: string, beginning: string): Promise<string> {
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (!existing) return `It can be created in ${checkFolder(dirname(path))}.`;
    accessSync(path, constants.W_OK);
    if (existing.size > 0 && readStart(path, beginning.length) !== beginning)
      throw new BlockrowsError(`${path} is another kind of file: give a new one, or one that this sink wrote.`);
    return "It exists and is writable.";
  } catch (error) {
    throw explainFileError(path, error);
  }
}

function readStart(path: string, length: number): string {
  const [file, bytes] = [openSync(path, "r"), Buffer.alloc(length)];
  try {
    readSync(file, bytes);
    return bytes.toString();
  } finally {
    closeSync(file);
  }
}

export function explainFileError(path: string, error: unknown): unknown {
  if (error instanceof BlockrowsError || !(error instanceof Error) || !("syscall" in error || "errcode" in error))
    return error;
  const Kind = (error as { errcode?: number }).errcode === 5 ? TransientError : BlockrowsError;
  return new Kind(
    `Cannot write ${path} (${messageOf(error)}): give a file of this sink's kind, in a writable folder with free space.`,
    {
      cause: error,
    },
  );
}

/** The sink, with the file system's errors explained. */
export async function explainedSink(path: string, opening: Promise<Sink>): Promise<Sink> {
  const explained = <T>(work: Promise<T>) => work.catch((error) => Promise.reject(explainFileError(path, error)));
  const sink = await explained(opening);
  return {
    write: (batch) => explained(sink.write(batch)),
    finish: async () => sink.finish && explained(sink.finish()),
    close: () => sink.close(),
  };
}

/** Writes beside the file and takes its place at the end, so a replay that fails leaves an earlier one whole. */
export function replacingSink(path: string, chunksOf: (batch: Batch) => Iterable<string | Uint8Array>): Sink {
  const partial = `${path}.${process.pid}.partial`;
  const file = openSync(partial, "w");
  return {
    async write(batch) {
      for (const chunk of chunksOf(batch)) writeFileSync(file, chunk);
    },
    async finish() {
      await flush(file);
      renameSync(partial, path);
    },
    async close() {
      closeSync(file);
      rmSync(partial, { force: true });
    },
  };
}

/** A file that is ahead of its stream would skip new messages as if they were resent. */
export function checkNotAhead(path: string, heldOffset: number, offsets?: { queued: number }): void {
  if (heldOffset > (offsets?.queued ?? Infinity)) {
    throw new BlockrowsError(
      `${path} holds messages that the state directory never sent, as after restoring a backup: run once with --new-stream.`,
    );
  }
}
