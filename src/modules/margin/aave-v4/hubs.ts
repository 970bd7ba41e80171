// Balances come from the hubs' events alone: those of a spoke describe its users.
import type { AaveV4SpokeReserveState } from "../../../gen/tables/aave-v4.js";
import { defineCollection, type EventOf, type State } from "../../kit/index.js";
import {
  type Account,
  accountColumns,
  type Curve,
  curveColumns,
  type HubAsset,
  NEW_ACCOUNT,
  NEW_HUB_ASSET,
} from "./columns.js";
import type { HubEvent, rateStrategy } from "./contracts.js";

/** By `hubAssetId`. */
export const hubAssets = defineCollection<HubAsset>("aave_v4.hub_asset");
/** By `hubAssetId` and spoke, or strategy. */
export const accounts = defineCollection<Account>("aave_v4.account");
export const curves = defineCollection<Curve>("aave_v4.curve");

const NO_CURVE = curveColumns(undefined);

export function hubAssetId(hub: string, assetId: bigint | number): string {
  return `${hub}:${assetId}`;
}

export function createHubAsset({ args, log }: Extract<HubEvent, { name: "AddAsset" }>, state: State): void {
  const { assetId, underlying, decimals } = args;
  state.of(hubAssets).set(hubAssetId(log.address, assetId), { ...NEW_HUB_ASSET, underlying, decimals });
}

export function foldCurve({ args, log }: EventOf<typeof rateStrategy>, id: string, state: State): void {
  state.of(curves).set(`${id}:${log.address}`, curveColumns(args));
}

export function foldHubEvent({ name, args }: HubEvent, id: string, now: number, state: State): void {
  const asset = state.of(hubAssets).edit(id);
  const account = (spoke: string) => state.of(accounts).edit(`${id}:${spoke}`, NEW_ACCOUNT);
  switch (name) {
    case "UpdateAsset":
      asset.drawn_index = args.drawnIndex;
      asset.drawn_rate = args.drawnRate;
      asset.hub_realized_fees = args.accruedFees;
      asset.last_update_timestamp = now;
      break;
    case "UpdateAssetConfig":
      asset.liquidity_fee = args.config.liquidityFee;
      asset.ir_strategy = args.config.irStrategy;
      break;
    case "AddSpoke":
      account(args.spoke).spoke_listed = true;
      break;
    case "UpdateSpokeConfig":
      Object.assign(account(args.spoke), accountColumns(args.config));
      break;
    case "Add":
      addShares(asset, account(args.spoke), args.shares);
      asset.hub_liquidity += args.amount;
      break;
    case "Remove":
      addShares(asset, account(args.spoke), -args.shares);
      asset.hub_liquidity -= args.amount;
      break;
    case "Draw":
      addDebt(asset, account(args.spoke), args.drawnShares);
      asset.hub_liquidity -= args.drawnAmount;
      break;
    case "Restore":
      addDebt(asset, account(args.spoke), -args.drawnShares, args.premiumDelta);
      asset.hub_liquidity += args.drawnAmount + args.premiumAmount;
      break;
    case "RefreshPremium":
      addDebt(asset, account(args.spoke), 0n, args.premiumDelta);
      break;
    case "ReportDeficit":
      addDebt(asset, account(args.spoke), -args.drawnShares, args.premiumDelta);
      addDeficit(asset, account(args.spoke), args.deficitAmountRay);
      break;
    case "EliminateDeficit":
      addShares(asset, account(args.callerSpoke), -args.shares);
      addDeficit(asset, account(args.coveredSpoke), -args.deficitAmountRay);
      break;
    case "TransferShares":
      account(args.sender).spoke_added_shares -= args.shares;
      account(args.receiver).spoke_added_shares += args.shares;
      break;
    case "MintFeeShares":
      addShares(asset, account(args.feeReceiver), args.shares);
      break;
    case "Sweep":
    case "Reclaim": {
      const swept = name === "Sweep" ? args.amount : -args.amount;
      asset.hub_swept += swept;
      asset.hub_liquidity -= swept;
    }
  }
}

function addShares(asset: HubAsset, account: Account, shares: bigint): void {
  asset.hub_added_shares += shares;
  account.spoke_added_shares += shares;
}

type PremiumDelta = Extract<HubEvent, { name: "RefreshPremium" }>["args"]["premiumDelta"];

function addDebt(asset: HubAsset, account: Account, drawnShares: bigint, premium?: PremiumDelta): void {
  asset.hub_drawn_shares += drawnShares;
  account.spoke_drawn_shares += drawnShares;
  if (!premium) return;
  asset.hub_premium_shares += premium.sharesDelta;
  account.spoke_premium_shares += premium.sharesDelta;
  asset.hub_premium_offset_ray += premium.offsetRayDelta;
  account.spoke_premium_offset_ray += premium.offsetRayDelta;
}

function addDeficit(asset: HubAsset, account: Account, amountRay: bigint): void {
  asset.hub_deficit_ray += amountRay;
  account.spoke_deficit_ray += amountRay;
}

/** Fills in a reserve's columns that come from its hub. */
export function joinHub(reserve: AaveV4SpokeReserveState, id: string, state: State): void {
  const asset = state.of(hubAssets).require(id);
  const account = state.of(accounts).get(`${id}:${reserve.spoke}`) ?? NEW_ACCOUNT;
  Object.assign(reserve, asset, account, state.of(curves).get(`${id}:${asset.ir_strategy}`) ?? NO_CURVE);
}
