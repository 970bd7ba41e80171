// How the entities of spot routers and books are read from their getters.
import { activeOrderTable, lastTradeTable } from "../../../gen/tables/orderbook_orders.js";
import {
  makerHookTable,
  passiveBandTable,
  passivePositionTable,
  spotBookReserveTable,
  spotMarketTable,
  spotTokenListingTable,
} from "../../../gen/tables/orderbook_spot.js";
import { allOf, defineReader } from "../../kit/index.js";
import { bookGetters, routerGetters } from "./contracts.js";
import { readMarket } from "./markets.js";
import { readBand, readPosition } from "./passive.js";

export const spotReaders = [
  defineReader(spotMarketTable, function* ({ order_book }) {
    const tokens = yield* allOf({
      base_token: bookGetters.baseToken(order_book),
      quote_token: bookGetters.quoteToken(order_book),
    });
    return { ...(yield* readMarket(order_book, tokens.base_token)), ...tokens };
  }),
  defineReader(spotTokenListingTable, ({ router, token }) =>
    allOf({ whitelisted: routerGetters.whitelistedSpotTokens(router, token) }),
  ),
  // No getter has an order's price or size.
  defineReader(activeOrderTable, ({ order_book, account_id, slot }) =>
    allOf({
      order_id: bookGetters.getOrderId(order_book, account_id, slot),
      min_size_after_block: bookGetters.getOrderMinSizeAfterBlock(order_book, account_id, slot),
    }),
  ),
  defineReader(lastTradeTable, function* ({ order_book }) {
    const { priceX8, timestamp } = yield* bookGetters.lastTradeObservation(order_book);
    return { price_x8: priceX8, observed_at: timestamp };
  }),
  defineReader(spotBookReserveTable, function* ({ order_book, account_id, side, stored_size }) {
    const { baseReserved, quoteReserved } = yield* bookGetters.makerLockedReserves(order_book, account_id);
    // A bid's reserve has no column, but where nothing is locked no bid rests.
    if (side === "bid") return quoteReserved === 0n ? { stored_size: 0n } : {};
    // Whether the getter counts size units or atoms is not published, so either agrees.
    return baseReserved === stored_size ? { stored_size } : { base_reserved: baseReserved };
  }),
  defineReader(passiveBandTable, ({ order_book, low_price }) => readBand(order_book, low_price)),
  defineReader(passivePositionTable, ({ order_book, position_id }) => readPosition(order_book, position_id)),
  defineReader(makerHookTable, ({ order_book, account_id }) =>
    allOf({ hook: bookGetters.getPostFillHook(order_book, account_id) }),
  ),
];
