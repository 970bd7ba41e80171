// What an Aave v3 reserve's row implies at a given time. Its stored indexes lag, because time alone makes no row.
import type { AaveV3ReserveState } from "../gen/tables/aave-v3.js";
import {
  type Accruing,
  borrowIndexAfter,
  fromScaled,
  liquidityIndexAfter,
  rayDiv,
  treasuryShare,
} from "../modules/margin/aave-v3/math.js";
import { V3_7 } from "../modules/margin/aave-v3/revisions.js";
import type { RowOf } from "../rows/row.js";
import { type ProjectionOptions, secondsSince } from "./time.js";

export interface AaveV3ProjectionOptions extends ProjectionOptions {
  /** The pool's `POOL_REVISION()` at that time. Only history needs it: the default is exact from 3.5 on. */
  readonly revision?: number;
}

export interface AaveV3ReserveProjection {
  /** In RAY. Times an account's scaled balance, they give what it holds and owes. */
  readonly liquidityIndex: bigint;
  readonly variableBorrowIndex: bigint;
  /** In the asset's atoms, as are the next two. */
  readonly totalSupply: bigint;
  readonly totalVariableDebt: bigint;
  /** Owed to the treasury and not yet in `totalSupply`. The supply cap counts both. */
  readonly accruedToTreasury: bigint;
  /** Debt over debt plus liquidity, in RAY, as the rate curve takes it. Absent where the row has no liquidity. */
  readonly utilisation?: bigint;
}

/**
 * A reserve as an accrual at `timestamp` would leave it, if nothing has touched it since the row.
 *
 * @example
 * const { totalSupply, utilisation } = projectAaveV3Reserve(row, { timestamp: Math.floor(Date.now() / 1000) });
 */
export function projectAaveV3Reserve(
  row: RowOf<AaveV3ReserveState>,
  { timestamp, revision = V3_7 }: AaveV3ProjectionOptions,
): AaveV3ReserveProjection {
  const seconds = secondsSince(row.last_update_timestamp, row, timestamp);
  const reserve = accruingOf(row);
  const liquidityIndex = liquidityIndexAfter(reserve, seconds);
  const variableBorrowIndex = borrowIndexAfter(reserve, seconds, revision);
  const newShare = row.is_dropped ? 0n : treasuryShare(reserve, liquidityIndex, variableBorrowIndex, revision);
  const debt = fromScaled(reserve.scaled_total_variable_debt, variableBorrowIndex, "up", revision);
  const liquidity = row.virtual_underlying_balance;
  return {
    liquidityIndex,
    variableBorrowIndex,
    totalSupply: fromScaled(BigInt(row.scaled_total_supply), liquidityIndex, "down", revision),
    totalVariableDebt: debt,
    accruedToTreasury: fromScaled(BigInt(row.accrued_to_treasury) + newShare, liquidityIndex, "down", revision),
    ...(liquidity !== undefined && { utilisation: debt === 0n ? 0n : rayDiv(debt, debt + BigInt(liquidity)) }),
  };
}

function accruingOf(row: RowOf<AaveV3ReserveState>): Accruing {
  return {
    liquidity_rate: BigInt(row.liquidity_rate),
    variable_borrow_rate: BigInt(row.variable_borrow_rate),
    liquidity_index: BigInt(row.liquidity_index),
    variable_borrow_index: BigInt(row.variable_borrow_index),
    scaled_total_variable_debt: BigInt(row.scaled_total_variable_debt),
    reserve_factor: row.reserve_factor,
  };
}
