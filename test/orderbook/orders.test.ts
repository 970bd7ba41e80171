import { describe, expect, test } from "vitest";
import { addressOf, FIRST_TIMESTAMP } from "../support/fold.js";
import {
  ADMIN,
  answer,
  BASE,
  BOOK,
  CORE,
  deletion,
  fill,
  foldExchange,
  fromBook,
  fromCore,
  live,
  QUOTE,
  ROUTER,
  registration,
  trades,
  updates,
  ZERO,
} from "./exchange.js";

/** The first of the blocks given is block 2. */
const trading = (blocks, options = {}) => foldExchange([[registration(options.revision)], ...blocks], options);
const THIRD_BLOCK_TIME = FIRST_TIMESTAMP + 24;

describe("an order", () => {
  test("belongs to the record's maker, not to the account that acted", async () => {
    const { rowsOf } = await trading([[updates([live({ maker: 4, slot: 61, minSizeAfter: 90, fee: 3000 })])]]);
    expect(rowsOf("active_order")).toMatchObject([
      { account_id: 4, slot: 61, stored_size: "50", min_size_after_block: 90, maker_fee_pps: 3000 },
    ]);
  });

  test("gets a new id and the queue's tail when replaced at the same price", async () => {
    const { row } = await trading([[updates([live({}), live({ slot: 1, id: 2 })])], [updates([live({ id: 3 })])]]);
    expect(row("order_history", BOOK, 1, 0, 1)).toMatchObject({ status: "replaced", closed_at: `${THIRD_BLOCK_TIME}` });
    expect(row("active_order", BOOK, 1, 0)).toMatchObject({ order_id: "3", placed_at: `${THIRD_BLOCK_TIME}` });
    expect(row("l2_level", BOOK, "ask", 1000)).toMatchObject({ stored_size: "100", order_count: 2 });
  });

  test("takes updatedSize as its size, though that is less than size minus fill", async () => {
    const { row } = await trading([[updates([live({})])], [trades([fill({ size: 10, left: 25 })])]]);
    expect(row("order_history", BOOK, 1, 0, 1)).toMatchObject({ status: "open", stored_size: "25", filled_size: "10" });
    expect(row("l2_level", BOOK, "ask", 1000).stored_size).toBe("25");
  });

  test("ends with its level and reserve when a fill leaves nothing, with no deletion record", async () => {
    const { row } = await trading([[updates([live({})])], [trades([fill({ size: 49 })])]]);
    expect(row("order_history", BOOK, 1, 0, 1)).toMatchObject({
      status: "filled",
      stored_size: "0",
      filled_size: "49",
    });
    const ended = [
      row("active_order", BOOK, 1, 0),
      row("l2_level", BOOK, "ask", 1000),
      row("spot_book_reserve", BOOK, 1, BASE),
    ];
    expect(ended.map(({ deleted }) => deleted)).toEqual([true, true, true]);
  });

  test("that is placed and cancelled in one block has history and nothing else", async () => {
    const { rowsOf } = await trading([[updates([live({}), deletion({ outcome: 8 })])]]);
    expect(rowsOf("order_history")).toMatchObject([{ status: "cancelled", close_outcome: 8 }]);
    expect([...rowsOf("active_order"), ...rowsOf("l2_level")]).toEqual([]);
  });

  test("is untouched by sentinels and by passive fills that name its slot", async () => {
    const sentinel = (slot) => deletion({ maker: 0, slot, price: 0, size: 0, id: 0, outcome: 9 });
    const later = [updates([sentinel(0), sentinel(255)]), trades([fill({ maker: 0, passive: true })])];
    const { rowsOf } = await trading([[updates([live({})])], later]);
    expect([rowsOf("active_order").length, rowsOf("trade").length]).toEqual([1, 1]);
  });

  test("is kept apart from one with the same ids on another book", async () => {
    const other = addressOf(0xb1);
    const placed = [registration("D", other), updates([live({})]), updates([live({ size: 7 })], other)];
    const { row } = await trading([placed, [updates([deletion({})])]]);
    expect([row("active_order", BOOK, 1, 0).deleted, row("active_order", other, 1, 0).stored_size]).toEqual([
      true,
      "7",
    ]);
  });
});

test("a book's reserve sums an account's asks in base atoms, and leaves out the bids' unpublished amount", async () => {
  const orders = [
    live({}),
    live({ slot: 1, id: 2, price: 1100, size: 25 }),
    live({ slot: 2, id: 3, side: "bid", price: 900 }),
  ];
  const { row } = await trading([[updates(orders)]]);
  expect(row("spot_book_reserve", BOOK, 1, BASE)).toMatchObject({
    order_count: 2,
    base_reserved: "750000000000000000",
  });
  expect(row("spot_book_reserve", BOOK, 1, QUOTE)).toMatchObject({ order_count: 1, stored_size: "50" });
  expect(row("spot_book_reserve", BOOK, 1, QUOTE)).not.toHaveProperty("base_reserved");
});

test("a trade's notional is rounded down to a price unit before it is scaled", async () => {
  const { row } = await trading([[trades([fill({ passive: true, price: 1999, size: 33 })])]]);
  // 19.99 x 0.33 is 6.5967.
  expect(row("trade", BOOK, 1)).toMatchObject({ quote_notional: "6590000", base_amount: "330000000000000000" });
});

test("the last trade observation is the final record's price, and only a trade changes it", async () => {
  const fills = [fill({ size: 50 }), fill({ passive: true, price: 1234, trade: 2 })];
  const { rowsOf } = await trading([[updates([live({})])], [trades(fills)], [updates([live({ id: 2 })])]]);
  expect(rowsOf("last_trade")).toMatchObject([{ price_x8: "1234000000", observed_at: THIRD_BLOCK_TIME }]);
});

describe("the run stops, naming the block, log and book,", () => {
  const place = `In block 3: log 0 of kuru_order_book ${BOOK} cannot be applied, as `;
  const followedBy = (log, options = {}) => trading([[updates([live({})])], [log]], options);

  test.each([62, 63])("at an order or a fill in slot %i", async (slot) => {
    await expect(followedBy(updates([live({ slot })]))).rejects.toThrow(`${place}slot ${slot} can hold no order`);
    await expect(followedBy(trades([fill({ slot })]))).rejects.toThrow(`${place}slot ${slot} can hold no order`);
  });

  test.each([
    ["a fill of an empty slot", trades([fill({ slot: 5 })]), "it fills order 1, which is not in slot 5 of account 1"],
    ["a fill of another order", trades([fill({ id: 2 })]), "it fills order 2, which is not in slot 0 of account 1"],
    ["a deletion of another order", updates([deletion({ id: 2 })]), "it deletes order 2, which is not in slot 0"],
    ["a live order with no size", updates([live({ size: 0 })]), "order 1 is live with no size"],
    ["a torn payload", updates([live({}), "0x00"]), "its 40 bytes are not whole records of 39"],
  ])("at %s", async (_, log, fault) => {
    await expect(followedBy(log)).rejects.toThrow(place + fault);
  });

  test("at revision D's outcome bits on a revision C book", async () => {
    await expect(followedBy(updates([live({ outcome: 2 })]), { revision: "C" })).rejects.toThrow(
      `${place}a record has flags 0x84, which revision C lacks: check the manifest's revision for this block, or try another provider.`,
    );
  });

  test("at a known topic that no longer decodes", async () => {
    await expect(followedBy({ ...updates([live({})]), data: "0x" })).rejects.toThrow(
      `Log 0 of block 3 from kuru_order_book ${BOOK} is not a valid BookUpdatesPacked`,
    );
  });
});

describe("a market", () => {
  test("takes its numbers from getters, and counts its book's logs from before the router's", async () => {
    const born = [fromBook("Upgraded", { implementation: ADMIN }), updates([live({})]), registration("C")];
    const { row } = await foldExchange([born], { revision: "C" });
    expect(row("spot_market", ROUTER, BOOK)).toMatchObject({
      account_core: CORE,
      implementation: ADMIN,
      base_decimals: 18,
      max_quote_notional: "1000000000000",
      log_index: 2,
    });
    expect(row("active_order", BOOK, 1, 0).order_id).toBe("1");
  });

  test("that only the AccountCore registers is recorded there, and its book is not followed", async () => {
    const args = { orderBook: BOOK, baseToken: BASE, quoteToken: QUOTE, registrar: ADMIN };
    const { messages } = await foldExchange([[fromCore("SpotMarketRegistered", args), updates([live({})])]]);
    expect(messages.map(({ table }) => table)).toEqual(["orderbook_chain_block", "orderbook_spot_settlement"]);
  });

  test("has a hook for a maker until the zero address clears it", async () => {
    const hook = (address) => [fromBook("PostFillHookUpdated", { userId: 1, hook: address, executor: ADMIN })];
    const { rowsOf } = await trading([hook(ADMIN), hook(ZERO)]);
    expect(rowsOf("maker_hook")).toMatchObject([{ hook: ADMIN }, { deleted: true }]);
  });
});

describe("a passive band", () => {
  const snapshot = fromBook("PassiveBandUpdated", { lowPrice: 900, baseAtHigh: 5n, quoteAtLow: 6n, totalShares: 7n });
  const getter = (base, growth, blocks) =>
    answer(
      "getPassiveBand(uint32) returns (uint32, uint32, uint128, uint128, uint128, uint256, uint256)",
      [900],
      [900, 902, 6n, base, 7n, 0n, growth],
      blocks,
    );
  const passiveFill = trades([fill({ maker: 0, passive: true, price: 902, id: 900 })]);

  test("is read again after a fill, even one with no snapshot", async () => {
    const { rowsOf } = await trading([[snapshot], [passiveFill]], {
      answers: [getter(5n, 0n, {}), getter(4n, 11n, { from: 3 })],
    });
    expect(rowsOf("passive_band")).toMatchObject([
      { high_price: 902, base_at_high: "5", fee_growth_quote_x128: "0" },
      { high_price: 902, base_at_high: "4", fee_growth_quote_x128: "11" },
    ]);
  });

  test("loses its fee growth when the getter fails, so that the old value does not pass for the new", async () => {
    const { rowsOf } = await trading([[snapshot], [passiveFill]], { answers: [getter(5n, 3n, { until: 2 })] });
    expect(rowsOf("passive_band").map((row) => row.fee_growth_quote_x128)).toEqual(["3", undefined]);
  });
});
