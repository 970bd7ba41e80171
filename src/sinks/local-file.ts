// What the sinks that write a local file share.
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { BlockrowsError, messageOf, TransientError } from "../support/errors.js";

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

/** A file that is ahead of its stream would skip new messages as if they were resent. */
export function checkNotAhead(path: string, heldOffset: number, offsets?: { queued: number }): void {
  if (heldOffset > (offsets?.queued ?? Infinity)) {
    throw new BlockrowsError(
      `${path} holds messages that the state directory never sent, as after restoring a backup: run once with --new-stream.`,
    );
  }
}
