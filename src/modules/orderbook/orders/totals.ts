import type { ActiveOrder } from "../../../gen/tables/orderbook_orders.js";
import type { Store } from "../../kit/index.js";

type Order = Readonly<ActiveOrder>;

interface Total {
  stored_size: bigint;
  order_count: number;
}

interface Grouping<T> {
  /** Orders of one book and side with the same number are summed together. */
  groupOf(order: Order): number;
  /** The id of the order's total, and that total with no order in it. */
  emptyTotal(order: Order): [id: string, total: T];
}

/** Sums of resting orders, each of which ends with its last order. Make one a block. */
export class Totals<T extends Total> {
  /** A block returns to few totals many times, and a number is much quicker to look up than a new id. */
  readonly #byBook = new Map<string, Map<number, { id: string; total: T }>>();

  constructor(
    private readonly store: Store<T>,
    private readonly grouping: Grouping<T>,
  ) {}

  /** Gives the total, which may be changed further. */
  add(order: Order, size: bigint, count: number): T {
    let opened = this.#byBook.get(order.order_book);
    if (!opened) {
      opened = new Map();
      this.#byBook.set(order.order_book, opened);
    }
    const group = 2 * this.grouping.groupOf(order) + (order.side === "bid" ? 1 : 0);
    let entry = opened.get(group);
    if (!entry) {
      const [id, empty] = this.grouping.emptyTotal(order);
      entry = { id, total: this.store.edit(id, empty) };
      opened.set(group, entry);
    }
    const { id, total } = entry;
    // This block may have deleted it already.
    if (total.order_count === 0) this.store.set(id, total);
    total.stored_size += size;
    total.order_count += count;
    if (total.order_count === 0) this.store.delete(id);
    return total;
  }
}
