// One book's rows, found through the index of keys, so that the time does not grow with the file's history.
import { lastTradeTable, type Trade, tradeTable } from "../gen/tables/orderbook_orders.js";
import type { SpotMarket } from "../gen/tables/orderbook_spot.js";
import type { RowOf } from "../rows/row.js";
import { keyPrefix, type Table } from "../rows/table.js";
import { type Database, quoteIdentifier } from "../support/sqlite.js";

type Book = Pick<RowOf<SpotMarket>, "chain_id" | "order_book">;

const OF_BOOK = "WHERE ordering_key > ? AND ordering_key < ?";

export function select<Entity extends object>(
  database: Database,
  table: Table<Entity>,
  rest: string,
  ...values: string[]
) {
  const rows = database.prepare(`SELECT * FROM ${quoteIdentifier(`${table.name}_latest`)} ${rest}`).all(...values);
  return rows as RowOf<Entity>[];
}

const keyOf = (table: Table, book: Book) => keyPrefix(table, book.chain_id) + book.order_book;

/** Bounds all keys that start with the book's and a colon: the semicolon is the next character. */
const keyRange = (table: Table, book: Book) => [`${keyOf(table, book)}:`, `${keyOf(table, book)};`];

/** A sink's view would visit every row that a key has ever had, so there this steps from key to key. */
export function liveRows<Entity extends object>(database: Database, table: Table<Entity>, book: Book) {
  const hasHistory = database.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?").get(table.name);
  if (!hasHistory) return select(database, table, OF_BOOK, ...keyRange(table, book));
  const history = quoteIdentifier(table.name);
  const query = database.prepare(`
    WITH RECURSIVE keys (key) AS (
      SELECT ?
      UNION ALL
      SELECT (SELECT min(ordering_key) FROM ${history} WHERE ordering_key > key AND ordering_key < ?)
      FROM keys WHERE key IS NOT NULL
    )
    SELECT latest.* FROM keys CROSS JOIN ${history} AS latest
    WHERE latest.deleted IS NULL AND latest.rowid = (
      SELECT rowid FROM ${history} WHERE ordering_key = key ORDER BY chain_id DESC, block_num DESC LIMIT 1
    )`);
  return query.all(...keyRange(table, book)) as RowOf<Entity>[];
}

/** Newest first. */
export function lastTrades(database: Database, book: Book, count: number): RowOf<Trade>[] {
  const run = endOfFirstRun(database, book, count);
  const [observed] = select(database, lastTradeTable, "WHERE ordering_key = ?", keyOf(lastTradeTable, book));
  if (run.length === count && observed && run[0] && run[0].block_num >= observed.block_num) return run;
  // There are few trades, or the file has a gap.
  const newest = `${OF_BOOK} ORDER BY length(trade_id) DESC, trade_id DESC LIMIT ${count}`;
  return select(database, tradeTable, newest, ...keyRange(tradeTable, book));
}

/** The index sorts ids as text, with 9 after 10. But they rise by one, so a bisection finds the last. */
function endOfFirstRun(database: Database, book: Book, count: number): RowOf<Trade>[] {
  const [first] = select(database, tradeTable, `${OF_BOOK} LIMIT 1`, ...keyRange(tradeTable, book));
  if (!first) return [];
  const tradeAt = (id: bigint) =>
    select(database, tradeTable, "WHERE ordering_key = ?", `${keyOf(tradeTable, book)}:${id}`)[0];
  let last = BigInt(first.trade_id);
  for (let step = 2n ** 63n; step > 0n; step /= 2n) if (tradeAt(last + step)) last += step;
  const trades = [];
  for (let trade = tradeAt(last); trade && trades.length < count; trade = tradeAt(--last)) trades.push(trade);
  return trades;
}
