// One call to a book by one account. The engine's logs come as it goes, and the book's when it ends.
import { concat } from "viem";
import { abs } from "./engine.js";
import { packOrder, packTrade, ZERO_ADDRESS } from "./wire.js";

// biome-ignore lint/complexity/useMathMinMax: Math.min takes no bigints.
const min = (a, b) => (a < b ? a : b);
const reducible = ({ base }, isBid) => (base < 0n === isBid ? abs(base) : 0n);

export class Action {
  #records = [];
  #touched = new Set();

  /** `mode` counts only if the account has none in the market. */
  constructor(book, account, mode = "cross") {
    const { chain, engine, market, venue } = book;
    Object.assign(this, { book, chain, engine, market, venue, account });
    this.position = engine.positionOf(account, market) ?? engine.open(account, market, mode);
    this.#touched.add(this.position);
    const builder = chain.pick([ZERO_ADDRESS, venue.people[0]]);
    this.call = {
      account,
      executor: chain.pick(venue.people),
      clientOrderId: chain.bytes(32),
      takerFeePps: chain.between(0, 7_000),
      builder,
      builderFeePps: builder === ZERO_ADDRESS ? 0 : chain.between(1, 900),
    };
  }

  /** Matches, and rests what is left in `slot`, if there is one. */
  submit({ isBid, price, lots, reduceOnly = false, slot = null, minSizeAfterBlock = 0 }) {
    const wanted = reduceOnly ? min(lots, reducible(this.position, isBid)) : lots;
    const size = wanted - this.take(isBid, price, wanted);
    const capped = this.engine.crossOrderCount(this.account) >= this.engine.maxCrossRestingOrders;
    if (size === 0n || slot === null || (capped && this.position.mode === "cross")) return;
    this.#rest({ isBid, price, size, reduceOnly, slot, minSizeAfterBlock });
  }

  cancel(order) {
    const owner = this.#ownerOf(order);
    this.#records.push({ bytes: packOrder(order, false), deleted: owner });
    this.book.remove(order, "cancelled");
    this.engine.reportOrders(owner);
  }

  /** Gives the lots filled. */
  take(isBid, limit, lots) {
    let left = lots;
    let last;
    for (const maker of this.book.queueFor(isBid, limit)) {
      if (left === 0n) break;
      const fillable = this.#fillable(maker);
      if (fillable === 0n) {
        this.cancel(maker);
        this.venue.reach("a maker's order deleted by a taker");
        continue;
      }
      last = this.#match(maker, min(left, fillable), fillable);
      left -= last.size;
    }
    if (last) last.matchEnd = true;
    return lots - left;
  }

  end() {
    for (const position of this.#touched) {
      if (!this.engine.closeIfIdle(position)) continue;
      const { mode } = position;
      if (this.#records.some(({ deleted }) => deleted === position))
        this.venue.reach(`${mode} mode cleared before the delete`);
      if (position === this.position && this.#records.some(({ order }) => order))
        this.venue.reach(`${mode} mode cleared before the live record`);
    }
    const runs = [];
    for (const record of this.#records) {
      if (runs.length > 0 && !runs.at(-1)[0].trade === !record.trade) runs.at(-1).push(record);
      else runs.push([record]);
    }
    for (const run of runs) this.#emitPacked(run);
  }

  #ownerOf(order) {
    const position = this.engine.positionOf(order.account, this.market);
    this.#touched.add(position);
    return position;
  }

  #fillable(order) {
    const expired = order.minSizeAfterBlock !== 0 && this.chain.number > order.minSizeAfterBlock;
    const size = expired ? min(order.size, this.market.lot) : order.size;
    return order.reduceOnly ? min(size, reducible(this.#ownerOf(order), order.isBid)) : size;
  }

  /** An order that has given all that it can is gone, whatever its size was. */
  #match(maker, size, fillable) {
    const { book, engine, venue } = this;
    const owner = this.#ownerOf(maker);
    const { isBid, price } = maker;
    for (const position of new Set([owner, this.position])) engine.settleFunding(position, { beforeFill: true });
    engine.fill(owner, { isBuy: isBid, price, lots: size, feePps: maker.feePps });
    engine.fill(this.position, { isBuy: !isBid, price, lots: size, feePps: this.call.takerFeePps });

    const updatedSize = size === fillable ? 0n : maker.size - size;
    if (updatedSize > 0n) venue.reach(`${maker.mode} partial fill`);
    if (updatedSize < maker.size - size) venue.reach("a fill that drops the rest of an order");
    if (maker.reduceOnly) venue.reach("a reduce-only fill");
    if (owner === this.position) venue.reach("a self-trade");
    maker.filled += size;
    maker.size = updatedSize;
    if (updatedSize === 0n) book.remove(maker, "filled");
    engine.reportOrders(owner);

    const trade = { id: ++book.lastTradeId, maker, size, updatedSize, matchEnd: false, call: this.call };
    book.lastTrade = { price, time: this.chain.time };
    book.finished.push({ type: "trade", trade });
    this.#records.push({ trade });
    return trade;
  }

  #rest(terms) {
    const { book, chain, account, market } = this;
    const replaced = book.orderAt(account, terms.slot);
    if (replaced) {
      book.remove(replaced, "replaced");
      this.venue.reach(replaced.price === terms.price ? "a replacement at the same price" : "a replacement");
    }
    const order = {
      ...terms,
      account,
      market,
      id: ++book.lastOrderId,
      mode: this.position.mode,
      feePps: chain.between(0, 3_000),
      clientOrderId: this.call.clientOrderId,
      placedAt: chain.time,
      originalSize: terms.size,
      filled: 0n,
      status: "open",
      closedAt: null,
    };
    book.add(order);
    this.#records.push({ bytes: packOrder(order, true), order });
    this.engine.reportOrders(this.position);
  }

  #emitPacked(records) {
    const { account, executor, clientOrderId, takerFeePps, builder, builderFeePps } = this.call;
    const payload = concat(records.map(({ bytes, trade }) => bytes ?? packTrade(trade)));
    const position = records[0].trade
      ? this.book.emit("TradesPacked", account, executor, clientOrderId, takerFeePps, builder, builderFeePps, payload)
      : this.book.emit("BookUpdatesPacked", account, executor, clientOrderId, payload);
    records.forEach(({ order, trade }, index) => {
      const subject = order ?? trade;
      if (subject) subject.position = { ...position, record_index: index };
    });
  }
}
