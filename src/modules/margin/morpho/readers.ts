// How each entity is read from the contracts' getters.
import {
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import { all, allOf, type Deployment, defineReader, optional, type Reading, ZERO_ADDRESS } from "../../kit/index.js";
import { blue, blueGetters, rateModelGetters, vaultGetters } from "./contracts.js";

export function blueAddress({ contracts }: Deployment): string {
  return contracts.find(({ protocol }) => protocol === blue.name)?.address ?? ZERO_ADDRESS;
}

export function readDecimalsOffset(vault: string): Reading<number | undefined> {
  return optional(vaultGetters.DECIMALS_OFFSET(vault));
}

export function* readMarket(morpho: string, market_id: string) {
  const [params, totals] = yield* all([
    blueGetters.idToMarketParams(morpho, market_id),
    blueGetters.market(morpho, market_id),
  ]);
  const accrues = params.irm !== ZERO_ADDRESS;
  return {
    loan_token: params.loanToken,
    collateral_token: params.collateralToken,
    oracle: params.oracle,
    irm: params.irm,
    lltv: params.lltv,
    total_supply_assets: totals.totalSupplyAssets,
    total_supply_shares: totals.totalSupplyShares,
    total_borrow_assets: totals.totalBorrowAssets,
    total_borrow_shares: totals.totalBorrowShares,
    last_update: accrues ? totals.lastUpdate : undefined,
    fee: totals.fee,
    rate_at_target: accrues ? yield* optional(rateModelGetters.rateAtTarget(params.irm, market_id)) : undefined,
  };
}

function* readQueue(vault: string, queue: "supplyQueue" | "withdrawQueue"): Reading<string[]> {
  const length = Number(yield* vaultGetters[`${queue}Length`](vault));
  return yield* all(Array.from({ length }, (_, i) => vaultGetters[queue](vault, BigInt(i))));
}

export function* readVault(vault: string) {
  const { pendingTimelock, pendingGuardian, ...columns } = yield* allOf({
    asset: vaultGetters.asset(vault),
    name: vaultGetters.name(vault),
    symbol: vaultGetters.symbol(vault),
    decimals_offset: readDecimalsOffset(vault),
    owner: vaultGetters.owner(vault),
    pending_owner: vaultGetters.pendingOwner(vault),
    curator: vaultGetters.curator(vault),
    guardian: vaultGetters.guardian(vault),
    fee: vaultGetters.fee(vault),
    fee_recipient: vaultGetters.feeRecipient(vault),
    skim_recipient: vaultGetters.skimRecipient(vault),
    timelock: vaultGetters.timelock(vault),
    pendingTimelock: vaultGetters.pendingTimelock(vault),
    pendingGuardian: vaultGetters.pendingGuardian(vault),
    supply_queue: readQueue(vault, "supplyQueue"),
    withdraw_queue: readQueue(vault, "withdrawQueue"),
    total_supply: vaultGetters.totalSupply(vault),
    last_total_assets: vaultGetters.lastTotalAssets(vault),
    lost_assets: optional(vaultGetters.lostAssets(vault)),
  });
  return {
    ...columns,
    pending_timelock: pendingTimelock.value,
    pending_timelock_valid_at: pendingTimelock.validAt,
    pending_guardian: pendingGuardian.value,
    pending_guardian_valid_at: pendingGuardian.validAt,
  };
}

export function* readPosition(morpho: string, vault: string, market_id: string) {
  const [config, pending, position] = yield* all([
    vaultGetters.config(vault, market_id),
    vaultGetters.pendingCap(vault, market_id),
    blueGetters.position(morpho, market_id, vault),
  ]);
  return {
    cap: config.cap,
    enabled: config.enabled,
    removable_at: config.removableAt,
    pending_cap: pending.value,
    pending_cap_valid_at: pending.validAt,
    supply_shares: position.supplyShares,
  };
}

export const readers = [
  defineReader(morphoBlueMarketStateTable, ({ market_id }, context) => readMarket(blueAddress(context), market_id)),
  defineReader(metaMorphoVaultStateTable, ({ vault }) => readVault(vault)),
  defineReader(metaMorphoVaultMarketStateTable, ({ vault, market_id }, context) =>
    readPosition(blueAddress(context), vault, market_id),
  ),
];
