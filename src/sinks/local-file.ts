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
import { BlockrowsError, TransientError } from "../support/errors.js";
import { claimPartialFile } from "./partial-file.js";
import type { Sink } from "./sink.js";

const SQLITE_BUSY = 5;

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
    if (existing.size > 0 && readBytes(path, 0, beginning.length).toString() !== beginning)
      throw new BlockrowsError(`${path} is another kind of file: give a new one, or one that this sink wrote.`);
    return "It exists and is writable.";
  } catch (error) {
    throw explainFileError(path, error);
  }
}

/** Gives fewer bytes where the file ends first. */
export function readBytes(path: string, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes, { position }));
  } finally {
    closeSync(file);
  }
}

/** Turns an error of the file system or of SQLite into one that says what to do. Anything else is returned as it is. */
export function explainFileError(path: string, cause: unknown): unknown {
  const isAboutFile = cause instanceof Error && ("syscall" in cause || "errcode" in cause);
  if (!isAboutFile) return cause;
  const Failure = "errcode" in cause && cause.errcode === SQLITE_BUSY ? TransientError : BlockrowsError;
  const remedy = "give a file of this sink's kind, in a writable folder with free space";
  return new Failure(`Cannot write ${path} (${cause.message}): ${remedy}.`, { cause });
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
  const partial = claimPartialFile(path);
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
