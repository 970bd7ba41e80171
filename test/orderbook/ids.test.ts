import { expect, test } from "vitest";
import { idsOf } from "../../src/modules/orderbook/orders/ids.js";

test("gives each slot, order and level its own id, also once the kept ones have been forgotten", () => {
  const wrong = [];
  for (let i = 0; i < 50_000; i++) {
    const [book, account, slot] = [`0xb${i % 3}`, 2 ** 40 - 1 - (i % 101), i % 62];
    const [side, price] = [i % 2 ? "bid" : "ask", 2 ** 32 - 1 - (i >> 3)];
    const ids = idsOf(book).slot(account, slot);
    const given = [ids.active, ids.history(BigInt(i)), ids.history(0n), idsOf(book).level(side, price)];
    const active = `${book}:${account}:${slot}`;
    if (given.join() !== `${active},${active}:${i},${active}:0,${book}:${side}:${price}`) wrong.push(given);
  }
  expect(wrong).toEqual([]);
});
