import type { MetaMorphoVaultMarketState, MetaMorphoVaultState, MorphoBlueMarketState } from "../gen/tables/morpho.js";
import { greater, WAD } from "../modules/fixed-point.js";
import type { RowOf } from "../rows/row.js";
import { morphoSupplyAssets, projectMorphoMarket } from "./morpho.js";
import type { ProjectionOptions } from "./time.js";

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
  const last = BigInt(row.last_total_assets);
  const shares = BigInt(row.total_supply);
  const lostAssets = row.lost_assets === undefined ? 0n : greater(BigInt(row.lost_assets), last - held);
  const totalAssets = held + lostAssets;
  const feeAssets = (greater(totalAssets - last, 0n) * BigInt(row.fee)) / WAD;
  if (row.decimals_offset === undefined) {
    return feeAssets ? undefined : { totalAssets, lostAssets, totalSupply: shares };
  }
  const virtualShares = 10n ** BigInt(row.decimals_offset);
  const totalSupply = shares + (feeAssets * (shares + virtualShares)) / (totalAssets - feeAssets + 1n);
  return {
    totalAssets,
    lostAssets,
    totalSupply,
    sharePrice: (WAD * (totalAssets + 1n)) / (totalSupply + virtualShares),
  };
}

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
