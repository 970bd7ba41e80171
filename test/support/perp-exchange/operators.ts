// What those who run a venue do: deploy, route, configure, upgrade and hand over.
import { ROLES } from "./contracts.js";
import { Engine } from "./engine.js";
import { Book, Market } from "./market.js";
import { encodeLog, ZERO_ADDRESS } from "./wire.js";

/** Runs one of the steps at once, and the other at once or later, perhaps in another block. */
function inAnyOrder(venue, ...steps) {
  const [first, second] = venue.chain.chance(0.5) ? steps : steps.reverse();
  first();
  if (venue.chain.chance(0.5)) second();
  else venue.postponed.push(second);
}

export function deployEngine(venue, marketIds) {
  const engine = new Engine(venue, "perp_engine").deployAsProxy();
  venue.engines.push(engine);
  const markets = marketIds.map((id) => new Market(engine, id));
  inAnyOrder(
    venue,
    () => venue.core.authorize(engine, true),
    () => venue.router.list(engine, true),
  );
  return markets;
}

export function deployBook(market, { announced = true } = {}) {
  const book = new Book(market).deployAsProxy();
  const { venue, engine } = book;
  const route = () => venue.core.route(market.id, engine, book, true);
  if (announced) inAnyOrder(venue, route, () => venue.router.announce(book));
  else route();
}

function reroute(venue) {
  const { chain, core } = venue;
  const book = chain.pick(venue.books);
  if (!book) return;
  const { market, engine } = book;
  chain.pick([
    () => deployBook(chain.pick(venue.markets), { announced: chain.chance(0.5) }),
    () => deployBook(chain.pick(venue.markets), { announced: false }),
    () => core.route(market.id, engine, book, true),
    () => core.route(market.id, engine, book, false),
    () => core.route(market.id, engine, null, chain.chance(0.5)),
    () => core.route(market.id, chain.pick(venue.engines), book, true),
  ])();
}

/** Undoes whatever stops a market from trading. */
function repair(venue) {
  const { chain, core } = venue;
  for (const id of new Set(venue.books.map(({ market }) => market.id))) {
    const books = venue.books.filter(({ market }) => market.id === id);
    const book = books.find(({ authorized }) => authorized) ?? chain.pick(books);
    if (!book.authorized) core.route(id, book.engine, book, true);
    if (!core.engines.has(book.engine)) core.authorize(book.engine, true);
    if (book.state !== 0) book.setState(0);
    if (book.market.markPrice === 0) book.market.movePrices();
  }
}

function relist({ chain, core, router, engines }) {
  if (chain.chance(0.5)) core.authorize(chain.pick(engines), chain.chance(0.5));
  else router.list(chain.pick(engines), chain.chance(0.5));
}

/** Another venue's word on an engine or a book grants nothing. */
function meddle(venue) {
  const { chain, core, router, neighbour } = venue;
  const book = chain.pick(neighbour?.books ?? []);
  if (!book) return;
  chain.pick([
    () => core.authorize(book.engine, !neighbour.core.engines.has(book.engine)),
    () => router.list(book.engine, true),
    () => core.route(book.market.id, book.engine, book, !book.authorized),
  ])();
  venue.reach("a word on another AccountCore's engine");
}

function upgrade(venue) {
  const { chain } = venue;
  const contract = chain.pick(chain.chance(0.5) ? venue.engines : venue.proxies);
  contract.upgrade();
  if (!(contract instanceof Engine)) return;
  contract.maxCrossRestingOrders = chain.between(6, 20);
  if (chain.chance(0.3)) contract.quoteAsset = chain.address();
  venue.reach("an engine upgrade");
}

function govern(venue) {
  const { chain, people } = venue;
  const contract = chain.pick(venue.proxies.filter(({ handovers }) => handovers.size > 0)) ?? chain.pick(venue.proxies);
  const candidate = chain.pick([...contract.handovers.keys()]);
  chain.pick([
    () => chain.pick(venue.proxies).setAuthority(chain.address()),
    () => contract.transferOwnership(chain.pick([...people, ZERO_ADDRESS])),
    () => contract.requestHandover(chain.pick(people)),
    () => contract.requestHandover(chain.pick(people)),
    () => contract.cancelHandover(chain.pick(people)),
    () => candidate && contract.completeHandover(candidate),
  ])();
}

function configureHook({ chain, hooks }) {
  const [hook, index] = [chain.pick(hooks), chain.between(0, 1)];
  const word = chain.chance(0.4) ? `0x${"00".repeat(32)}` : chain.bytes(32);
  if (chain.chance(0.4)) hook.setParameter(index, BigInt(word));
  else hook.setSlot(index, word);
}

/** A log of the AccountCore that is not the perps', and a perp topic with a broken body from a stranger. */
function makeNoise({ chain, core, people }) {
  core.emit("Deposit", 1, people[0], people[1], 5n);
  chain.emitRaw(chain.address(), { ...encodeLog("PerpFillSettled", [1, 1, true, 1, 1n, 1n]), data: "0x01" });
}

/** Each move with its weight. */
export const OPERATING = [
  [2, reroute],
  [6, repair],
  [1, relist],
  [1, meddle],
  [1, upgrade],
  [3, govern],
  [2, configureHook],
  [1, makeNoise],
  [1, ({ chain, markets }) => chain.pick(markets).configure()],
  [0.5, ({ chain, books }) => chain.pick(books)?.setState(chain.between(1, 2))],
  [2, ({ chain, authority, people }) => authority.setRole(chain.pick(ROLES), chain.pick(people), chain.chance(0.5))],
  [1, ({ chain, keepers, people }) => keepers.setKeeper(chain.pick(people), chain.chance(0.6))],
];
