// PROVISIONAL, and not Kuru's: the answers of our getters, as the folds and readers want them.
import { all, BlockrowsError, defineGetters } from "../../kit/index.js";
import { CROSS, type MarginMode } from "../events.js";
import type { PerpGetters } from "../wire.js";
import { getterAbi } from "./abi.js";

const call = defineGetters(getterAbi);

export function unknownValue(what: string): never {
  throw new BlockrowsError(`the provisional wire does not know ${what}: supply the contract's own wire.`);
}

export function modeOf(code: number): MarginMode | undefined {
  return code > 2 ? unknownValue(`mode ${code}`) : ([undefined, "cross", "isolated"] as const)[code];
}

export const getters: PerpGetters = {
  *engine(engine) {
    const [params, maxOrders] = yield* all([call.getEngineParams(engine), call.maxCrossRestingOrders(engine)]);
    return {
      account_core: params.accountCore,
      quote_asset: params.quoteAsset,
      quote_scale: params.quoteScale,
      max_cross_resting_orders: maxOrders,
    };
  },
  *book(book) {
    const [params, marketState] = yield* all([call.getPerpMarketParams(book), call.marketState(book)]);
    return {
      engine: params.engine,
      market_id: params.marketId,
      price_precision: params.pricePrecision,
      size_precision: params.sizePrecision,
      tick_size: params.tickSize,
      min_quote_notional: params.minQuoteNotional,
      max_quote_notional: params.maxQuoteNotional,
      market_state: marketState,
    };
  },
  *market(engine, marketId) {
    const market = yield* call.getMarket(engine, marketId);
    const hasPrices = market.pricesUpdatedAt !== 0n;
    return {
      status: market.status,
      flags: market.flags,
      initial_margin_pps: market.initialMarginPps,
      maintenance_margin_pps: market.maintenanceMarginPps,
      liquidation_fee_pps: market.liquidationFeePps,
      max_position_lots: market.maxPositionLots,
      max_open_interest_lots: market.maxOpenInterestLots,
      funding_interval: market.fundingInterval,
      max_price_age: market.maxPriceAge,
      mark_price: hasPrices ? BigInt(market.markPrice) : undefined,
      index_price: hasPrices ? BigInt(market.indexPrice) : undefined,
      prices_updated_at: hasPrices ? market.pricesUpdatedAt : undefined,
      funding_accumulator: market.fundingAccumulator,
      funding_updated_at: market.fundingUpdatedAt,
      long_open_interest_lots: market.longOpenInterestLots,
      short_open_interest_lots: market.shortOpenInterestLots,
      last_trade_price: market.lastTradePrice || undefined,
    };
  },
  *mode(engine, accountId, marketId) {
    return modeOf(yield* call.getPositionMode(engine, accountId, marketId));
  },
  *order(...order) {
    const [orderId, minSizeAfterBlock] = yield* all([
      call.getOrderId(...order),
      call.getOrderMinSizeAfterBlock(...order),
    ]);
    return { orderId, minSizeAfterBlock };
  },
  route: call.perpRoute,
  engineAuthorized: call.isPerpEngine,
  margin: call.getMargin,
  makerFeeReserve: call.getMakerFeeReserve,
  locked: call.isLiquidating,
  exposure: call.getOrderExposure,
  crossPosition: call.getCrossPosition,
  isolatedPosition: call.getIsolatedPosition,
  crossOrderCount: call.getCrossRestingOrderCount,
  lastTrade: call.lastTradeObservation,
  keeper: call.isKeeper,
  thresholds: (engine, accountId, namespace) =>
    namespace === CROSS
      ? call.getCrossMarginThresholds(engine, accountId)
      : call.getIsolatedMarginThresholds(engine, accountId, namespace),
  transferRequirement: (engine, accountId, namespace) =>
    namespace === CROSS
      ? call.getCrossTransferRequirement(engine, accountId)
      : call.getIsolatedTransferRequirement(engine, accountId, namespace),
};
