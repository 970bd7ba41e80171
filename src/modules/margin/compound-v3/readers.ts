// How each entity is read from the contracts' getters. Extraction and the fold use the same readings.
import { compoundV3CometAssetStateTable, compoundV3CometStateTable } from "../../../gen/tables/compound-v3.js";
import type { BlockHeader } from "../../../rows/row.js";
import { utilisationOf, WAD } from "../../fixed-point.js";
import { all, allOf, defineCollection, defineReader, type Reading, ZERO_ADDRESS } from "../../kit/index.js";
import { cometGetters, tokenGetters } from "./contracts.js";
import { presentValue } from "./math.js";

/** The block of each Comet's last log. Its row lags whatever has changed silently since. */
export const lastLogBlocks = defineCollection<BlockHeader>("compound_v3.last_log_block");

export const DELISTED = {
  listed: false,
  asset_offset: 0,
  price_feed: ZERO_ADDRESS,
  scale: 0n,
  borrow_collateral_factor: 0n,
  liquidate_collateral_factor: 0n,
  liquidation_factor: 0n,
  supply_cap: 0n,
};

/** These are immutables of the implementation, so only an upgrade changes them. */
export function readParameters(comet: string) {
  return allOf({
    base_token: cometGetters.baseToken(comet),
    base_token_price_feed: cometGetters.baseTokenPriceFeed(comet),
    base_scale: cometGetters.baseScale(comet),
    num_assets: cometGetters.numAssets(comet),
    supply_kink: cometGetters.supplyKink(comet),
    supply_per_second_interest_rate_base: cometGetters.supplyPerSecondInterestRateBase(comet),
    supply_per_second_interest_rate_slope_low: cometGetters.supplyPerSecondInterestRateSlopeLow(comet),
    supply_per_second_interest_rate_slope_high: cometGetters.supplyPerSecondInterestRateSlopeHigh(comet),
    borrow_kink: cometGetters.borrowKink(comet),
    borrow_per_second_interest_rate_base: cometGetters.borrowPerSecondInterestRateBase(comet),
    borrow_per_second_interest_rate_slope_low: cometGetters.borrowPerSecondInterestRateSlopeLow(comet),
    borrow_per_second_interest_rate_slope_high: cometGetters.borrowPerSecondInterestRateSlopeHigh(comet),
    base_borrow_min: cometGetters.baseBorrowMin(comet),
    target_reserves: cometGetters.targetReserves(comet),
    store_front_price_factor: cometGetters.storeFrontPriceFactor(comet),
  });
}

type CometParameters = ReturnType<typeof readParameters> extends Reading<infer T> ? T : never;

export function* readListedAssets(comet: string, count: number) {
  const assets = yield* all(Array.from({ length: count }, (_, i) => cometGetters.getAssetInfo(comet, i)));
  return assets.map((info) => ({
    asset: info.asset,
    listed: true,
    asset_offset: info.offset,
    price_feed: info.priceFeed,
    scale: info.scale,
    borrow_collateral_factor: info.borrowCollateralFactor,
    liquidate_collateral_factor: info.liquidateCollateralFactor,
    liquidation_factor: info.liquidationFactor,
    supply_cap: info.supplyCap,
  }));
}

export function readStorage(comet: string, baseToken: string) {
  return all([cometGetters.totalsBasic(comet), tokenGetters.balanceOf(baseToken, comet)]);
}

/** The columns that any transaction can move. */
export function* readBalances(comet: string, parameters: CometParameters) {
  const [totals, balance] = yield* readStorage(comet, parameters.base_token);
  const supplied = presentValue(totals.totalSupplyBase, totals.baseSupplyIndex);
  const borrowed = presentValue(totals.totalBorrowBase, totals.baseBorrowIndex);
  const utilization = utilisationOf(borrowed, supplied);
  return {
    base_supply_index: totals.baseSupplyIndex,
    base_borrow_index: totals.baseBorrowIndex,
    total_supply_base: totals.totalSupplyBase,
    total_borrow_base: totals.totalBorrowBase,
    last_accrual_time: totals.lastAccrualTime,
    base_balance: balance,
    utilization,
    supply_rate: rateAt(
      utilization,
      parameters.supply_kink,
      parameters.supply_per_second_interest_rate_base,
      parameters.supply_per_second_interest_rate_slope_low,
      parameters.supply_per_second_interest_rate_slope_high,
    ),
    borrow_rate: rateAt(
      utilization,
      parameters.borrow_kink,
      parameters.borrow_per_second_interest_rate_base,
      parameters.borrow_per_second_interest_rate_slope_low,
      parameters.borrow_per_second_interest_rate_slope_high,
    ),
    supply_paused: (totals.pauseFlags & 1) !== 0,
    transfer_paused: (totals.pauseFlags & 2) !== 0,
    withdraw_paused: (totals.pauseFlags & 4) !== 0,
    absorb_paused: (totals.pauseFlags & 8) !== 0,
    buy_paused: (totals.pauseFlags & 16) !== 0,
  };
}

/** The contract rounds each term by itself. */
function rateAt(utilization: bigint, kink: bigint, base: bigint, slopeLow: bigint, slopeHigh: bigint): bigint {
  if (utilization <= kink) return base + (slopeLow * utilization) / WAD;
  return base + (slopeLow * kink) / WAD + (slopeHigh * (utilization - kink)) / WAD;
}

const cometReader = defineReader(
  compoundV3CometStateTable,
  function* ({ comet }) {
    const parameters = yield* readParameters(comet);
    return { ...parameters, ...(yield* readBalances(comet, parameters)) };
  },
  { asOf: ({ comet }, { state }) => state.of(lastLogBlocks).require(comet) },
);

const assetReader = defineReader(compoundV3CometAssetStateTable, function* ({ comet, asset }) {
  const [count, totals] = yield* all([cometGetters.numAssets(comet), cometGetters.totalsCollateral(comet, asset)]);
  const listing = (yield* readListedAssets(comet, count)).find((listed) => listed.asset === asset);
  // The asset is part of the key, for which no getter vouches.
  const { asset: _, ...terms } = listing ?? { asset, ...DELISTED };
  return { ...terms, total_supply_asset: totals.totalSupplyAsset };
});

export const readers = [cometReader, assetReader];
