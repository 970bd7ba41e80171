// How a reserve is read from the contracts' getters.
import { type AaveV3ReserveState, aaveV3ReserveStateTable } from "../../../gen/tables/aave-v3.js";
import { invariant } from "../../../support/errors.js";
import { all, allOf, defineReader, optional, type Reading, ZERO_ADDRESS } from "../../kit/index.js";
import {
  configuratorGetters,
  oracleGetters,
  poolGetters,
  providerGetters,
  since,
  strategyGetters,
  tokenGetters,
} from "./contracts.js";
import { emodeColumns, readCategory } from "./emode.js";
import { type Market, marketsOf, reserveId } from "./markets.js";
import { factsIn, Notes, readIdentity } from "./notes.js";
import { V3_1, V3_2, V3_3, V3_4 } from "./revisions.js";

/** All that the pool and its tokens know. The price source is the oracle's. */
type PoolColumns = Omit<AaveV3ReserveState, "price_source">;

export const NO_CURVE = {
  optimal_usage_ratio: undefined,
  base_variable_borrow_rate: undefined,
  variable_rate_slope1: undefined,
  variable_rate_slope2: undefined,
};

export type Curve = Pick<AaveV3ReserveState, keyof typeof NO_CURVE>;

/** From 3.1 one strategy holds every reserve's curve. Before, each curve is a contract. */
export function* readCurve(strategy: string, asset: string, revision: number): Reading<Curve> {
  const shared = revision >= V3_1 ? yield* optional(strategyGetters.getInterestRateData(strategy, asset)) : undefined;
  if (shared) return shared;
  const own = allOf({
    optimal_usage_ratio: strategyGetters.OPTIMAL_USAGE_RATIO(strategy),
    base_variable_borrow_rate: strategyGetters.getBaseVariableBorrowRate(strategy),
    variable_rate_slope1: strategyGetters.getVariableRateSlope1(strategy),
    variable_rate_slope2: strategyGetters.getVariableRateSlope2(strategy),
  });
  return (yield* optional(own)) ?? NO_CURVE;
}

/** The pool asks an oracle only for prices, so a replacement need not name its feeds. */
export function readPriceSource(oracle: string, asset: string): Reading<string | undefined> {
  return optional(oracleGetters.getSourceOfAsset(oracle, asset));
}

function bitsOf(word: bigint, first: number, count = 1): number {
  return Number(BigInt.asUintN(count, word >> BigInt(first)));
}

function configurationColumns(word: bigint) {
  const flag = (bit: number) => bitsOf(word, bit) === 1;
  return {
    ltv: bitsOf(word, 0, 16),
    liquidation_threshold: bitsOf(word, 16, 16),
    liquidation_bonus: bitsOf(word, 32, 16),
    decimals: bitsOf(word, 48, 8),
    is_active: flag(56),
    is_frozen: flag(57),
    borrowing_enabled: flag(58),
    is_paused: flag(60),
    borrowable_in_isolation: flag(61),
    siloed_borrowing: flag(62),
    flash_loan_enabled: flag(63),
    reserve_factor: bitsOf(word, 64, 16),
    borrow_cap: bitsOf(word, 80, 36),
    supply_cap: bitsOf(word, 116, 36),
    liquidation_protocol_fee: bitsOf(word, 152, 16),
    debt_ceiling: bitsOf(word, 212, 40),
  };
}

function* readStorage({ pool, configurator }: Market, revision: number, asset: string) {
  const [data, virtualBalance, gracePeriod, pendingLtv, deficit] = yield* all([
    poolGetters.getReserveData(pool.address, asset),
    since(V3_1, revision, poolGetters.getVirtualUnderlyingBalance(pool.address, asset)),
    since(V3_1, revision, poolGetters.getLiquidationGracePeriod(pool.address, asset)),
    since(V3_1, revision, configuratorGetters.getPendingLtv(configurator.address, asset)),
    since(V3_3, revision, poolGetters.getReserveDeficit(pool.address, asset)),
  ]);
  const [supply, debt, curve] = yield* all([
    tokenGetters.scaledTotalSupply(data.aToken),
    tokenGetters.scaledTotalSupply(data.variableDebtToken),
    readCurve(data.strategy, asset, revision),
  ]);
  const tracksBalance = revision >= V3_4 || bitsOf(data.configuration, 252) === 1;
  const columns = {
    asset,
    a_token: data.aToken,
    variable_debt_token: data.variableDebtToken,
    reserve_id: data.id,
    is_dropped: false,
    ...configurationColumns(data.configuration),
    pending_ltv: pendingLtv ?? 0n,
    liquidation_grace_period_until: gracePeriod ?? 0,
    isolation_mode_total_debt: data.isolationModeTotalDebt,
    interest_rate_strategy: data.strategy,
    ...curve,
    liquidity_rate: data.liquidityRate,
    variable_borrow_rate: data.variableBorrowRate,
    liquidity_index: data.liquidityIndex,
    variable_borrow_index: data.variableBorrowIndex,
    last_update_timestamp: data.lastUpdateTimestamp,
    scaled_total_supply: supply,
    scaled_total_variable_debt: debt,
    accrued_to_treasury: data.accruedToTreasury,
    virtual_underlying_balance: tracksBalance ? virtualBalance : undefined,
    deficit: deficit ?? 0n,
  };
  // The upgrade to 3.2 leaves these bits behind, meaning nothing.
  return { columns, soleCategory: revision < V3_2 ? bitsOf(data.configuration, 168, 8) : undefined };
}

/** Reads listed reserves, and the e-mode categories that they may be in. */
export function* readReserves(
  market: Market,
  revision: number,
  assets: readonly string[],
  categoryIds: readonly number[],
) {
  const [stored, categories] = yield* all([
    all(assets.map((asset) => readStorage(market, revision, asset))),
    all(categoryIds.map((id) => readCategory(market.pool.address, id, revision))),
  ]);
  const reserves = stored.map(
    ({ columns, soleCategory }): PoolColumns => ({
      ...columns,
      ...emodeColumns(categories, columns.reserve_id, soleCategory),
    }),
  );
  return { reserves, categories };
}

export function droppedReserve(asset: string, revision: number): PoolColumns {
  return {
    asset,
    a_token: ZERO_ADDRESS,
    variable_debt_token: ZERO_ADDRESS,
    reserve_id: 0,
    is_dropped: true,
    ...configurationColumns(0n),
    pending_ltv: 0n,
    liquidation_grace_period_until: 0,
    isolation_mode_total_debt: 0n,
    ...emodeColumns([], 0, undefined),
    interest_rate_strategy: ZERO_ADDRESS,
    optimal_usage_ratio: 0n,
    base_variable_borrow_rate: 0n,
    variable_rate_slope1: 0n,
    variable_rate_slope2: 0n,
    liquidity_rate: 0n,
    variable_borrow_rate: 0n,
    liquidity_index: 0n,
    variable_borrow_index: 0n,
    last_update_timestamp: 0,
    scaled_total_supply: 0n,
    scaled_total_variable_debt: 0n,
    accrued_to_treasury: 0n,
    virtual_underlying_balance: revision >= V3_1 ? 0n : undefined,
    deficit: 0n,
  };
}

export const reserveReader = defineReader(aaveV3ReserveStateTable, function* (_, { id, contracts, state }) {
  const asset = id.slice(-ZERO_ADDRESS.length);
  const market = marketsOf(contracts).find((candidate) => reserveId(candidate, asset) === id);
  invariant(market, `No market of the manifest has the reserve ${id}.`);
  const [{ revision, provider }, listed] = yield* all([
    readIdentity(market),
    poolGetters.getReservesList(market.pool.address),
  ]);
  if (!listed.includes(asset)) {
    // Its row stays as it was at the drop, and the getters no longer say which version or feed that had.
    const { virtual_underlying_balance, ...columns } = droppedReserve(asset, revision);
    return columns;
  }
  const categories = new Notes(market, factsIn(state)).categories();
  const [{ reserves }, oracle] = yield* all([
    readReserves(market, revision, [asset], categories),
    providerGetters.getPriceOracle(provider),
  ]);
  return { ...reserves[0], price_source: yield* readPriceSource(oracle, asset) };
});
