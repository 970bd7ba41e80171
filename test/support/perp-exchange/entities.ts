// A venue's state as the tables spell it. It reads the contracts' storage, and never a log.
import { ROLES } from "./contracts.js";
import { abs, sum } from "./engine.js";
import { ZERO_ADDRESS } from "./wire.js";

/** `key` holds the key's columns, in the key's order. */
function entity(projection, key, rest, final = false) {
  return { projection, parts: Object.values(key), columns: { ...key, ...rest }, final };
}

const sideOf = ({ isBid }) => (isBid ? "bid" : "ask");
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const engineParams = ({ venue, quoteAsset, quoteScale }) => ({
  account_core: venue.core.address,
  quote_asset: quoteAsset,
  quote_scale: quoteScale,
});
const routeColumns = ({ engine, book, enabled }) => ({
  engine: engine.address,
  order_book: book?.address ?? ZERO_ADDRESS,
  enabled,
});

/** It takes the finished records, so it is called once a block. */
export function* entitiesOf(venue) {
  for (const contract of [venue.core, ...venue.proxies]) {
    for (const record of contract.finished.splice(0)) yield FINISHED[record.type](contract, record, venue.chain.time);
  }
  for (const contract of venue.proxies) yield* governance(contract);
  yield* registries(venue);
  yield* access(venue);
  for (const market of venue.markets) yield marketEntity(market);
  for (const engine of venue.engines) {
    yield* accounts(engine);
    for (const position of engine.positions) yield* positionEntities(engine, position);
  }
  for (const book of venue.books) yield* bookEntities(book);
}

const FINISHED = {
  version: ({ address, kind }, { position, previous, implementation }, time) => {
    const columns = { kind, implementation, previous_implementation: previous, activated_at: time, revision: null };
    return entity("contract_version", { contract: address, ...position }, columns, true);
  },
  route: ({ address }, { position, route }, time) => {
    const key = { account_core: address, market_id: route.marketId, ...position };
    return entity("perp_route_change", key, { ...routeColumns(route), changed_at: time }, true);
  },
  liquidation: ({ address }, { position, market, namespace, liquidator, lots, before, after }, time) => {
    const whose = { account_id: namespace.account, market_id: market.id, margin_market_id: namespace.id };
    const what = { liquidator, base_lots: lots, health_before: before, health_after: after, liquidated_at: time };
    return entity("perp_liquidation", { engine: address, ...position }, { ...whose, ...what }, true);
  },
  order: (book, { order }) => historyEntity(book, order),
  trade: (book, { trade }) => tradeEntity(book, trade),
};

function* governance({ address: contract, owner, authority, handovers }) {
  const status = owner === ZERO_ADDRESS ? "renounced" : "owned";
  yield entity("owner", { contract }, { owner, status, pending_owner: null });
  yield entity("authority_pointer", { contract }, { authority });
  for (const [pending_owner, expires_at] of handovers)
    yield entity("ownership_handover", { contract, pending_owner }, { expires_at });
}

function* registries({ core, router }) {
  for (const [market_id, route] of core.routes)
    yield entity("perp_route", { account_core: core.address, market_id }, routeColumns(route));
  for (const [engine, listed] of router.engines) {
    const authorized = engine.venue.core.engines.has(engine);
    const columns = {
      ...engineParams(engine),
      max_cross_resting_orders: engine.maxCrossRestingOrders,
      listed,
      authorized,
    };
    yield entity("perp_engine", { router: router.address, engine: engine.address }, columns);
  }
}

function* access({ authority, keepers, hooks }) {
  const grants = ROLES.flatMap((role) => [...authority.holders[role]].sort().map((holder) => ({ role, holder })));
  const lists = { roles: grants.map(({ role }) => role), holders: grants.map(({ holder }) => holder) };
  yield entity("authority_roles", { authority: authority.address }, lists);
  for (const [keeper, enabled] of keepers.keepers)
    yield entity("trigger_keeper", { keeper_authority: keepers.address, keeper }, { enabled });
  for (const { address: hook, immutables, parameters, slots } of hooks) {
    const setting = (field, value, source) => entity("hook_setting", { hook, field }, { value, source });
    for (const [name, value] of Object.entries(immutables)) yield setting(name, value, "manifest");
    for (const [index, value] of parameters) yield setting(`parameter:${index}`, value, "event");
    for (const [index, value] of slots) yield setting(`slot:${index}`, value, "event");
  }
}

function marketEntity(market) {
  const { engine, pricesUpdatedAt } = market;
  return entity(
    "perp_market",
    { engine: engine.address, market_id: market.id },
    {
      ...Object.fromEntries(Object.entries(market.risk).map(([name, value]) => [snakeCase(name), value])),
      mark_price: pricesUpdatedAt ? market.markPrice : null,
      index_price: pricesUpdatedAt ? market.indexPrice : null,
      prices_updated_at: pricesUpdatedAt || null,
      funding_accumulator: market.accumulator,
      funding_updated_at: market.fundingUpdatedAt,
      long_open_interest_lots: engine.openInterest(market, 1n),
      short_open_interest_lots: engine.openInterest(market, -1n),
      last_trade_price: market.lastTradePrice || null,
    },
  );
}

function* accounts(engine) {
  for (const { account, id, margin, reserve, lockedAt } of engine.namespaces) {
    const key = { engine: engine.address, account_id: account, margin_market_id: id };
    if (margin !== null) yield entity("perp_margin", key, { mode: id === 0 ? "cross" : "isolated", margin });
    if (reserve !== null) yield entity("perp_maker_fee_reserve", key, { reserve });
    if (lockedAt !== null) yield entity("perp_liquidation_lock", key, { locked_at: lockedAt });
  }
  for (const account_id of engine.venue.accounts) {
    const order_count = engine.crossOrderCount(account_id);
    if (order_count > 0)
      yield entity("perp_cross_order_count", { engine: engine.address, account_id }, { order_count });
  }
}

function* positionEntities(engine, position) {
  const { account, market, mode, base } = position;
  const owner = { engine: engine.address, account_id: account };
  const key = { ...owner, market_id: market.id };
  const [bids, asks, reducing] = engine.exposureOf(position);
  const exposure = { open_bid_lots: bids, open_ask_lots: asks, reduce_only_lots: reducing };
  const contents = {
    market_id: market.id,
    side: base === 0n ? "flat" : base > 0n ? "long" : "short",
    base_lots: abs(base),
    entry_quote_lots: position.entry,
    ...exposure,
    funding_checkpoint: position.checkpoint,
    liquidating: position.namespace.lockedAt !== null,
  };
  yield entity("perp_position_mode", key, { mode });
  if (bids + asks + reducing > 0n) yield entity("perp_order_exposure", key, { mode, ...exposure });
  if (mode === "cross") yield entity("perp_cross_slot", { ...owner, slot_index: position.slot }, contents);
  else yield entity("perp_isolated_position", key, contents);
}

function* bookEntities(book) {
  const { address: order_book, engine, market, lastTrade, orders } = book;
  yield entity(
    "perp_book",
    { order_book },
    {
      router: book.router?.address ?? null,
      engine: engine.address,
      market_id: market.id,
      ...engineParams(engine),
      price_precision: book.pricePrecision,
      size_precision: market.sizePrecision,
      tick_size: book.tickSize,
      min_quote_notional: book.minQuoteNotional,
      max_quote_notional: book.maxQuoteNotional,
      market_state: book.state,
      authorized: book.authorized,
      implementation: book.implementation,
      created_at: book.createdAt,
    },
  );
  if (lastTrade)
    yield entity("last_trade", { order_book }, { price_x8: book.lastPriceX8, observed_at: lastTrade.time });
  for (const order of orders) {
    yield entity("active_order", { order_book, account_id: order.account, slot: order.slot }, orderColumns(order));
    yield historyEntity(book, order);
    const level = orders.filter(({ isBid, price }) => isBid === order.isBid && price === order.price);
    const depth = { stored_size: sum(level, ({ size }) => size), order_count: level.length };
    if (level[0] === order) yield entity("l2_level", { order_book, side: sideOf(order), price: order.price }, depth);
  }
}

function orderColumns(order) {
  return {
    order_id: order.id,
    side: sideOf(order),
    price: order.price,
    stored_size: order.size,
    min_size_after_block: order.minSizeAfterBlock,
    maker_fee_pps: order.feePps,
    client_order_id: order.clientOrderId,
    placed_at: order.placedAt,
    ...order.position,
    reduce_only: order.reduceOnly,
    placement_mode: order.mode,
  };
}

function historyEntity(book, order) {
  const { account, slot, id, originalSize, filled, status, closedAt } = order;
  const key = { order_book: book.address, account_id: account, slot, order_id: id };
  const life = { original_size: originalSize, filled_size: filled, status, closed_at: closedAt, close_outcome: null };
  return entity("order_history", key, { ...orderColumns(order), ...life }, status !== "open");
}

function tradeEntity(book, { id, maker, size, updatedSize, matchEnd, call, position }) {
  const columns = {
    price: maker.price,
    size,
    taker_account_id: call.account,
    executor: call.executor,
    client_order_id: call.clientOrderId,
    taker_fee_pps: call.takerFeePps,
    builder: call.builder,
    builder_fee_pps: call.builderFeePps,
    maker_account_id: maker.account,
    maker_slot: maker.slot,
    maker_order_id: maker.id,
    maker_side: sideOf(maker),
    maker_fee_pps: maker.feePps,
    updated_size: updatedSize,
    passive: false,
    match_end: matchEnd,
    ...position,
    ...{ base_amount: null, quote_notional: null, outcome: null, operation_index: null, replacement_slot: null },
  };
  return entity("trade", { order_book: book.address, trade_id: id }, columns, true);
}
