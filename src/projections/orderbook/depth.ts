import type { ActiveOrder, L2Level } from "../../gen/tables/orderbook_orders.js";
import { lesser } from "../../modules/fixed-point.js";
import type { RowOf } from "../../rows/row.js";
import {
  type BandRow,
  type BandTerms,
  inferBandQuotes,
  inferMinimumExecutableSize,
  type MarketTerms,
} from "./inferences.js";

export interface Level {
  /** In the market's price units. */
  readonly price: number;
  /** In its size units, `passiveSize` included. */
  readonly size: bigint;
  /** The part that is inferred from passive bands. */
  readonly passiveSize: bigint;
  readonly orderCount: number;
}

/** Best price first on each side. */
export interface Depth {
  readonly bids: readonly Level[];
  readonly asks: readonly Level[];
}

type Resting = Pick<RowOf<L2Level>, "chain_id" | "order_book" | "side" | "price" | "stored_size">;
type OrderRow = Resting & Pick<RowOf<ActiveOrder>, "min_size_after_block">;

/** A market, and with it the rows of its passive bands if their inferred depth is wanted. */
export type Book =
  | { readonly market: MarketTerms; readonly bands?: undefined }
  | { readonly market: BandTerms; readonly bands: Iterable<BandRow> };

/**
 * What the book stores at each price, from its `l2_level` rows or its `active_order` rows.
 * Rows of other books, and deleted ones, are passed over.
 *
 * @example
 * const { bids, asks } = storedL2({ market, bands }, levels);
 */
export function storedL2(book: Book, rows: Iterable<Resting & { readonly order_count?: number }>): Depth {
  return sumByPrice(book, rows, (row) => BigInt(row.stored_size));
}

export interface ExecutableOptions {
  /** Replaces our inference of the book's unpublished `minimumExecutableSizeAtPrice`. */
  readonly minimumExecutableSize?: (market: MarketTerms, price: number) => bigint;
}

/**
 * What can be filled at a block. After its `min_size_after_block`, an order counts for the minimum size at most.
 *
 * @example
 * const { bids, asks } = executableL2({ market }, orders, { number: 113_700_000 });
 */
export function executableL2(
  book: Book,
  orders: Iterable<OrderRow>,
  block: { readonly number: number | bigint },
  { minimumExecutableSize = inferMinimumExecutableSize }: ExecutableOptions = {},
): Depth {
  if (!(block.number >= 0)) throw new RangeError("Executable depth depends on the block: give its number.");
  return sumByPrice(book, orders, ({ stored_size, price, min_size_after_block: boundary }) => {
    const size = BigInt(stored_size);
    if (boundary === 0 || block.number <= boundary) return size;
    return lesser(size, minimumExecutableSize(book.market, price));
  });
}

function sumByPrice<Row extends Resting & { readonly order_count?: number }>(
  book: Book,
  rows: Iterable<Row>,
  sizeOf: (row: Row) => bigint,
): Depth {
  const bids = new Map<number, Level>();
  const asks = new Map<number, Level>();
  const add = (side: string, { price, size, passiveSize, orderCount }: Level) => {
    if (size === 0n) return;
    const levels = side === "bid" ? bids : asks;
    const sum = levels.get(price) ?? { size: 0n, passiveSize: 0n, orderCount: 0 };
    levels.set(price, {
      price,
      size: sum.size + size,
      passiveSize: sum.passiveSize + passiveSize,
      orderCount: sum.orderCount + orderCount,
    });
  };
  // A deleted row has no order_book.
  const belongs = (row: Pick<Resting, "chain_id" | "order_book">) =>
    row.order_book === book.market.order_book && row.chain_id === book.market.chain_id;
  for (const row of rows) {
    if (belongs(row)) {
      add(row.side, { price: row.price, size: sizeOf(row), passiveSize: 0n, orderCount: row.order_count ?? 1 });
    }
  }
  if (book.bands) {
    const quotes = [...book.bands].filter(belongs).flatMap((band) => inferBandQuotes(book.market, band));
    for (const { side, price, size } of quotes) add(side, { price, size, passiveSize: size, orderCount: 0 });
  }
  return {
    bids: [...bids.values()].sort((a, b) => b.price - a.price),
    asks: [...asks.values()].sort((a, b) => a.price - b.price),
  };
}
