// Engines' and books' logs, in the chain's order, because an order's mode comes from the exposure before it.
import { perpBookTable, perpMarketTable, perpRouteTable } from "../../gen/tables/orderbook_perp_markets.js";
import { perpCrossOrderCountTable } from "../../gen/tables/orderbook_perp_positions.js";
import type { Event, FoldBlock, RawLog, State } from "../kit/index.js";
import { forEachEvent } from "../orderbook/logs.js";
import { Orders } from "../orderbook/orders/index.js";
import { inconsistent, KINDS, translate } from "./contracts.js";
import type { BookEvent, EngineEvent } from "./events.js";
import { foldMarketEvent } from "./markets.js";
import { foldNamespaceEvent } from "./namespaces.js";
import { Positions } from "./positions.js";
import type { PerpWire } from "./wire.js";

export class Trading {
  readonly #positions: Positions;
  readonly #orders: Orders;

  constructor(
    private readonly wire: PerpWire,
    private readonly block: FoldBlock<Event>,
    private readonly state: State,
  ) {
    this.#positions = new Positions(wire, state);
    // The order's own mode counts: the engine may clear the market's before the book deletes the order.
    this.#orders = new Orders(state, block.timestamp, ({ order_book, account_id, placement_mode }, _size, count) => {
      if (count !== 0 && placement_mode === "cross") this.#countCrossOrders(order_book, account_id, count);
    });
  }

  fold(): void {
    forEachEvent(this.block.events, (event) => {
      if (event.kind === KINDS.book) this.#foldRecords(translate(this.wire, "book", event), event.log);
      else if (event.kind === KINDS.engine) {
        for (const typed of translate(this.wire, "engine", event)) this.#foldEngineEvent(typed, event.log);
      }
    });
    this.#positions.endBlock();
  }

  #foldEngineEvent(event: EngineEvent, log: RawLog): void {
    switch (event.type) {
      case "marketCreated":
      case "marketConfigured":
      case "prices":
      case "fundingAccrued":
        foldMarketEvent(this.wire, log.address, event, this.block, this.state);
        break;
      case "locked":
      case "unlocked":
        foldNamespaceEvent(event, log, this.block.timestamp, this.state);
        this.#positions.touchNamespace(log.address, event.accountId, event.marginMarketId);
        break;
      case "margin":
      case "makerFeeReserve":
      case "liquidated":
        foldNamespaceEvent(event, log, this.block.timestamp, this.state);
        break;
      default:
        this.#positions.fold(log.address, event);
    }
  }

  #foldRecords(records: readonly BookEvent[], log: RawLog): void {
    const { address: order_book, transactionHash: transaction_hash, logIndex: log_index } = log;
    const { account_core, engine, market_id, price_precision } = this.state.of(perpBookTable).require(order_book);
    const isRouted = this.state.of(perpRouteTable).get(`${account_core}:${market_id}`) !== undefined;
    const placed_at = BigInt(this.block.timestamp);
    records.forEach((record, record_index) => {
      if (record.type === "placed") {
        if (!isRouted) throw inconsistent(`no log of AccountCore ${account_core} has routed market ${market_id}`);
        // Where the market's creation was missed, so were the book's earlier orders, and its depth would be wrong.
        this.state.of(perpMarketTable).require(`${engine}:${market_id}`);
        const { order } = record;
        const placement_mode =
          order.placement_mode ?? this.#positions.placementMode(engine, order.account_id, market_id);
        this.#orders.place({
          order_book,
          transaction_hash,
          log_index,
          record_index,
          placed_at,
          ...order,
          placement_mode,
        });
      } else if (record.type === "deleted") {
        this.#orders.cancel({ order_book, account_id: record.accountId, slot: record.slot, order_id: record.orderId });
      } else if (record.type === "traded") {
        this.#orders.fill({ order_book, transaction_hash, log_index, record_index, ...record.trade });
      } else this.state.of(perpBookTable).edit(order_book).market_state = record.marketState;
    });
    const last = records.findLast((record) => record.type === "traded");
    if (last) this.#orders.observe(order_book, last.trade.price, price_precision);
  }

  #countCrossOrders(book: string, account_id: number, change: number): void {
    const { engine } = this.state.of(perpBookTable).require(book);
    const counts = this.state.of(perpCrossOrderCountTable);
    const id = `${engine}:${account_id}`;
    const order_count = (counts.get(id)?.order_count ?? 0) + change;
    if (order_count === 0) counts.delete(id);
    else counts.set(id, { engine, account_id, order_count });
  }
}
