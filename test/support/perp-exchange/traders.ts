// What traders, oracles and liquidators do. Each takes a venue, and does nothing where it cannot act.
import { Action } from "./action.js";
import { abs } from "./engine.js";

const SLOTS = [0, 1, 2, 61];
const ANY_PRICE = { bid: 2 ** 32 - 1, ask: 0 };

const tradingBooks = (venue) => venue.books.filter((book) => book.trading);
const tradingBookOf = (venue, { market }) => tradingBooks(venue).find((book) => book.market === market);
const anyMode = (chain) => chain.pick(["cross", "cross", "isolated"]);
const anyPosition = ({ chain, engines }, wanted) =>
  chain.pick(engines.flatMap(({ positions }) => positions).filter(wanted));

/** `ticks` away from the mark on the order's own side, so that a negative number crosses. */
function priceOf({ market, tickSize }, isBid, ticks) {
  return Math.max(1, Math.round(market.markPrice / tickSize) + (isBid ? -ticks : ticks)) * tickSize;
}

function submitAny(action, { ticks, rests }) {
  const { book, chain, engine, market, position } = action;
  const isBid = chain.chance(0.5);
  const [price, lots] = [priceOf(book, isBid, ticks), market.lot * BigInt(chain.between(1, rests ? 9 : 14))];
  const { equity, required } = engine.thresholds(position.namespace);
  const missing = required + engine.atomsOf(market, price, lots, market.risk.initialMarginPps) - equity;
  if (missing > 0n && !position.namespace.lockedAt) engine.addMargin(position.namespace, missing);
  const minSizeAfterBlock = chain.chance(0.2) ? chain.number + chain.between(0, 6) : 0;
  action.submit({ isBid, price, lots, slot: rests ? chain.pick(SLOTS) : null, minSizeAfterBlock });
}

function inAction(book, account, steps, mode = anyMode(book.chain)) {
  const action = new Action(book, account, mode);
  steps(action);
  action.end();
}

function asAnyone(venue, steps) {
  const book = venue.chain.pick(tradingBooks(venue));
  if (book) inAction(book, venue.chain.pick(venue.accounts), steps);
}

function cancelAll(action) {
  for (const order of action.book.orders.filter(({ account }) => account === action.account)) action.cancel(order);
}

function quote(venue) {
  const { between } = venue.chain;
  asAnyone(venue, (action) => {
    for (let left = between(1, 3); left > 0; left--) submitAny(action, { ticks: between(-1, 4), rests: true });
  });
}

function take(venue) {
  asAnyone(venue, (action) => submitAny(action, { ticks: -30, rests: false }));
}

function requote(venue) {
  const book = venue.chain.pick(tradingBooks(venue));
  const order = book && venue.chain.pick(book.orders);
  if (order) inAction(book, order.account, (action) => action.submit({ ...order, lots: order.originalSize }));
}

function reduce(venue) {
  const { chain } = venue;
  const position = anyPosition(venue, ({ base }) => base !== 0n);
  const book = position && tradingBookOf(venue, position);
  if (!book) return;
  const isBid = position.base < 0n;
  const terms = { isBid, price: priceOf(book, isBid, chain.between(0, 1)), lots: abs(position.base), reduceOnly: true };
  inAction(book, position.account, (action) => action.submit({ ...terms, slot: chain.pick(SLOTS) }));
}

/** Any book deletes orders, routed or not. */
function cancel(venue) {
  const book = venue.chain.pick(venue.books.filter(({ orders }) => orders.length > 0));
  if (!book) return;
  const order = venue.chain.pick(book.orders);
  inAction(book, order.account, (action) => (venue.chain.chance(0.5) ? action.cancel(order) : cancelAll(action)));
  if (!book.authorized) venue.reach("a cancel on a book that lost its route");
}

function leave(venue) {
  const position = anyPosition(venue, () => true);
  const book = position && tradingBookOf(venue, position);
  if (!book) return;
  inAction(book, position.account, (action) => {
    cancelAll(action);
    closeOut(action, abs(position.base));
  });
}

function closeOut(action, lots) {
  const isBid = action.position.base < 0n;
  return action.take(isBid, ANY_PRICE[isBid ? "bid" : "ask"], lots);
}

/** One transaction quotes and cancels in one mode, and then quotes in the other. */
function changeMind(venue) {
  const { chain } = venue;
  const book = chain.pick(tradingBooks(venue));
  const account = book && chain.pick(venue.accounts.filter((id) => !book.engine.positionOf(id, book.market)));
  if (!account) return;
  const [first, second] = chain.chance(0.5) ? ["cross", "isolated"] : ["isolated", "cross"];
  const rest = (action) => submitAny(action, { ticks: 8, rests: true });
  const restAndCancel = (action) => {
    rest(action);
    cancelAll(action);
  };
  inAction(book, account, restAndCancel, first);
  if (book.engine.positionOf(account, book.market)) return;
  inAction(book, account, rest, second);
  venue.reach("both modes in one transaction");
}

function withdraw({ chain, engines }) {
  const engine = chain.pick(engines);
  const namespace = chain.pick(engine.namespaces.filter(({ margin, lockedAt }) => margin > 0n && !lockedAt));
  if (namespace) engine.addMargin(namespace, -engine.thresholds(namespace).withdrawable);
}

function settleFunding(venue) {
  const position = anyPosition(venue, ({ base }) => base !== 0n);
  position?.market.engine.settleFunding(position);
}

function liquidate(venue) {
  const healthOf = ({ market, namespace }) => market.engine.thresholds(namespace).health;
  const position = anyPosition(venue, (one) => one.base !== 0n && tradingBookOf(venue, one) && healthOf(one) < 0n);
  if (!position) return;
  const { account, market, namespace } = position;
  inAction(tradingBookOf(venue, position), account, (action) => {
    const { engine, chain } = action;
    const [liquidator, before] = [chain.pick(venue.people), healthOf(position)];
    if (!namespace.lockedAt) engine.setLock(namespace, true);
    cancelAll(action);
    const lots = closeOut(action, abs(position.base) / chain.pick([1n, 2n, 4n]));
    if (lots === 0n) return;
    engine.addMargin(namespace, -engine.atomsOf(market, market.markPrice, lots, market.risk.liquidationFeePps));
    const after = healthOf(position);
    const at = engine.emit("PerpPositionLiquidated", account, market.id, namespace.id, liquidator, lots, before, after);
    engine.finished.push({ type: "liquidation", position: at, market, namespace, liquidator, lots, before, after });
    if (after >= 0n) engine.setLock(namespace, false);
    venue.reach(`${position.mode} liquidation`);
  });
}

/** The account pays its way out of a lock. */
function recover(venue) {
  const engine = venue.chain.pick(venue.engines);
  const namespace = venue.chain.pick(engine.namespaces.filter(({ lockedAt }) => lockedAt));
  if (!namespace) return;
  if (namespace.lockedAt < venue.chain.time) venue.reach("a lock that outlasts its block");
  engine.addMargin(namespace, abs(engine.thresholds(namespace).health));
  engine.setLock(namespace, false);
}

/** Each move with its weight. */
export const TRADING = [
  [24, quote],
  [12, take],
  [3, requote],
  [6, reduce],
  [6, cancel],
  [9, leave],
  [4, changeMind],
  [5, withdraw],
  [4, settleFunding],
  [9, liquidate],
  [2, recover],
  [9, (venue) => venue.chain.pick(venue.markets)?.movePrices()],
  [7, (venue) => venue.chain.pick(venue.markets)?.accrueFunding()],
];
