import type { CompoundV3CometState } from "../gen/tables/compound-v3.js";
import { WAD } from "../modules/fixed-point.js";
import { presentValue } from "../modules/margin/compound-v3/math.js";
import type { RowOf } from "../rows/row.js";
import { type ProjectionOptions, secondsSince } from "./time.js";

export interface CometProjection {
  /** Scaled by 1e15. Times an account's principal, they give what it holds and owes. */
  readonly supplyIndex: bigint;
  readonly borrowIndex: bigint;
  /** In the base token's atoms, as are the next two. */
  readonly totalSupply: bigint;
  readonly totalBorrow: bigint;
  /** What the protocol itself owns. Negative where bad debt has eaten into the lenders' funds. */
  readonly reserves: bigint;
}

/**
 * A Comet as an accrual at `timestamp` would leave it, if nothing has touched it since the row.
 * The row already has the utilisation and the rates, which time does not move.
 *
 * @example
 * const { totalBorrow, reserves } = projectComet(row, { timestamp: Math.floor(Date.now() / 1000) });
 */
export function projectComet(row: RowOf<CompoundV3CometState>, { timestamp }: ProjectionOptions): CometProjection {
  const elapsed = secondsSince(row.last_accrual_time, row, timestamp);
  const accrue = (index: string, rate: string) => BigInt(index) + (BigInt(index) * BigInt(rate) * elapsed) / WAD;
  const supplyIndex = accrue(row.base_supply_index, row.supply_rate);
  const borrowIndex = accrue(row.base_borrow_index, row.borrow_rate);
  const totalSupply = presentValue(BigInt(row.total_supply_base), supplyIndex);
  const totalBorrow = presentValue(BigInt(row.total_borrow_base), borrowIndex);
  const reserves = BigInt(row.base_balance) - totalSupply + totalBorrow;
  return { supplyIndex, borrowIndex, totalSupply, totalBorrow, reserves };
}
