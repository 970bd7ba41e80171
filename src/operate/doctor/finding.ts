import { BlockrowsError } from "../../support/errors.js";

export interface Finding {
  readonly level: "ok" | "warning" | "failed";
  readonly subject: string;
  readonly message: string;
}

/** Makes an error that the user can put right a finding, so that the other checks go on. */
export function failure(subject: string, error: unknown): Finding {
  if (error instanceof BlockrowsError) return { level: "failed", subject, message: error.message };
  throw error;
}
