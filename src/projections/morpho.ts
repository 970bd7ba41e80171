import type { MetaMorphoVaultMarketState, MetaMorphoVaultState, MorphoBlueMarketState } from "../gen/tables/morpho.js";
import type { RowOf } from "../rows/row.js";
import { adapt, borrowRateAt } from "./adaptive-curve.js";
import { type ProjectionOptions, secondsSince } from "./time.js";

const WAD = 10n ** 18n;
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

const utilisationOf = (borrowed: bigint, supplied: bigint) => (supplied === 0n ? 0n : (borrowed * WAD) / supplied);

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
  const [shares, fee] = [BigInt(row.total_supply_shares), BigInt(row.fee)];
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
  const allShares = market.totalBorrowShares + VIRTUAL_SHARES;
  return (shares * (market.totalBorrowAssets + 1n) + allShares - 1n) / allShares;
}

export interface MetaMorphoVaultOptions extends ProjectionOptions {
  /** The latest row of the vault's chain with this ordering key. */
  rowOf(orderingKey: string): object | undefined;
}

export interface MetaMorphoVaultProjection {
  /** In the asset's atoms. On version 1.1 it includes `lostAssets`, as the vault's `totalAssets()` does. */
  readonly totalAssets: bigint;
  /** What the vault has lost without lowering its share price. Always 0 on version 1.0. */
  readonly lostAssets: bigint;
  /** The vault's shares, with those that its fee is about to mint. */
  readonly totalSupply: bigint;
  /** What 1e18 shares are worth, in the asset's atoms. Absent where the row has no `decimals_offset`. */
  readonly sharePrice?: bigint;
}

/**
 * A vault as an accrual at `timestamp` would leave it, from its own row and those of its markets and positions.
 * Gives `undefined` where one of those rows is missing, or a market in which it has shares cannot be projected.
 *
 * @example
 * const vault = projectMetaMorphoVault(row, { timestamp, rowOf: (key) => latest.get(key) });
 */
export function projectMetaMorphoVault(
  row: RowOf<MetaMorphoVaultState>,
  options: MetaMorphoVaultOptions,
): MetaMorphoVaultProjection | undefined {
  const held = assetsInMarkets(row, options);
  if (held === undefined) return undefined;
  const [last, shares] = [BigInt(row.last_total_assets), BigInt(row.total_supply)];
  const lostAssets = row.lost_assets === undefined ? 0n : greater(BigInt(row.lost_assets), last - held);
  const totalAssets = held + lostAssets;
  const feeAssets = (greater(totalAssets - last, 0n) * BigInt(row.fee)) / WAD;
  if (row.decimals_offset === undefined)
    return feeAssets ? undefined : { totalAssets, lostAssets, totalSupply: shares };
  const virtualShares = 10n ** BigInt(row.decimals_offset);
  const totalSupply = shares + (feeAssets * (shares + virtualShares)) / (totalAssets - feeAssets + 1n);
  return {
    totalAssets,
    lostAssets,
    totalSupply,
    sharePrice: (WAD * (totalAssets + 1n)) / (totalSupply + virtualShares),
  };
}

const greater = (a: bigint, b: bigint) => (a > b ? a : b);

/** Only the withdraw queue counts: shares in a market that was removed by force are written off. */
function assetsInMarkets(row: RowOf<MetaMorphoVaultState>, options: MetaMorphoVaultOptions): bigint | undefined {
  let total = 0n;
  for (const id of row.withdraw_queue) {
    const position = options.rowOf(`${row.ordering_key}:${id}`) as RowOf<MetaMorphoVaultMarketState> | undefined;
    if (position?.supply_shares === "0") continue;
    const marketRow = options.rowOf(`morpho_blue:${id}`) as RowOf<MorphoBlueMarketState> | undefined;
    const market = marketRow && projectMorphoMarket(marketRow, options);
    if (!position || !market) return undefined;
    total += morphoSupplyAssets(market, BigInt(position.supply_shares));
  }
  return total;
}
