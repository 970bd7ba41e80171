// What a venue's getters answer, each as `[address, name, arguments, results]`.
import { CROSS_SLOTS } from "./engine.js";
import { MODE_NUMBERS, ZERO_ADDRESS } from "./wire.js";

const NO_POSITION = [0n, 0n, 0n, 0n, 0n, 0n, false];

export function* answersOf(venue) {
  const { core, keepers, people } = venue;
  for (const { address, owner, authority, handovers } of venue.proxies) {
    yield [address, "owner", [], [owner]];
    yield [address, "authority", [], [authority]];
    for (const person of people) yield [address, "ownershipHandoverExpiresAt", [person], [handovers.get(person) ?? 0]];
  }
  for (const person of people) yield [keepers.address, "isKeeper", [person], [keepers.keepers.get(person) ?? false]];
  for (const id of new Set([...venue.markets.map((market) => market.id), ...core.routes.keys()])) {
    const { engine, book, enabled = false } = core.routes.get(id) ?? {};
    yield [core.address, "perpRoute", [id], [engine?.address ?? ZERO_ADDRESS, book?.address ?? ZERO_ADDRESS, enabled]];
  }
  for (const engine of [...venue.engines, ...(venue.neighbour?.engines ?? [])]) {
    yield [core.address, "isPerpEngine", [engine.address], [core.engines.has(engine)]];
  }
  for (const engine of venue.engines) for (const answer of engineAnswers(engine)) yield [engine.address, ...answer];
  for (const book of venue.books) for (const answer of bookAnswers(book)) yield [book.address, ...answer];
}

function* engineAnswers(engine) {
  yield ["getEngineParams", [], [engine.venue.core.address, engine.quoteAsset, engine.quoteScale]];
  yield ["maxCrossRestingOrders", [], [engine.maxCrossRestingOrders]];
  for (const market of engine.markets) {
    const prices = [market.markPrice, market.indexPrice, market.pricesUpdatedAt];
    const funding = [market.accumulator, market.fundingUpdatedAt];
    const interest = [engine.openInterest(market, 1n), engine.openInterest(market, -1n)];
    yield [
      "getMarket",
      [market.id],
      [...Object.values(market.risk), ...prices, ...funding, ...interest, market.lastTradePrice],
    ];
  }
  for (const account of engine.venue.accounts) {
    yield* positionAnswers(engine, account);
    for (const id of [0, ...engine.markets.map((market) => market.id)]) yield* marginAnswers(engine, account, id);
  }
}

function* positionAnswers(engine, account) {
  const contents = (position) => {
    const { base, entry, checkpoint, namespace } = position;
    return [base, entry, ...engine.exposureOf(position), checkpoint, namespace.lockedAt !== null];
  };
  yield ["getCrossRestingOrderCount", [account], [engine.crossOrderCount(account)]];
  for (const slot of CROSS_SLOTS) {
    const position = engine.positions.find((one) => one.account === account && one.slot === slot);
    yield [
      "getCrossPosition",
      [account, slot],
      position ? [position.market.id, ...contents(position)] : [0, ...NO_POSITION],
    ];
  }
  for (const market of engine.markets) {
    const [position, args] = [engine.positionOf(account, market), [account, market.id]];
    yield ["getPositionMode", args, [MODE_NUMBERS[position?.mode ?? "none"]]];
    yield ["getOrderExposure", args, engine.exposureOf({ account, market })];
    yield ["getIsolatedPosition", args, position?.mode === "isolated" ? contents(position) : NO_POSITION];
  }
}

function* marginAnswers(engine, account, id) {
  const namespace = engine.namespace(account, id);
  yield ["getMargin", [account, id], [namespace.margin ?? 0n]];
  yield ["getMakerFeeReserve", [account, id], [namespace.reserve ?? 0n]];
  yield ["isLiquidating", [account, id], [namespace.lockedAt !== null]];
  const { equity, initial, maintenance, required, withdrawable } = engine.thresholds(namespace);
  const [mode, args] = id === 0 ? ["Cross", [account]] : ["Isolated", [account, id]];
  yield [`get${mode}MarginThresholds`, args, [equity, initial, maintenance]];
  yield [`get${mode}TransferRequirement`, args, [required, withdrawable]];
}

function* bookAnswers(book) {
  const { engine, market, pricePrecision, tickSize, minQuoteNotional, maxQuoteNotional, lastTrade } = book;
  const limits = [tickSize, minQuoteNotional, maxQuoteNotional];
  yield ["getPerpMarketParams", [], [engine.address, market.id, pricePrecision, market.sizePrecision, ...limits]];
  yield ["marketState", [], [book.state]];
  yield ["lastTradeObservation", [], [book.lastPriceX8, lastTrade?.time ?? 0]];
  for (const args of book.usedSlots.values()) {
    const order = book.orderAt(...args);
    yield ["getOrderId", args, [order?.id ?? 0n]];
    yield ["getOrderMinSizeAfterBlock", args, [order?.minSizeAfterBlock ?? 0]];
  }
}
