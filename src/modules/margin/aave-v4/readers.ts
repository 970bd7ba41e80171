// How a reserve is read from the contracts' getters.
import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import { all, allOf, type Deployment, defineReader, optional, type Reading } from "../../kit/index.js";
import {
  type Account,
  accountColumns,
  type Curve,
  curveColumns,
  dynamicColumns,
  type HubAsset,
  liquidationColumns,
  reserveColumns,
} from "./columns.js";
import { getters, hub, isListed } from "./contracts.js";

export function readImmutables(spoke: string) {
  return allOf({ oracle: getters.ORACLE(spoke), max_user_reserves_limit: getters.MAX_USER_RESERVES_LIMIT(spoke) });
}

export function* readHubAsset(hub: string, assetId: bigint): Reading<{ asset: HubAsset; curve: Curve }> {
  const asset = yield* getters.getAsset(hub, assetId);
  const columns = {
    underlying: asset.underlying,
    decimals: asset.decimals,
    hub_liquidity: asset.liquidity,
    hub_swept: asset.swept,
    hub_added_shares: asset.addedShares,
    hub_drawn_shares: asset.drawnShares,
    hub_premium_shares: asset.premiumShares,
    hub_premium_offset_ray: asset.premiumOffsetRay,
    hub_deficit_ray: asset.deficitRay,
    hub_realized_fees: asset.realizedFees,
    drawn_index: asset.drawnIndex,
    drawn_rate: asset.drawnRate,
    last_update_timestamp: asset.lastUpdateTimestamp,
    liquidity_fee: asset.liquidityFee,
    ir_strategy: asset.irStrategy,
  };
  return {
    asset: columns,
    curve: curveColumns(yield* optional(getters.getInterestRateData(asset.irStrategy, assetId))),
  };
}

export function* readAccount(hub: string, assetId: bigint, spoke: string): Reading<Account> {
  const [account, listed] = yield* all([
    getters.getSpoke(hub, assetId, spoke),
    getters.isSpokeListed(hub, assetId, spoke),
  ]);
  return {
    spoke_listed: listed,
    ...accountColumns(account),
    spoke_added_shares: account.addedShares,
    spoke_drawn_shares: account.drawnShares,
    spoke_premium_shares: account.premiumShares,
    spoke_premium_offset_ray: account.premiumOffsetRay,
    spoke_deficit_ray: account.deficitRay,
  };
}

function* readHubColumns(hub: string, assetId: bigint, spoke: string): Reading<HubAsset & Account & Curve> {
  const [{ asset, curve }, account] = yield* all([readHubAsset(hub, assetId), readAccount(hub, assetId, spoke)]);
  return { ...asset, ...account, ...curve };
}

export function* readReserve(context: Deployment, spoke: string, reserve_id: bigint) {
  const [reserve, liquidation, immutables] = yield* all([
    getters.getReserve(spoke, reserve_id),
    getters.getLiquidationConfig(spoke),
    readImmutables(spoke),
  ]);
  const onListedHub = isListed(context, hub, reserve.hub);
  const [dynamic, priceSource, [hubColumns]] = yield* all([
    getters.getDynamicReserveConfig(spoke, reserve_id, reserve.dynamicConfigKey),
    getters.getReserveSource(immutables.oracle, reserve_id),
    all(onListedHub ? [readHubColumns(reserve.hub, BigInt(reserve.assetId), spoke)] : []),
  ]);
  return {
    hub: reserve.hub,
    asset_id: reserve.assetId,
    price_source: priceSource,
    ...reserveColumns({
      collateralRisk: reserve.collateralRisk,
      paused: (reserve.flags & 1) !== 0,
      frozen: (reserve.flags & 2) !== 0,
      borrowable: (reserve.flags & 4) !== 0,
      receiveSharesEnabled: (reserve.flags & 8) !== 0,
    }),
    ...dynamicColumns(reserve.dynamicConfigKey, dynamic),
    ...liquidationColumns(liquidation),
    ...immutables,
    ...hubColumns,
  };
}

export const readers = [
  defineReader(aaveV4SpokeReserveStateTable, ({ spoke, reserve_id }, context) =>
    readReserve(context, spoke, reserve_id),
  ),
];
