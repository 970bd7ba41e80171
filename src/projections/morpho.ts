import type { MorphoBlueMarketState } from "../gen/tables/morpho.js";
import { divideUp, utilisationOf, WAD } from "../modules/fixed-point.js";
import type { RowOf } from "../rows/row.js";
import { adapt, borrowRateAt } from "./adaptive-curve.js";
import { type ProjectionOptions, secondsSince } from "./time.js";

/** Blue adds one asset and this many shares to each conversion, against inflation attacks. */
const VIRTUAL_SHARES = 10n ** 6n;

export interface MorphoMarketProjection {
  /** Assets are in the loan token's atoms. */
  readonly totalSupplyAssets: bigint;
  readonly totalSupplyShares: bigint;
  readonly totalBorrowAssets: bigint;
  readonly totalBorrowShares: bigint;
  /** What can be withdrawn or borrowed. */
  readonly liquidity: bigint;
  /** Borrowed over supplied, in WAD. */
  readonly utilisation: bigint;
  /** At that instant, in WAD per second. Both are absent unless the market has the adaptive model, or none. */
  readonly borrowRate?: bigint;
  readonly supplyRate?: bigint;
}

/**
 * A market as an accrual at `timestamp` would leave it, if nothing has touched it since the row.
 * Gives `undefined` where interest has accrued under a model other than the adaptive one, whose rate no row has.
 *
 * @example
 * const market = projectMorphoMarket(row, { timestamp: Math.floor(Date.now() / 1000) });
 */
export function projectMorphoMarket(
  row: RowOf<MorphoBlueMarketState>,
  { timestamp }: ProjectionOptions,
): MorphoMarketProjection | undefined {
  const accrual = accrue(row, timestamp);
  if (!accrual) return undefined;
  const totalSupplyAssets = BigInt(row.total_supply_assets) + accrual.interest;
  const totalBorrowAssets = BigInt(row.total_borrow_assets) + accrual.interest;
  const shares = BigInt(row.total_supply_shares);
  const fee = BigInt(row.fee);
  const feeAssets = (accrual.interest * fee) / WAD;
  const utilisation = utilisationOf(totalBorrowAssets, totalSupplyAssets);
  const borrowRate = accrual.rateAtTarget === undefined ? undefined : borrowRateAt(utilisation, accrual.rateAtTarget);
  return {
    totalSupplyAssets,
    totalSupplyShares: shares + (feeAssets * (shares + VIRTUAL_SHARES)) / (totalSupplyAssets - feeAssets + 1n),
    totalBorrowAssets,
    totalBorrowShares: BigInt(row.total_borrow_shares),
    liquidity: totalSupplyAssets - totalBorrowAssets,
    utilisation,
    ...(borrowRate !== undefined && { borrowRate, supplyRate: (borrowRate * utilisation * (WAD - fee)) / WAD / WAD }),
  };
}

function accrue(
  row: RowOf<MorphoBlueMarketState>,
  timestamp: number,
): { interest: bigint; rateAtTarget?: bigint } | undefined {
  if (row.last_update === undefined) return { interest: 0n, rateAtTarget: 0n };
  const elapsed = secondsSince(Number(row.last_update), row, timestamp);
  const borrowed = BigInt(row.total_borrow_assets);
  if (row.rate_at_target === undefined) return elapsed === 0n || borrowed === 0n ? { interest: 0n } : undefined;
  const utilisation = utilisationOf(borrowed, BigInt(row.total_supply_assets));
  const { end, average } = adapt(BigInt(row.rate_at_target), utilisation, elapsed);
  // Blue compounds with three terms of the exponential's series.
  const first = borrowRateAt(utilisation, average) * elapsed;
  const second = (first * first) / (2n * WAD);
  const third = (second * first) / (3n * WAD);
  return { interest: (borrowed * (first + second + third)) / WAD, rateAtTarget: end };
}

/** What a lender's shares are worth, rounded down. */
export function morphoSupplyAssets(market: MorphoMarketProjection, shares: bigint): bigint {
  return (shares * (market.totalSupplyAssets + 1n)) / (market.totalSupplyShares + VIRTUAL_SHARES);
}

/** What a borrower's shares owe, rounded up. */
export function morphoBorrowAssets(market: MorphoMarketProjection, shares: bigint): bigint {
  return divideUp(shares * (market.totalBorrowAssets + 1n), market.totalBorrowShares + VIRTUAL_SHARES);
}
