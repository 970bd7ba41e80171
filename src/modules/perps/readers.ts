// How the perp entities are read from the wire's getters.
import { triggerKeeperTable } from "../../gen/tables/orderbook_access.js";
import {
  type ActiveOrder,
  activeOrderTable,
  type LastTrade,
  lastTradeTable,
} from "../../gen/tables/orderbook_orders.js";
import {
  perpBookTable,
  perpEngineTable,
  perpMarketTable,
  perpRouteTable,
} from "../../gen/tables/orderbook_perp_markets.js";
import {
  perpCrossOrderCountTable,
  perpCrossSlotTable,
  perpIsolatedPositionTable,
  perpLiquidationLockTable,
  perpMakerFeeReserveTable,
  perpMarginTable,
  perpOrderExposureTable,
  perpPositionModeTable,
} from "../../gen/tables/orderbook_perp_positions.js";
import { allOf, defineReader, type ReadonlyState } from "../kit/index.js";
import { readBook, routesTo } from "./news.js";
import { exposureColumns, positionColumns } from "./positions.js";
import type { PerpWire, PositionReading } from "./wire.js";

function columnsOf(position: PositionReading) {
  return { ...positionColumns(position), ...exposureColumns(position), liquidating: position.liquidating };
}

export function readersOf(wire: PerpWire) {
  return [...marketReaders(wire), ...accountReaders(wire), ...bookReaders(wire)];
}

function marketReaders(wire: PerpWire) {
  const { getters } = wire;
  return [
    defineReader(perpEngineTable, function* ({ engine }) {
      const terms = yield* getters.engine(engine);
      return { ...terms, authorized: yield* getters.engineAuthorized(terms.account_core, engine) };
    }),
    defineReader(perpRouteTable, function* ({ account_core, market_id }) {
      const { engine, orderBook, enabled } = yield* getters.route(account_core, market_id);
      return { engine, order_book: orderBook, enabled };
    }),
    defineReader(perpBookTable, function* ({ order_book }) {
      const book = yield* readBook(wire, order_book);
      const route = yield* getters.route(book.account_core, book.market_id);
      return { ...book, authorized: routesTo(route, order_book, book.engine) };
    }),
    defineReader(perpMarketTable, ({ engine, market_id }) => getters.market(engine, market_id)),
    defineReader(triggerKeeperTable, ({ keeper_authority, keeper }) =>
      allOf({ enabled: getters.keeper(keeper_authority, keeper) }),
    ),
  ];
}

function accountReaders({ getters }: PerpWire) {
  return [
    defineReader(perpMarginTable, ({ engine, account_id, margin_market_id }) =>
      allOf({ margin: getters.margin(engine, account_id, margin_market_id) }),
    ),
    defineReader(perpMakerFeeReserveTable, ({ engine, account_id, margin_market_id }) =>
      allOf({ reserve: getters.makerFeeReserve(engine, account_id, margin_market_id) }),
    ),
    // The row says that its namespace is locked, so the getter confirms that column. None has the time.
    defineReader(perpLiquidationLockTable, function* ({ engine, account_id, margin_market_id }) {
      const isLocked = yield* getters.locked(engine, account_id, margin_market_id);
      return { margin_market_id: isLocked ? margin_market_id : undefined };
    }),
    defineReader(perpPositionModeTable, ({ engine, account_id, market_id }) =>
      allOf({ mode: getters.mode(engine, account_id, market_id) }),
    ),
    defineReader(perpOrderExposureTable, function* ({ engine, account_id, market_id }) {
      return exposureColumns(yield* getters.exposure(engine, account_id, market_id));
    }),
    defineReader(perpCrossSlotTable, function* ({ engine, account_id, slot_index }) {
      const position = yield* getters.crossPosition(engine, account_id, slot_index);
      return { market_id: position.marketId, ...columnsOf(position) };
    }),
    defineReader(perpIsolatedPositionTable, function* ({ engine, account_id, market_id }) {
      return columnsOf(yield* getters.isolatedPosition(engine, account_id, market_id));
    }),
    defineReader(perpCrossOrderCountTable, ({ engine, account_id }) =>
      allOf({ order_count: getters.crossOrderCount(engine, account_id) }),
    ),
  ];
}

/** Spot books share these tables, and have readers of their own. */
function bookReaders({ getters }: PerpWire) {
  const claims = ({ order_book }: { order_book: string }, state: ReadonlyState) =>
    state.of(perpBookTable).get(order_book) !== undefined;
  function* readOrder({ order_book, account_id, slot }: ActiveOrder) {
    const { orderId, minSizeAfterBlock } = yield* getters.order(order_book, account_id, slot);
    return { order_id: orderId, min_size_after_block: minSizeAfterBlock };
  }
  function* readLastTrade({ order_book }: LastTrade) {
    const { priceX8, timestamp } = yield* getters.lastTrade(order_book);
    return { price_x8: priceX8, observed_at: timestamp };
  }
  return [
    defineReader(activeOrderTable, readOrder, { claims }),
    defineReader(lastTradeTable, readLastTrade, { claims }),
  ];
}
