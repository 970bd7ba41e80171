// From a spot book's packed logs to orders, trades and reserves.
import { spotBookReserveTable } from "../../../gen/tables/orderbook_spot.js";
import type { Block, State } from "../../kit/index.js";
import { idsOf } from "../orders/ids.js";
import { Orders } from "../orders/index.js";
import { Totals } from "../orders/totals.js";
import { revisionAt } from "../revision.js";
import type { BookEvent } from "./contracts.js";
import { type BookTerms, bookTerms } from "./markets.js";
import { quoteNotional } from "./math.js";
import { readBookRecords, readTradeRecords } from "./packed.js";

const NO_SLOT = 255;

/** Orders that also keep each account's reserve on each book. */
export function spotOrders({ timestamp }: Block<unknown>, state: State): Orders {
  const terms = state.of(bookTerms);
  const reserves = new Totals(state.of(spotBookReserveTable), {
    groupOf: (order) => order.account_id,
    emptyTotal({ order_book, account_id, side }) {
      const token = terms.require(order_book)[side === "ask" ? "baseToken" : "quoteToken"];
      const empty = { order_book, account_id, token, side, stored_size: 0n, order_count: 0, base_reserved: undefined };
      return [`${order_book}:${account_id}:${token}`, empty];
    },
  });
  return new Orders(state, timestamp, (order, size, count) => {
    const reserve = reserves.add(order, size, count);
    const multiplier = order.side === "ask" && terms.require(order.order_book).multiplier;
    if (multiplier) reserve.base_reserved = reserve.stored_size * multiplier;
  });
}

export function foldBookUpdates(
  { args, log, root }: Extract<BookEvent, { name: "BookUpdatesPacked" }>,
  block: Block<unknown>,
  orders: Orders,
): void {
  const order_book = idsOf(log.address).address;
  const placed_at = BigInt(block.timestamp);
  readBookRecords(args.packedUpdates, revisionAt(root, block.number)).forEach((record, record_index) => {
    const { makerId: account_id, slot, orderId: order_id } = record;
    if (record.kind === "deletion") {
      orders.cancel({ order_book, account_id, slot, order_id }, record.outcome || undefined);
    } else if (record.kind === "live") {
      orders.place({
        order_book,
        account_id,
        slot,
        order_id,
        side: record.side,
        price: record.price,
        stored_size: record.size,
        min_size_after_block: record.minSizeAfterBlock,
        maker_fee_pps: record.makerFeePps,
        client_order_id: args.clientOrderId,
        placed_at,
        transaction_hash: log.transactionHash,
        log_index: log.logIndex,
        record_index,
      });
    }
  });
}

export function foldTrades(
  { args, log, root }: Extract<BookEvent, { name: "TradesPacked" }>,
  block: Block<unknown>,
  orders: Orders,
  terms: BookTerms,
): void {
  const order_book = idsOf(log.address).address;
  const records = readTradeRecords(args.packedTrades, revisionAt(root, block.number));
  records.forEach((record, record_index) => {
    const { price, size, outcome } = record;
    orders.fill({
      order_book,
      trade_id: record.tradeId,
      price,
      size,
      base_amount: terms.multiplier && size * terms.multiplier,
      quote_notional: quoteNotional(price, size, terms),
      taker_account_id: args.accountId,
      executor: args.executor,
      client_order_id: args.clientOrderId,
      taker_fee_pps: args.effectiveTakerFeePps,
      builder: args.builder,
      builder_fee_pps: args.builderFeePps,
      maker_account_id: record.makerId,
      maker_slot: record.slot,
      maker_order_id: record.orderId,
      maker_side: record.side,
      maker_fee_pps: record.makerFeePps,
      updated_size: record.updatedSize,
      passive: record.passive,
      match_end: record.matchEnd,
      outcome: outcome || undefined,
      operation_index: outcome ? record.operationIndex : undefined,
      replacement_slot: outcome && record.replacementSlot !== NO_SLOT ? record.replacementSlot : undefined,
      transaction_hash: log.transactionHash,
      log_index: log.logIndex,
      record_index,
    });
  });
  const last = records.at(-1);
  if (last) orders.observe(order_book, last.price, terms.pricePrecision);
}
