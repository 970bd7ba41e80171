import { TransientError } from "../../support/errors.js";

export type FailureKind =
  /** No connection, or no permission. */
  | "unreachable"
  /** A lost connection, an HTTP error or a body that is not JSON-RPC. */
  | "transport"
  | "timeout"
  | "rate_limit"
  | "too_many_blocks"
  | "too_many_results"
  | "too_many_addresses"
  | "too_many_calls"
  /** The backend lacks the block: it is behind, or the block was orphaned. */
  | "missing_block"
  | "missing_state"
  | "reverted"
  | "invalid_params"
  /** An answer that is malformed or contradicts itself. */
  | "bad_answer"
  | "disagreement"
  /** A JSON-RPC error in words that the table of refusals lacks. */
  | "refused";

/** One try that failed. Its message is a clause that holds no secret. */
export class Failure extends TransientError {
  override name = "Failure";
  /** The label of the endpoint at fault. */
  endpoint: string | undefined;
  /** The next try asks for less, so it need not wait. */
  adapted = false;

  constructor(
    readonly kind: FailureKind,
    message: string,
    /** The limit that a refusal names. */
    readonly limit?: number,
  ) {
    super(message);
  }
}

/** For `catch`: keeps a failure as a value, and lets aborts and fatal errors through. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  throw error;
}
