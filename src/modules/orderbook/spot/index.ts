// Spot routers, which own discovery, and their books, which own orders.
import {
  makerHookTable,
  passiveBandTable,
  passivePositionTable,
  spotBookReserveTable,
  spotMarketTable,
  spotTokenListingTable,
} from "../../../gen/tables/orderbook_spot.js";
import { type Block, type State, ZERO_ADDRESS } from "../../kit/index.js";
import type { Orders } from "../orders/index.js";
import type { BookEvent, RouterEvent } from "./contracts.js";
import { bookTerms, updateMarket } from "./markets.js";
import { foldPassiveEvent } from "./passive.js";
import { foldBookUpdates, foldTrades } from "./trading.js";

export const spotTables = [
  spotMarketTable,
  spotTokenListingTable,
  spotBookReserveTable,
  passiveBandTable,
  passivePositionTable,
  makerHookTable,
];

/** A router's logs of a book's state, owner and code only mirror the book's own. */
export function foldRouterEvent({ name, args, log }: RouterEvent, state: State): void {
  if (name !== "SpotTokenWhitelisted") return;
  const listing = { router: log.address, token: args.token, whitelisted: args.status };
  state.of(spotTokenListingTable).set(`${log.address}:${args.token}`, listing);
}

export function foldBookEvent(event: BookEvent, block: Block<unknown>, orders: Orders, state: State): void {
  const order_book = event.log.address;
  switch (event.name) {
    case "BookUpdatesPacked":
      foldBookUpdates(event, block, orders);
      break;
    case "TradesPacked":
      foldTrades(event, block, orders, state.of(bookTerms).require(order_book));
      break;
    case "MarketStateUpdated":
      updateMarket(state, order_book, { market_state: event.args.newState });
      break;
    case "Upgraded":
      updateMarket(state, order_book, { implementation: event.args.implementation });
      break;
    case "PostFillHookUpdated": {
      const { userId: account_id, hook } = event.args;
      if (hook === ZERO_ADDRESS) state.of(makerHookTable).delete(`${order_book}:${account_id}`);
      else state.of(makerHookTable).set(`${order_book}:${account_id}`, { order_book, account_id, hook });
      break;
    }
    default:
      foldPassiveEvent(event, state);
  }
}
