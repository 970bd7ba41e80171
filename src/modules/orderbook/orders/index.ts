// Orders, trades and depth, for any book. Its wire turns logs into the typed inputs here.
import {
  type ActiveOrder,
  activeOrderTable,
  type L2Level,
  l2LevelTable,
  lastTradeTable,
  type OrderHistory,
  orderHistoryTable,
  type Trade,
  tradeTable,
} from "../../../gen/tables/orderbook_orders.js";
import { BlockrowsError, type State, type Store } from "../../kit/index.js";
import { idsOf, type SlotIds } from "./ids.js";
import { Totals } from "./totals.js";

export const orderTables = [activeOrderTable, orderHistoryTable, tradeTable, lastTradeTable, l2LevelTable];

/** Slot 62 marks the passive queue and 63 the free list. */
const LAST_SLOT = 61;

/** Names one order. */
export type OrderRef = Pick<ActiveOrder, "order_book" | "account_id" | "slot" | "order_id">;

/** Told of each change to what rests: `count` is 1 for a new order, -1 for one that ends, and otherwise 0. */
export type RestingListener = (order: Readonly<ActiveOrder>, size: bigint, count: number) => void;

/** Applies one block's records, which must come in the chain's order. */
export class Orders {
  readonly #state: State;
  readonly #active: Store<ActiveOrder>;
  readonly #history: Store<OrderHistory>;
  readonly #now: bigint;
  readonly #onResting: RestingListener;
  readonly #levels: Totals<L2Level>;

  constructor(state: State, timestamp: number, onResting: RestingListener) {
    this.#state = state;
    this.#active = state.of(activeOrderTable);
    this.#history = state.of(orderHistoryTable);
    this.#now = BigInt(timestamp);
    this.#onResting = onResting;
    this.#levels = new Totals(state.of(l2LevelTable), {
      groupOf: (order) => order.price,
      emptyTotal: ({ order_book, side, price }) => [
        idsOf(order_book).level(side, price),
        { order_book, side, price, stored_size: 0n, order_count: 0 },
      ],
    });
  }

  /** A live record is a snapshot: it replaces whatever the slot held. */
  place(order: ActiveOrder): void {
    const ids = slotIds(order.order_book, order.account_id, order.slot);
    if (order.stored_size === 0n) throw malformed(`order ${order.order_id} is live with no size`);
    const replaced = this.#active.get(ids.active);
    if (replaced) this.#close(ids, replaced, "replaced");
    this.#active.set(ids.active, order);
    this.#history.set(ids.history(order.order_id), historyOf(order));
    this.#addResting(order, order.stored_size, 1);
  }

  /** Deleting from an empty slot changes nothing. */
  cancel({ order_book, account_id, slot, order_id }: OrderRef, outcome?: number): void {
    const ids = slotIds(order_book, account_id, slot);
    const order = this.#active.get(ids.active);
    if (!order) return;
    if (order.order_id !== order_id) throw unknownOrder("deletes", order_id, account_id, slot);
    this.#close(ids, order, "cancelled").close_outcome = outcome;
  }

  /** Records a trade and, unless it is passive, resizes the maker's order. */
  fill(trade: Trade): void {
    this.#state.of(tradeTable).set(`${trade.order_book}:${trade.trade_id}`, trade);
    if (trade.passive) return;
    const ids = slotIds(trade.order_book, trade.maker_account_id, trade.maker_slot);
    const order = this.#active.get(ids.active);
    if (order?.order_id !== trade.maker_order_id) {
      throw unknownOrder("fills", trade.maker_order_id, trade.maker_account_id, trade.maker_slot);
    }
    if (trade.updated_size === 0n) {
      this.#close(ids, order, "filled").filled_size += trade.size;
      return;
    }
    // An expired minimum or dust removal can take more than the fill, so the size is set and never subtracted.
    this.#addResting(order, trade.updated_size - order.stored_size, 0);
    this.#active.edit(ids.active).stored_size = trade.updated_size;
    const history = this.#history.edit(ids.history(order.order_id));
    history.stored_size = trade.updated_size;
    history.filled_size += trade.size;
  }

  /** For the last fill of an action, active or passive. */
  observe(order_book: string, price: number, pricePrecision: number): void {
    this.#state.of(lastTradeTable).set(order_book, {
      order_book,
      price_x8: (BigInt(price) * 100_000_000n) / BigInt(pricePrecision),
      observed_at: Number(BigInt.asUintN(32, this.#now)),
    });
  }

  #close(ids: SlotIds, order: Readonly<ActiveOrder>, status: "filled" | "cancelled" | "replaced") {
    this.#addResting(order, -order.stored_size, -1);
    // A replacement is about to overwrite the slot.
    if (status !== "replaced") this.#active.delete(ids.active);
    const history = this.#history.edit(ids.history(order.order_id));
    history.stored_size = 0n;
    history.status = status;
    history.closed_at = this.#now;
    return history;
  }

  #addResting(order: Readonly<ActiveOrder>, size: bigint, count: number): void {
    this.#levels.add(order, size, count);
    this.#onResting(order, size, count);
  }
}

/** Written out, because a spread here would halve the speed of the whole fold. */
function historyOf(order: ActiveOrder): OrderHistory {
  return {
    order_book: order.order_book,
    account_id: order.account_id,
    slot: order.slot,
    order_id: order.order_id,
    side: order.side,
    price: order.price,
    stored_size: order.stored_size,
    min_size_after_block: order.min_size_after_block,
    maker_fee_pps: order.maker_fee_pps,
    client_order_id: order.client_order_id,
    placed_at: order.placed_at,
    transaction_hash: order.transaction_hash,
    log_index: order.log_index,
    record_index: order.record_index,
    reduce_only: order.reduce_only,
    placement_mode: order.placement_mode,
    original_size: order.stored_size,
    filled_size: 0n,
    status: "open",
    closed_at: undefined,
    close_outcome: undefined,
  };
}

function slotIds(book: string, account: number, slot: number): SlotIds {
  if (slot > LAST_SLOT) throw malformed(`slot ${slot} can hold no order`);
  return idsOf(book).slot(account, slot);
}

export function malformed(fault: string): BlockrowsError {
  return new BlockrowsError(`${fault}: check the manifest's revision for this block, or try another provider.`);
}

function unknownOrder(verb: string, order: bigint, account: number, slot: number): BlockrowsError {
  return new BlockrowsError(
    `it ${verb} order ${order}, which is not in slot ${slot} of account ${account}: earlier logs are missing, so check the router's startBlock or try another provider.`,
  );
}
