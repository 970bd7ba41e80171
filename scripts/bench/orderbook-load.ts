// A chain of the traffic that packed records exist for: makers who requote whole ladders, and takers who sweep them.
import {
  BASE,
  exchangeOf,
  fill,
  fromCore,
  live,
  QUOTE,
  registration,
  trades,
  updates,
} from "../../test/orderbook/exchange.js";
import { addressOf } from "../../test/support/fold.js";

const BOOKS = [0xb1, 0xb2, 0xb3, 0xb4].map(addressOf);
const [MAKERS, LEVELS, SWEPT] = [3, 10, 4];

/** In each block, on one book, every maker moves all 20 orders and loses its 4 best asks to a taker. */
export function requotingChain(blockCount: number) {
  let [orderId, tradeId] = [1, 1];
  const blocks = Array.from({ length: blockCount }, (_, block) => {
    const book = BOOKS[block % BOOKS.length];
    const middle = 270_000 + Math.round(300 * Math.sin(block / 40));
    return Array.from({ length: MAKERS }, (_, i) => {
      const orders = Array.from({ length: 2 * LEVELS }, (_, slot) => ({
        maker: i + 1,
        slot,
        id: orderId++,
        side: slot < LEVELS ? "ask" : "bid",
        price: slot < LEVELS ? middle + 1 + slot : middle - 1 - (slot - LEVELS),
        size: 330_000_000 + (orderId % 977) * 1000,
      }));
      const fills = orders.slice(0, SWEPT).map((order) => fill({ ...order, trade: tradeId++ }));
      const balances = [BASE, QUOTE].map((token) =>
        fromCore("SpotReserveUpdated", {
          userId: i + 1,
          token,
          freeBalance: 10n ** 20n,
          reservedBalance: BigInt(orderId),
        }),
      );
      return [...balances, updates(orders.map(live), book), trades(fills, book)];
    }).flat();
  });
  return exchangeOf([BOOKS.map((book) => registration("D", book)), ...blocks]);
}
