import { BlockrowsError } from "../../support/errors.js";
import type { Position } from "../source.js";

/** The endpoint's cursor as it is stored: with the package that it came from, and the block that it follows. */
interface StoredCursor {
  readonly packageHash: string;
  readonly blockHash: string;
  readonly cursor: string | undefined;
}

export function storeCursor(stored: StoredCursor): string {
  return JSON.stringify(stored);
}

/** Gives nothing if the reader has gone on without it, from another source or to a block that history left out. */
export function cursorAt({ cursor, anchor, unfinalized }: Position, packageHash: string): string | undefined {
  if (cursor === undefined) return undefined;
  const stored: StoredCursor = JSON.parse(cursor);
  if (stored.packageHash !== packageHash) {
    throw new BlockrowsError(
      `The stored cursor is of package ${stored.packageHash}, not ${packageHash}: use that package again, or a new state directory.`,
    );
  }
  return stored.blockHash === (unfinalized.at(-1) ?? anchor)?.hash ? stored.cursor : undefined;
}
