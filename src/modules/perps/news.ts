// News is what AccountCores and routers say of engines, books and routes. These are the getters that it calls for.
import { type Block, type Event, optional, type Reading, ZERO_ADDRESS } from "../kit/index.js";
import { EARLY_ROUTER, forEachTyped, KINDS } from "./contracts.js";
import type { CoreEvent, Route, RouterEvent } from "./events.js";
import { refuseIfBeforeStart } from "./late-start.js";
import type { PerpWire } from "./wire.js";

type News = CoreEvent | RouterEvent;

/** Visits the AccountCores' news first, so that a router's is judged by the block's last routes. */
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
export function* readAuthorization(wire: PerpWire, news: RouterEvent): Reading<boolean | undefined> {
  if (news.type === "engineListed") {
    const { account_core } = yield* wire.getters.engine(news.engine);
    return yield* optional(wire.getters.engineAuthorized(account_core, news.engine));
  }
  const { account_core, engine, market_id } = yield* readBook(wire, news.orderBook);
  const route = yield* optional(wire.getters.route(account_core, market_id));
  return route && routesTo(route, news.orderBook, engine);
}

export const upgradesOf = (kind: string, { events }: Block<Event>) =>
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

/** An engine that was listed unseen would have no row, and a book that was deployed unseen a wrong `created_at`. */
export function refuseEarlyNews(wire: PerpWire, { number, events }: Block<Event>): void {
  for (const event of events) {
    if (event.kind === EARLY_ROUTER && wire.router.translate({ ...event, kind: KINDS.router }).length > 0) {
      refuseIfBeforeStart(event, number, "names an engine or a book");
    }
  }
}
