// Engines, books and routes. An AccountCore decides who may settle; a router only says what exists.
import {
  perpBookTable,
  perpEngineTable,
  perpRouteChangeTable,
  perpRouteTable,
} from "../../gen/tables/orderbook_perp_markets.js";
import {
  BlockrowsError,
  defineCollection,
  type Event,
  type FoldBlock,
  type RawLog,
  type State,
  ZERO_ADDRESS,
} from "../kit/index.js";
import { implementations } from "../orderbook/governance/index.js";
import { inconsistent, KINDS } from "./contracts.js";
import type { CoreEvent, RouterEvent } from "./events.js";
import { forEachNews, readAuthorization, readBook, routesTo, upgradesOf } from "./news.js";
import type { PerpWire } from "./wire.js";

type Links = Record<"routers" | "books" | "authorizedBy", readonly string[]>;

/** By engine, the contracts that have to do with it. */
export const engineLinks = defineCollection<Links>("perps.engine_links");
const NO_LINKS: Links = { routers: [], books: [], authorizedBy: [] };

export const registryTables = [perpEngineTable, perpRouteTable, perpRouteChangeTable, perpBookTable];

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
      else this.#foldRouterNews(news, log.address);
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
    const routes = this.state.of(perpRouteTable);
    const id = `${log.address}:${market_id}`;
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
    if (previous !== ZERO_ADDRESS) this.#updateAuthorized(previous);
  }

  #authorize(engine: string, core: string, authorized: boolean): void {
    this.#link(engine, "authorizedBy", core, authorized);
    for (const router of this.#linksOf(engine).routers) {
      const row = this.state.of(perpEngineTable).edit(`${router}:${engine}`);
      if (row.account_core === core) row.authorized = authorized;
    }
  }

  /** Logs of an AccountCore that match nothing in the wire are not seen at all, so its getters must agree here. */
  #foldRouterNews(news: RouterEvent, router: string): void {
    const row =
      news.type === "engineListed"
        ? this.#addEngine(router, news.engine, news.listed)
        : Object.assign(this.#addBook(news.orderBook), { router });
    const authorized = this.block.read(readAuthorization(this.wire, news));
    if (authorized !== undefined && authorized !== row.authorized) {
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
    return this.#updateAuthorized(order_book);
  }

  #updateAuthorized(order_book: string) {
    const book = this.state.of(perpBookTable).edit(order_book);
    const route = this.state.of(perpRouteTable).get(`${book.account_core}:${book.market_id}`);
    book.authorized =
      route !== undefined && routesTo({ ...route, orderBook: route.order_book }, order_book, book.engine);
    return book;
  }

  #checkListed(engine: string, core: string): void {
    if (this.block.contracts.some(({ protocol, address }) => protocol === KINDS.accountCore && address === core)) {
      return;
    }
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
