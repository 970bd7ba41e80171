// A perp engine: markets, margin, positions and funding. Its margin formulas are the simulation's own.
import { Contract } from "./contracts.js";
import { MODE_NUMBERS } from "./wire.js";

const PPS = 10_000_000n;
export const CROSS_SLOTS = [0, 1, 2];

export const abs = (n) => (n < 0n ? -n : n);
export const sum = (items, amountOf) => items.reduce((total, item) => total + amountOf(item), 0n);
const quoteLotsOf = (market, price, lots) => (BigInt(price) * lots) / market.sizePrecision;

export class Engine extends Contract {
  quoteAsset = this.chain.address();
  quoteScale = this.chain.pick([1n, 100n]);
  maxCrossRestingOrders = 12;
  markets = [];
  books = [];
  /** One for each account and market that has a mode. */
  positions = [];
  #namespaces = new Map();

  get namespaces() {
    return [...this.#namespaces.values()];
  }

  /** `margin`, `reserve` and `lockedAt` are null until they are set. */
  namespace(account, id) {
    const key = `${account}:${id}`;
    if (!this.#namespaces.has(key))
      this.#namespaces.set(key, { account, id, margin: null, reserve: null, lockedAt: null });
    return this.#namespaces.get(key);
  }

  positionOf(account, market) {
    return this.positions.find((position) => position.account === account && position.market === market);
  }

  positionsIn(namespace) {
    return this.positions.filter((position) => position.namespace === namespace);
  }

  ordersOf({ account, market }) {
    const books = this.books.filter((book) => book.market === market);
    return books.flatMap((book) => book.orders.filter((order) => order.account === account));
  }

  /** Counted from positions: an order's mode is that of its position for as long as it rests. */
  crossOrderCount(account) {
    return this.positionsIn(this.namespace(account, 0)).flatMap((position) => this.ordersOf(position)).length;
  }

  /** Bids, asks and reduce-only orders, in lots. */
  exposureOf(position) {
    const orders = this.ordersOf(position);
    const lots = (wanted) => sum(orders.filter(wanted), (order) => order.size);
    return [lots((o) => !o.reduceOnly && o.isBid), lots((o) => !o.reduceOnly && !o.isBid), lots((o) => o.reduceOnly)];
  }

  openInterest(market, sign) {
    const holders = this.positions.filter((position) => position.market === market && position.base * sign > 0n);
    return sum(holders, (position) => abs(position.base));
  }

  atomsOf(market, price, lots, pps) {
    return (quoteLotsOf(market, price, lots) * this.quoteScale * BigInt(pps)) / PPS;
  }

  thresholds(namespace) {
    const positions = this.positionsIn(namespace);
    const needed = (factor) =>
      sum(positions, ({ market, base }) => this.atomsOf(market, market.markPrice, abs(base), market.risk[factor]));
    const unrealized = sum(positions, (position) => {
      const gain = quoteLotsOf(position.market, position.market.markPrice, abs(position.base)) - position.entry;
      return (position.base < 0n ? -gain : gain) * this.quoteScale - this.#fundingOwed(position);
    });
    const equity = (namespace.margin ?? 0n) + unrealized;
    const [initial, maintenance] = [needed("initialMarginPps"), needed("maintenanceMarginPps")];
    const required = initial + (namespace.reserve ?? 0n);
    const withdrawable = equity > required ? equity - required : 0n;
    return { equity, initial, maintenance, required, withdrawable, health: equity - maintenance };
  }

  addMargin(namespace, amount) {
    namespace.margin = (namespace.margin ?? 0n) + amount;
    this.emit("PerpMarginUpdated", namespace.account, namespace.id, namespace.margin);
  }

  setLock(namespace, locked) {
    namespace.lockedAt = locked ? this.chain.time : null;
    this.emit("PerpLiquidationLockUpdated", namespace.account, namespace.id, locked);
  }

  open(account, market, mode) {
    const namespace = this.namespace(account, mode === "cross" ? 0 : market.id);
    const taken = this.positionsIn(namespace).map(({ slot }) => slot);
    const slot = mode === "cross" ? CROSS_SLOTS.find((index) => !taken.includes(index)) : null;
    const position = { account, market, mode, namespace, slot, base: 0n, entry: 0n, checkpoint: 0n };
    this.positions.push(position);
    this.emit("PerpPositionModeUpdated", account, market.id, MODE_NUMBERS[mode]);
    if (mode === "cross") this.emit("PerpCrossPositionSlotUpdated", account, market.id, slot, true);
    this.#reportIsolated(position);
    if (mode === "cross" && namespace.lockedAt) this.venue.reach("a slot assigned under a cross lock");
    return position;
  }

  /** Gives whether the position was flat with nothing resting. */
  closeIfIdle(position) {
    if (position.base !== 0n || this.ordersOf(position).length > 0) return false;
    const { account, market, mode, slot } = position;
    this.positions.splice(this.positions.indexOf(position), 1);
    if (mode === "cross") this.emit("PerpCrossPositionSlotUpdated", account, market.id, slot, false);
    else this.emit("PerpIsolatedPositionDeleted", account, market.id);
    this.emit("PerpPositionModeUpdated", account, market.id, MODE_NUMBERS.none);
    return true;
  }

  reportOrders(position) {
    const { account, market, mode, namespace } = position;
    this.emit("PerpOrderExposureUpdated", account, market.id, MODE_NUMBERS[mode], ...this.exposureOf(position));
    const orders = this.positionsIn(namespace).flatMap((other) => this.ordersOf(other));
    const reserve = sum(orders, (order) => this.atomsOf(order.market, order.price, order.size, order.feePps));
    if (reserve === (namespace.reserve ?? 0n)) return;
    namespace.reserve = reserve;
    this.emit("PerpMakerFeeReserveUpdated", account, namespace.id, reserve);
  }

  settleFunding(position, { beforeFill = false } = {}) {
    if (position.base === 0n) return;
    const payment = this.#fundingOwed(position);
    if (beforeFill && payment === 0n && this.chain.chance(0.7)) return;
    position.checkpoint = position.market.accumulator;
    this.emit("PerpFundingSettled", position.account, position.market.id, payment);
    // Every change of an isolated position has a snapshot, and a fill brings its own.
    if (!beforeFill || this.chain.chance(0.5)) this.#reportIsolated(position);
    if (payment === 0n) return;
    this.addMargin(position.namespace, -payment);
    this.venue.reach(`${position.mode} funding ${beforeFill ? "before a fill" : "on its own"}`);
  }

  /** One side of a match. */
  fill(position, { isBuy, price, lots, feePps }) {
    const { account, market, base, entry } = position;
    const quote = quoteLotsOf(market, price, lots);
    const after = base + (isBuy ? lots : -lots);
    const adds = base === 0n || base > 0n === isBuy;
    const flips = base * after < 0n;
    if (adds) position.entry = entry + quote;
    else if (flips) position.entry = (quote * abs(after)) / lots;
    else position.entry = entry - (entry * lots) / abs(base);
    position.base = after;
    position.checkpoint = after === 0n ? 0n : market.accumulator;
    market.lastTradePrice = price;

    const snapshotFirst = this.chain.chance(0.5);
    if (snapshotFirst) this.#reportIsolated(position);
    this.emit("PerpFillSettled", account, market.id, isBuy, price, lots, quote);
    if (!snapshotFirst) this.#reportIsolated(position);

    // Profit is the cash that came in, plus the change in the signed cost of what is held.
    const signedEntry = (size, cost) => (size < 0n ? -cost : cost);
    const profit = (isBuy ? -quote : quote) + signedEntry(after, position.entry) - signedEntry(base, entry);
    this.addMargin(position.namespace, profit * this.quoteScale - this.atomsOf(market, price, lots, feePps));
    if (flips) this.venue.reach(`${position.mode} flip`);
  }

  #fundingOwed({ market, base, checkpoint }) {
    return ((market.accumulator - checkpoint) * base * this.quoteScale) / market.sizePrecision;
  }

  #reportIsolated({ account, market, mode, base, entry, checkpoint }) {
    if (mode === "isolated") this.emit("PerpIsolatedPositionUpdated", account, market.id, base, entry, checkpoint);
  }
}
