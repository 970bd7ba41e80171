// Makers return to the same slots and prices block after block. A new id must be built, hashed and compared letter by
// letter, while a Map finds a string that it has seen at once. So recent ids are kept. They hold no state of the fold.
import type { ActiveOrder } from "../../../gen/tables/orderbook_orders.js";

/** Past this many, all are forgotten, so memory does not grow with history. */
const MOST_KEPT = 16_384;

const books = new Map<string, BookIds>();
let latest: BookIds | undefined;
let kept = 0;

export function idsOf(book: string): BookIds {
  if (latest?.address === book) return latest;
  latest = books.get(book) ?? keep(books, book, new BookIds(book));
  return latest;
}

function keep<Key, Value>(map: Map<Key, Value>, key: Key, value: Value): Value {
  if (++kept > MOST_KEPT) {
    books.clear();
    latest = undefined;
    kept = 0;
  }
  map.set(key, value);
  return value;
}

/** A template would give a tree of strings, which is copied once to be hashed and again to be sorted. */
function flatId(...parts: (string | number | bigint)[]): string {
  return parts.join(":");
}

class BookIds {
  readonly #slots = new Map<number, SlotIds>();
  readonly #levels = new Map<number, string>();

  /** Orders that share this very string compare their books without reading it. */
  constructor(readonly address: string) {}

  /** A slot is one byte. */
  slot(account: number, slot: number): SlotIds {
    const key = 256 * account + slot;
    return this.#slots.get(key) ?? keep(this.#slots, key, new SlotIds(flatId(this.address, account, slot)));
  }

  level(side: ActiveOrder["side"], price: number): string {
    const key = 2 * price + (side === "bid" ? 1 : 0);
    return this.#levels.get(key) ?? keep(this.#levels, key, flatId(this.address, side, price));
  }
}

export class SlotIds {
  #orderId: bigint | undefined;
  #history = "";

  constructor(readonly active: string) {}

  history(orderId: bigint): string {
    if (orderId !== this.#orderId) {
      this.#orderId = orderId;
      this.#history = flatId(this.active, orderId);
    }
    return this.#history;
  }
}
