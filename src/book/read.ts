// Reads a market from the `_latest` views that a SQLite sink and a mirror both have.
import { l2LevelTable, type Trade } from "../gen/tables/orderbook_orders.js";
import { passiveBandTable, type SpotMarket, spotMarketTable } from "../gen/tables/orderbook_spot.js";
import { type Depth, storedL2 } from "../projections/orderbook/index.js";
import type { RowOf } from "../rows/row.js";
import { BlockrowsError, messageOf } from "../support/errors.js";
import { type Database, openDatabaseToRead, transaction } from "../support/sqlite.js";
import { lastTrades, liveRows, select } from "./rows.js";

export type Market = RowOf<SpotMarket>;

export interface MarketView {
  readonly market: Market;
  readonly depth: Depth;
  /** Newest first. */
  readonly trades: readonly RowOf<Trade>[];
}

export interface BookQuery {
  /** The book's address or its first digits. */
  readonly market?: string;
  readonly chainId?: number;
  readonly trades: number;
}

/** Gives the market that the query names. If it names none and there are several, gives them to choose from. */
export function readBook(path: string, query: BookQuery): MarketView | Market[] {
  try {
    const database = openDatabaseToRead(path);
    try {
      return transaction(database, () => readMarket(database, path, query), "DEFERRED");
    } finally {
      database.close();
    }
  } catch (error) {
    if (error instanceof BlockrowsError) throw error;
    throw new BlockrowsError(
      `Cannot read an order book from ${path} (${messageOf(error)}): give the file of a sqlite: sink or mirror that has the orderbook tables.`,
      { cause: error },
    );
  }
}

export function readMarket(database: Database, path: string, query: BookQuery): MarketView | Market[] {
  const all = select(database, spotMarketTable, "GROUP BY chain_id, order_book ORDER BY chain_id, block_num");
  if (all.length === 0) {
    throw new BlockrowsError(`${path} has no spot market: fill it from the router's deployment on.`);
  }
  const typed = query.market?.trim().toLowerCase() ?? "";
  const start = typed.startsWith("0x") ? typed : `0x${typed}`;
  const matches = all.filter(
    ({ chain_id, order_book }) => order_book.startsWith(start) && chain_id === (query.chainId ?? chain_id),
  );
  const [market] = matches;
  if (!market) {
    throw new BlockrowsError(`${path} has no such market: leave out --market and --chain-id to see those it has.`);
  }
  if (matches.length > 1) {
    if (query.market === undefined) return matches;
    throw new BlockrowsError(`${matches.length} markets start with ${start}: give more of the address, or --chain-id.`);
  }
  const bands = liveRows(database, passiveBandTable, market);
  return {
    market,
    depth: storedL2({ market, bands }, liveRows(database, l2LevelTable, market)),
    trades: lastTrades(database, market, query.trades),
  };
}
