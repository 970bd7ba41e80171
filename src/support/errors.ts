/** Something that the user can put right. Its message is one sentence that names the cause and the remedy. */
export class BlockrowsError extends Error {
  override name = "BlockrowsError";
}

/** A failure that may pass by itself, so the same work is tried again. */
export class TransientError extends BlockrowsError {
  override name = "TransientError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For what cannot happen unless blockrows or a module has a bug. */
export function invariant(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(message);
}
