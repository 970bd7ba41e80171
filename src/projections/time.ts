import type { Envelope } from "../rows/envelope.js";

export interface ProjectionOptions {
  /** Unix seconds, not before the row's last accrual. */
  readonly timestamp: number;
}

export function secondsSince(accrual: number, row: Envelope, timestamp: number): bigint {
  if (!Number.isSafeInteger(timestamp) || timestamp < accrual) {
    throw new RangeError(
      `${row.ordering_key} last accrued at ${accrual}, so it cannot be projected to ${timestamp}: give whole seconds from then on.`,
    );
  }
  return BigInt(timestamp - accrual);
}
