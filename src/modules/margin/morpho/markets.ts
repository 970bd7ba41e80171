import { type MorphoBlueMarketState, morphoBlueMarketStateTable } from "../../../gen/tables/morpho.js";
import { type EventOf, type State, ZERO_ADDRESS } from "../../kit/index.js";
import type { BlueEvent, rateModel } from "./contracts.js";

export function foldMarketEvent(event: BlueEvent, now: bigint, state: State): void {
  if (event.name === "CreateMarket") {
    state.of(morphoBlueMarketStateTable).set(event.args.id, newMarket(event.args, now));
  } else if (event.name !== "SetFeeRecipient") {
    const market = state.of(morphoBlueMarketStateTable).edit(event.args.id);
    foldAction(event, market);
    // Every action but this one accrues. A second accrual at one timestamp emits nothing, and changes nothing.
    if (event.name !== "SupplyCollateral" && market.last_update !== undefined) market.last_update = now;
  }
}

export function foldRateUpdate({ args, log }: EventOf<typeof rateModel>, state: State): void {
  const markets = state.of(morphoBlueMarketStateTable);
  if (markets.get(args.id)?.irm === log.address) markets.edit(args.id).rate_at_target = args.rateAtTarget;
}

function newMarket({ id, marketParams }: Extract<BlueEvent, { name: "CreateMarket" }>["args"], now: bigint) {
  return {
    market_id: id,
    loan_token: marketParams.loanToken,
    collateral_token: marketParams.collateralToken,
    oracle: marketParams.oracle,
    irm: marketParams.irm,
    lltv: marketParams.lltv,
    total_supply_assets: 0n,
    total_supply_shares: 0n,
    total_borrow_assets: 0n,
    total_borrow_shares: 0n,
    // Without a rate model it advances with no log, so it cannot be known.
    last_update: marketParams.irm === ZERO_ADDRESS ? undefined : now,
    fee: 0n,
    total_collateral: 0n,
    rate_at_target: undefined,
  };
}

type Action = Exclude<BlueEvent, { name: "CreateMarket" | "SetFeeRecipient" }>;

function foldAction({ name, args }: Action, market: MorphoBlueMarketState): void {
  switch (name) {
    case "AccrueInterest":
      market.total_supply_assets += args.interest;
      market.total_borrow_assets += args.interest;
      market.total_supply_shares += args.feeShares;
      break;
    case "Supply":
      market.total_supply_assets += args.assets;
      market.total_supply_shares += args.shares;
      break;
    case "Withdraw":
      market.total_supply_assets -= args.assets;
      market.total_supply_shares -= args.shares;
      break;
    case "Borrow":
      market.total_borrow_assets += args.assets;
      market.total_borrow_shares += args.shares;
      break;
    case "Repay":
      repay(market, args.assets, args.shares);
      break;
    case "SupplyCollateral":
      addCollateral(market, args.assets);
      break;
    case "WithdrawCollateral":
      addCollateral(market, -args.assets);
      break;
    case "Liquidate":
      repay(market, args.repaidAssets, args.repaidShares);
      market.total_borrow_assets -= args.badDebtAssets;
      market.total_borrow_shares -= args.badDebtShares;
      market.total_supply_assets -= args.badDebtAssets;
      addCollateral(market, -args.seizedAssets);
      break;
    case "SetFee":
      market.fee = args.newFee;
  }
}

/** No getter has the total, so after a baseline it is unknown, and stays so. */
function addCollateral(market: MorphoBlueMarketState, assets: bigint): void {
  if (market.total_collateral !== undefined) market.total_collateral += assets;
}

/** Shares round up, so a repayment can exceed the debt by one unit. */
function repay(market: MorphoBlueMarketState, assets: bigint, shares: bigint): void {
  market.total_borrow_assets = assets < market.total_borrow_assets ? market.total_borrow_assets - assets : 0n;
  market.total_borrow_shares -= shares;
}
