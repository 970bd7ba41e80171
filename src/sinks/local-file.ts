// What the sinks that write a local file share.
import { closeSync, fdatasync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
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
