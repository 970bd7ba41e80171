import { type grpc, Status } from "google-gax";
import { BlockrowsError, messageOf, TransientError } from "./errors.js";
import { printable } from "./printable.js";

/** What waiting does not cure. */
const REFUSALS = [
  Status.INVALID_ARGUMENT,
  Status.NOT_FOUND,
  Status.PERMISSION_DENIED,
  Status.FAILED_PRECONDITION,
  Status.UNIMPLEMENTED,
];

/** OAuth's words for a revoked key or an expired login. They come in the text of a status that has no code of its own. */
const REVOKED = /invalid_grant|invalid_client|unauthorized_client/;

/** What a call was for, and what to do about the refusals that it can expect. */
export interface Attempt {
  /** Follows "Could not". */
  readonly to: string;
  readonly remedies: Partial<Record<Status, string>>;
}

export function statusOf(error: unknown): Status | undefined {
  return error instanceof Error && "details" in error ? ((error as grpc.ServiceError).code as number) : undefined;
}

const clause = (text: string) => printable(text.replace(/\. (Browse to|Resolution note).*|\.?\s*$/s, ""));

export function credentialsError(cause: unknown): BlockrowsError {
  return new BlockrowsError(
    `Pub/Sub needs valid Google credentials (${clause(messageOf(cause))}): run \`gcloud auth application-default login\`, or set GOOGLE_APPLICATION_CREDENTIALS to a key file.`,
    { cause },
  );
}

/** Turns a gRPC status into an error that says what to do. Anything else is returned as it is. */
export function explain(cause: unknown, { to, remedies }: Attempt): unknown {
  const status = statusOf(cause);
  if (status === undefined) return cause;
  const { message } = cause as Error;
  if (status === Status.UNAUTHENTICATED || REVOKED.test(message)) return credentialsError(cause);
  const failure = `Could not ${to} (${clause(message.replace(/^\d+ /, ""))})`;
  if (!REFUSALS.includes(status)) return new TransientError(`${failure}.`, { cause });
  return new BlockrowsError(`${failure}: ${remedies[status] ?? "check the address"}.`, { cause });
}
