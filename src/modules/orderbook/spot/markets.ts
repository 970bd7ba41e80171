// Spot markets, as their routers register them.
import { type SpotMarket, spotMarketTable } from "../../../gen/tables/orderbook_spot.js";
import { all, BlockrowsError, defineCollection, type FoldBlock, type State } from "../../kit/index.js";
import { coreGetters } from "../accounts/contracts.js";
import { implementations } from "../governance/index.js";
import { bookGetters, type RouterEvent } from "./contracts.js";
import type { Scales } from "./math.js";

/** What a book's records need of its market. */
export interface BookTerms extends Scales {
  /** Those that have registered it. */
  readonly routers: readonly string[];
  readonly baseToken: string;
  readonly quoteToken: string;
  /** Base atoms in one size unit. Unset where that is no whole number, as the rounding is not published. */
  readonly multiplier?: bigint;
}

export const bookTerms = defineCollection<BookTerms>("orderbook.spot_book_terms");

/** The router's log has only addresses in revision C, and not every parameter in D. */
export function* readMarket(book: string, baseToken: string) {
  const [core, params, quoteDecimals, spreadTicks, marketState] = yield* all([
    bookGetters.accountCore(book),
    bookGetters.getMarketParams(book),
    bookGetters.quoteTokenDecimals(book),
    bookGetters.passiveSpreadTicks(book),
    bookGetters.marketState(book),
  ]);
  return {
    account_core: core,
    base_decimals: yield* coreGetters.getSpotTokenDecimals(core, baseToken),
    quote_decimals: quoteDecimals,
    price_precision: params.pricePrecision,
    size_precision: params.sizePrecision,
    tick_size: params.tickSize,
    passive_spread_ticks: spreadTicks,
    min_quote_notional: params.minQuoteNotional,
    max_quote_notional: params.maxQuoteNotional,
    taker_fee_pps: params.takerFeePps,
    maker_fee_pps: params.makerFeePps,
    market_state: marketState,
  } satisfies Partial<SpotMarket>;
}

export type Registration = Extract<RouterEvent, { name: "SpotMarketRegistered" }>;

export function registerMarket({ args, log }: Registration, block: FoldBlock<unknown>, state: State): void {
  const { orderBook, baseToken, quoteToken } = args;
  const routers = state.of(bookTerms).get(orderBook)?.routers ?? [];
  if (routers.includes(log.address)) return;
  const market = block.read(readMarket(orderBook, baseToken));
  if (market.price_precision === 0 || market.size_precision === 0n) {
    throw new BlockrowsError(`book ${orderBook} has a precision of zero: check the manifest's entry for this router.`);
  }
  state.of(spotMarketTable).set(`${log.address}:${orderBook}`, {
    router: log.address,
    order_book: orderBook,
    base_token: baseToken,
    quote_token: quoteToken,
    ...market,
    implementation: state.of(implementations).get(orderBook),
    created_at: BigInt(block.timestamp),
    transaction_hash: log.transactionHash,
    log_index: log.logIndex,
  });
  const baseScale = 10n ** BigInt(market.base_decimals);
  state.of(bookTerms).set(orderBook, {
    routers: [...routers, log.address],
    baseToken,
    quoteToken,
    pricePrecision: market.price_precision,
    sizePrecision: market.size_precision,
    quoteScale: 10n ** BigInt(market.quote_decimals),
    multiplier: baseScale % market.size_precision === 0n ? baseScale / market.size_precision : undefined,
  });
}

export function updateMarket(state: State, book: string, columns: Partial<SpotMarket>): void {
  for (const router of state.of(bookTerms).require(book).routers) {
    Object.assign(state.of(spotMarketTable).edit(`${router}:${book}`), columns);
  }
}
