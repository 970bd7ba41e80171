// A market of an engine, and a book that holds its orders.
import { Contract } from "./contracts.js";

export class Market {
  markPrice = 0;
  indexPrice = 0;
  pricesUpdatedAt = 0;
  accumulator = 0n;
  lastTradePrice = 0;

  constructor(engine, id) {
    this.engine = engine;
    this.chain = engine.chain;
    this.id = id;
    /** What users trade multiples of. Market 2's sizes pass 2^64. */
    this.lot = id === 2 ? 2n ** 66n + 1n : 7n;
    this.sizePrecision = id === 2 ? 10n ** 20n : 10n;
    this.fundingUpdatedAt = this.chain.time;
    this.#drawRisk();
    engine.markets.push(this);
    engine.emit("PerpMarketCreated", id);
  }

  configure() {
    this.#drawRisk();
    this.engine.emit("PerpMarketConfigured", this.id);
  }

  movePrices() {
    const { between, time } = this.chain;
    this.markPrice = Math.round(((this.markPrice || 50_000) * between(920, 1085)) / 1000);
    this.indexPrice = this.markPrice + between(-40, 40);
    this.pricesUpdatedAt = time - between(0, 5);
    this.engine.emit("PerpPricesUpdated", this.id, this.markPrice, this.indexPrice, BigInt(this.pricesUpdatedAt));
  }

  accrueFunding() {
    if (this.chain.time < this.fundingUpdatedAt + this.risk.fundingInterval) return;
    this.accumulator += BigInt(this.markPrice - this.indexPrice);
    this.fundingUpdatedAt = this.chain.time;
    this.engine.emit("PerpFundingUpdated", this.id, this.accumulator);
  }

  /** In the order of `getMarket`. */
  #drawRisk() {
    const { between } = this.chain;
    this.risk = {
      status: between(0, 2),
      flags: between(0, 2 ** 32 - 1),
      initialMarginPps: between(800_000, 1_000_000),
      maintenanceMarginPps: between(500_000, 700_000),
      liquidationFeePps: between(0, 100_000),
      maxPositionLots: this.lot * BigInt(between(10_000, 20_000)),
      maxOpenInterestLots: this.lot * BigInt(between(100_000, 200_000)),
      fundingInterval: between(5, 40),
      maxPriceAge: between(10, 90),
    };
  }
}

export class Book extends Contract {
  /** Oldest first. */
  orders = [];
  router = null;
  lastTrade = null;
  createdAt = this.chain.time;
  state = this.chain.pick([0, 0, 1]);
  pricePrecision = this.chain.pick([100, 3_000]);
  tickSize = this.chain.pick([50, 250]);
  minQuoteNotional = BigInt(this.chain.between(1, 99));
  maxQuoteNotional = 2n ** 90n;
  /** Accounts and slots that have ever held an order. */
  usedSlots = new Map();

  constructor(market) {
    super(market.engine.venue, "perp_book");
    this.market = market;
    this.engine = market.engine;
    // Books share ids, and some are past what a double can hold.
    this.lastOrderId = this.lastTradeId = market.id === 2 ? 2n ** 60n : 0n;
    this.engine.books.push(this);
  }

  get authorized() {
    const route = this.venue.core.routes.get(this.market.id);
    return route?.book === this && route.engine === this.engine && route.enabled;
  }

  get trading() {
    return this.authorized && this.state === 0 && this.venue.core.engines.has(this.engine) && this.market.markPrice > 0;
  }

  get lastPriceX8() {
    return (BigInt(this.lastTrade?.price ?? 0) * 10n ** 8n) / BigInt(this.pricePrecision);
  }

  setState(state) {
    this.emit("MarketStateUpdated", this.state, state);
    this.state = state;
  }

  orderAt(account, slot) {
    return this.orders.find((order) => order.account === account && order.slot === slot);
  }

  /** What a taker meets, by price and then by age. */
  queueFor(isBid, limit) {
    const sign = isBid ? 1 : -1;
    const crossed = this.orders.filter((order) => order.isBid !== isBid && sign * order.price <= sign * limit);
    return crossed.sort((a, b) => sign * (a.price - b.price));
  }

  add(order) {
    this.orders.push(order);
    this.usedSlots.set(`${order.account}:${order.slot}`, [order.account, order.slot]);
  }

  remove(order, status) {
    this.orders.splice(this.orders.indexOf(order), 1);
    Object.assign(order, { size: 0n, status, closedAt: this.chain.time });
    this.finished.push({ type: "order", order });
  }
}
