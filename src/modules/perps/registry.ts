// Engines, books and routes. An AccountCore decides who may settle; a router only says what exists.
import {
  perpBookTable,
  perpEngineTable,
  perpRouteChangeTable,
  perpRouteTable,
} from "../../gen/tables/orderbook_perp_markets.js";
import {
  type Block,
  BlockrowsError,
  defineCollection,
  type Event,
  type FoldBlock,
  optional,
  type RawLog,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../kit/index.js";
import { implementations } from "../orderbook/governance/index.js";
import { forEachTyped, inconsistent, KINDS } from "./contracts.js";
import type { CoreEvent, Route, RouterEvent } from "./events.js";
import type { PerpWire } from "./wire.js";

type News = CoreEvent | RouterEvent;
type Links = Record<"routers" | "books" | "authorizedBy", readonly string[]>;

/** By engine, the contracts that have to do with it. */
export const engineLinks = defineCollection<Links>("perps.engine_links");
const NO_LINKS: Links = { routers: [], books: [], authorizedBy: [] };

export const registryTables = [perpEngineTable, perpRouteTable, perpRouteChangeTable, perpBookTable];

/** The AccountCores' comes first, so that a router's finds the block's last routes. */
export function forEachNews(wire: PerpWire, { events }: Block<Event>, visit: (news: News, event: Event) => void) {
  forEachTyped(wire, "accountCore", events, visit);
  forEachTyped(wire, "router", events, visit);
}

export function contractsIn(news: News): Record<"engine" | "book", string | undefined> {
  return {
    engine: "engine" in news && news.engine !== ZERO_ADDRESS ? news.engine : undefined,
    book: "orderBook" in news && news.orderBook !== ZERO_ADDRESS ? news.orderBook : undefined,
  };
}

export function* readBook({ getters }: PerpWire, book: string) {
  const terms = yield* getters.book(book);
  const { account_core, quote_asset, quote_scale } = yield* getters.engine(terms.engine);
  return { ...terms, account_core, quote_asset, quote_scale };
}

export function routesTo(route: Route, book: string, engine: string): boolean {
  return route.enabled && route.orderBook === book && route.engine === engine;
}

/** What the AccountCore itself says of a router's news, where it answers. */
function* readAuthorization(wire: PerpWire, news: RouterEvent): Reading<boolean | undefined> {
  if (news.type === "engineListed") {
    const { account_core } = yield* wire.getters.engine(news.engine);
    return yield* optional(wire.getters.engineAuthorized(account_core, news.engine));
  }
  const { account_core, engine, market_id } = yield* readBook(wire, news.orderBook);
  const route = yield* optional(wire.getters.route(account_core, market_id));
  return route && routesTo(route, news.orderBook, engine);
}

const upgradesOf = (kind: string, { events }: Block<Event>) =>
  events.filter((event) => event.name === "Upgraded" && event.kind === kind).map(({ log }) => log.address);

export function planRegistry(wire: PerpWire, block: Block<Event>): Reading<unknown>[] {
  const readings: Reading<unknown>[] = upgradesOf(KINDS.engine, block).map((engine) => wire.getters.engine(engine));
  forEachNews(wire, block, (news) => {
    const { book } = contractsIn(news);
    if (news.type === "engineListed" || news.type === "bookDeployed") readings.push(readAuthorization(wire, news));
    else if (book) readings.push(readBook(wire, book));
  });
  return readings;
}

/** Applies one block's news, ahead of its other logs: a contract's first logs come before those that name it. */
export class Registry {
  constructor(
    private readonly wire: PerpWire,
    private readonly block: FoldBlock<Event>,
    private readonly state: State,
  ) {}

  fold(): void {
    forEachNews(this.wire, this.block, (news, { log }) => {
      if (news.type === "routed") this.#route(news, log);
      else if (news.type === "engineAuthorized") this.#authorize(news.engine, log.address, news.authorized);
      else this.#mirror(news, log.address);
    });
  }

  /** Once governance has been folded. An initializer sets an engine's terms without a log. */
  foldUpgrades(): void {
    for (const book of upgradesOf(KINDS.book, this.block)) {
      this.state.of(perpBookTable).edit(book).implementation = this.state.of(implementations).get(book);
    }
    for (const engine of upgradesOf(KINDS.engine, this.block)) {
      const terms = this.block.read(this.wire.getters.engine(engine));
      const { routers, books } = this.#linksOf(engine);
      for (const router of routers) Object.assign(this.state.of(perpEngineTable).edit(`${router}:${engine}`), terms);
      const { quote_asset, quote_scale } = terms;
      for (const book of books) Object.assign(this.state.of(perpBookTable).edit(book), { quote_asset, quote_scale });
    }
  }

  #route(news: Extract<CoreEvent, { type: "routed" }>, log: RawLog): void {
    const { marketId: market_id, engine, orderBook: order_book, enabled } = news;
    const [routes, id] = [this.state.of(perpRouteTable), `${log.address}:${market_id}`];
    const previous = routes.get(id)?.order_book ?? ZERO_ADDRESS;
    const route = { account_core: log.address, market_id, engine, order_book, enabled };
    routes.set(id, route);
    this.state.of(perpRouteChangeTable).set(`${id}:${log.transactionHash}:${log.logIndex}`, {
      ...route,
      changed_at: BigInt(this.block.timestamp),
      transaction_hash: log.transactionHash,
      log_index: log.logIndex,
    });
    if (order_book !== ZERO_ADDRESS) this.#addBook(order_book);
    if (previous !== ZERO_ADDRESS) this.#judge(previous);
  }

  #authorize(engine: string, core: string, authorized: boolean): void {
    this.#link(engine, "authorizedBy", core, authorized);
    for (const router of this.#linksOf(engine).routers) {
      const row = this.state.of(perpEngineTable).edit(`${router}:${engine}`);
      if (row.account_core === core) row.authorized = authorized;
    }
  }

  /** Logs of an AccountCore that match nothing in the wire are not seen at all, so its getters must agree here. */
  #mirror(news: RouterEvent, router: string): void {
    const row =
      news.type === "engineListed"
        ? this.#addEngine(router, news.engine, news.listed)
        : Object.assign(this.#addBook(news.orderBook), { router });
    if ((this.block.read(readAuthorization(this.wire, news)) ?? row.authorized) !== row.authorized) {
      throw inconsistent(`the getters of AccountCore ${row.account_core} contradict its logs on who may settle`);
    }
  }

  #addEngine(router: string, engine: string, listed: boolean) {
    const terms = this.block.read(this.wire.getters.engine(engine));
    this.#checkListed(engine, terms.account_core);
    const authorized = this.#linksOf(engine).authorizedBy.includes(terms.account_core);
    const row = { router, engine, ...terms, listed, authorized };
    this.state.of(perpEngineTable).set(`${router}:${engine}`, row);
    this.#link(engine, "routers", router, true);
    return row;
  }

  #addBook(order_book: string) {
    if (!this.state.of(perpBookTable).get(order_book)) {
      const terms = this.block.read(readBook(this.wire, order_book));
      if (terms.price_precision === 0) throw inconsistent(`book ${order_book} has a price precision of zero`);
      this.#checkListed(terms.engine, terms.account_core);
      const created_at = BigInt(this.block.timestamp);
      this.state.of(perpBookTable).set(order_book, { order_book, ...terms, authorized: false, created_at });
      this.#link(terms.engine, "books", order_book, true);
    }
    return this.#judge(order_book);
  }

  #judge(order_book: string) {
    const book = this.state.of(perpBookTable).edit(order_book);
    const route = this.state.of(perpRouteTable).get(`${book.account_core}:${book.market_id}`);
    book.authorized =
      route !== undefined && routesTo({ ...route, orderBook: route.order_book }, order_book, book.engine);
    return book;
  }

  #checkListed(engine: string, core: string): void {
    if (this.block.contracts.some(({ protocol, address }) => protocol === KINDS.accountCore && address === core))
      return;
    throw new BlockrowsError(`engine ${engine} settles through ${core}: list that as a ${KINDS.accountCore}.`);
  }

  #linksOf(engine: string): Links {
    return this.state.of(engineLinks).get(engine) ?? NO_LINKS;
  }

  #link(engine: string, list: keyof Links, address: string, linked: boolean): void {
    const links = this.state.of(engineLinks).edit(engine, NO_LINKS);
    links[list] = links[list].filter((other) => other !== address).concat(linked ? [address] : []);
  }
}
