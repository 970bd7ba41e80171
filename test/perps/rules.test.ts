import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { arePricesStale, executableL2, isFundingDue } from "../../src/projections/orderbook/index.js";
import { deletion, fill, live, trades, updates } from "../orderbook/exchange.js";
import { addressOf, FIRST_TIMESTAMP } from "../support/fold.js";
import {
  ADMIN,
  answer,
  BOOK,
  BOOK_2,
  CORE,
  CROSS,
  deploy,
  ENGINE,
  entry,
  foldPerps,
  from,
  ISOLATED,
  list,
  marketOf,
  NONE,
  OPENING,
  ofMarket,
  ROUTER,
  route,
  trader,
  trading,
} from "./script.js";

const [ann, bob, annIn2] = [trader(1), trader(2), trader(1, 2)];
const crossOpening = (who, slot = 0) => [who.mode(CROSS), who.slot(slot)];
const column = (rows, name) => rows.map((row) => (row.deleted ? "deleted" : row[name]));
const NEW_BOOK = addressOf(0xb9);

describe("AccountCore's route is the authority and the router only a mirror", () => {
  test("a book that only the router deployed is not authorized", async () => {
    const { row } = await trading([[deploy(NEW_BOOK)]]);
    expect(row("perp_book", NEW_BOOK)).toMatchObject({ router: ROUTER, authorized: false });
    expect(row("perp_book", BOOK)).toMatchObject({ authorized: true });
    expect(row("perp_route", CORE, 1)).toMatchObject({ order_book: BOOK, block_num: 1 });
  });

  test("a route authorizes a book that no router knows, and takes that from the last one", async () => {
    const { history, messages } = await trading([[route(NEW_BOOK)], [route(NEW_BOOK, false)], [route(addressOf(0))]]);
    expect(column(history("perp_book", BOOK), "authorized")).toEqual([true, false]);
    expect(column(history("perp_book", NEW_BOOK), "authorized")).toEqual([true, false]);
    expect(history("perp_book", NEW_BOOK)[0]).not.toHaveProperty("router");
    expect(messages.filter(({ table }) => table === "orderbook_perp_route_change")).toHaveLength(5);
  });

  test("listing an engine does not authorize it", async () => {
    const authorize = from(CORE, "PerpEngineUpdated", { engine: ENGINE, authorized: true });
    const { history } = await foldPerps([[list()], [authorize], [list(false)]]);
    expect(history("perp_engine", ROUTER, ENGINE)).toMatchObject([
      { listed: true, authorized: false, max_cross_resting_orders: 32 },
      { listed: true, authorized: true },
      { listed: false, authorized: true },
    ]);
  });
});

describe("cross and isolated exclude each other", () => {
  test("an account can go from one to the other in a block", async () => {
    const { row } = await trading([
      crossOpening(ann),
      [ann.slot(0, false), ann.mode(NONE), ann.mode(ISOLATED), ann.snapshot(0)],
    ]);
    expect(row("perp_cross_slot", ENGINE, 1, 0).deleted).toBe(true);
    expect(row("perp_isolated_position", ENGINE, 1, 1)).toMatchObject({ side: "flat" });
    expect(row("perp_position_mode", ENGINE, 1, 1).mode).toBe("isolated");
  });

  test.each([
    [[ann.snapshot(0)], "has an isolated position while its mode is cross"],
    [[ann.mode(ISOLATED), ann.snapshot(0)], "has a cross slot while its mode is isolated"],
    [[annIn2.mode(CROSS), annIn2.slot(0)], "cross slot 0 and market 2 of account 1 are paired otherwise"],
    [[ann.fill(5), ann.slot(0, false), ann.mode(NONE)], "has fills of 5 lots but a position of 0"],
  ])("logs that say otherwise stop the run (%#)", async (logs, fault) => {
    await expect(trading([crossOpening(ann), logs])).rejects.toThrow(fault);
  });
});

describe("cross positions are replayed from mode, slot, exposure, fill, funding and liquidation events", () => {
  test("through a position's whole life", async () => {
    const { history } = await trading([
      [...crossOpening(ann, 3), ann.exposure(CROSS, 10, 4, 2), ofMarket("PerpFundingUpdated", { accumulator: 7 })],
      [ann.fill(3, 100, 301), ann.exposure(CROSS, 0, 0)],
      [ofMarket("PerpFundingUpdated", { accumulator: -9 })],
      [ann.log("PerpFundingSettled", { payment: 48 }), ofMarket("PerpFundingUpdated", { accumulator: -20 })],
      [ann.lock(0), ann.fill(-1, 90)],
      [ann.lock(0, false), ann.fill(-5, 80, 401)],
      [ann.fill(3)],
      [ann.slot(3, false), ann.mode(NONE)],
    ]);
    const position = (side, base_lots, entry_quote_lots, funding_checkpoint) => ({
      side,
      base_lots,
      entry_quote_lots,
      funding_checkpoint,
    });
    expect(history("perp_cross_slot", ENGINE, 1, 3)).toMatchObject([
      {
        ...position("flat", "0", "0", "0"),
        market_id: 1,
        open_bid_lots: "10",
        open_ask_lots: "4",
        reduce_only_lots: "2",
      },
      { ...position("long", "3", "301", "7"), open_bid_lots: "0" },
      { ...position("long", "3", "301", "-9"), block_num: 5 },
      { ...position("long", "2", "201", "-20"), liquidating: true },
      { ...position("short", "3", "240", "-20"), liquidating: false },
      position("flat", "0", "0", "0"),
      { deleted: true },
    ]);
  });

  test("a slot can pass to another market within a block", async () => {
    const { row } = await trading([
      [...crossOpening(ann), ann.fill(2)],
      [ann.fill(-2), ann.slot(0, false), ann.mode(NONE), ...crossOpening(annIn2), annIn2.fill(-7)],
    ]);
    expect(row("perp_cross_slot", ENGINE, 1, 0)).toMatchObject({ market_id: 2, side: "short", base_lots: "7" });
  });
});

describe("funding moves an isolated position's checkpoint", () => {
  const opening = [ann.mode(ISOLATED), ann.fill(3), ann.snapshot(3, 300)];
  const accrual = ofMarket("PerpFundingUpdated", { accumulator: 7 });
  const settlement = ann.log("PerpFundingSettled", { payment: 21 });

  test.each([
    ["with no snapshot after it", [settlement], "7"],
    ["with one", [settlement, ann.snapshot(3, 300, 7)], "7"],
    ["but not that of a flat snapshot ahead of its fill", [ann.snapshot(0), settlement, ann.fill(-3)], "0"],
  ])("%s", async (_, logs, funding_checkpoint) => {
    const { row } = await trading([opening, [accrual], logs]);
    expect(row("perp_isolated_position", ENGINE, 1, 1)).toMatchObject({ funding_checkpoint, block_num: 4 });
  });
});

describe("open interest follows each fill's change in magnitude", () => {
  test("through flips, whether an isolated snapshot comes before its fill or after", async () => {
    const { history } = await trading([
      [...crossOpening(ann), bob.mode(ISOLATED), ann.fill(10), bob.fill(-10), bob.snapshot(-10)],
      [bob.snapshot(4), ann.fill(-14), bob.fill(14)],
      [ann.fill(4), bob.fill(-4), bob.log("PerpIsolatedPositionDeleted")],
    ]);
    for (const side of ["long", "short"]) {
      expect(column(history("perp_market", ENGINE, 1), `${side}_open_interest_lots`)).toEqual(["0", "10", "4", "0"]);
    }
  });

  test("so that it is always the sum of the positions", async () => {
    const fills = fc.array(fc.tuple(fc.nat(3), fc.integer({ min: -50, max: 50 }).filter(Boolean)), {
      minLength: 1,
      maxLength: 30,
    });
    const property = fc.asyncProperty(fills, async (steps) => {
      const sizes = [0, 0, 0, 0];
      for (const [account, lots] of steps) sizes[account] += lots;
      const { row } = await trading([
        sizes.flatMap((_, account) => crossOpening(trader(account))),
        ...steps.map(([account, lots]) => [trader(account).fill(lots)]),
      ]);
      const sum = (sign) => `${sizes.reduce((total, size) => total + Math.max(0, sign * size), 0)}`;
      expect(row("perp_market", ENGINE, 1)).toMatchObject({
        long_open_interest_lots: sum(1),
        short_open_interest_lots: sum(-1),
      });
    });
    await fc.assert(property, { seed: 8, numRuns: 30 });
  });
});

test("lastTradePrice is the last fill's, distinct from the book's observation", async () => {
  const { history, row } = await trading([
    [
      ...crossOpening(ann),
      ...crossOpening(bob),
      ann.exposure(CROSS, 0, 100),
      updates([live({}), live({ slot: 1, id: 2, price: 1001 })]),
    ],
    [
      ...[1000, 1001].flatMap((price) => [ann.fill(-50, price), bob.fill(50, price)]),
      trades([fill({}), fill({ slot: 1, id: 2, price: 1001, trade: 2 })]),
    ],
    [ofMarket("PerpPricesUpdated", { markPrice: 990, indexPrice: 980, observedAt: 5 })],
  ]);
  expect(column(history("perp_market", ENGINE, 1), "last_trade_price")).toEqual([undefined, 1001, 1001]);
  expect(row("last_trade", BOOK)).toMatchObject({ price_x8: "1001000000", observed_at: FIRST_TIMESTAMP + 24 });
});

describe("placementMode stays with its order id", () => {
  const resting = [...crossOpening(ann), ann.exposure(CROSS, 0, 50, 50), updates([live({ outcome: 1, fee: 250 })])];
  const clearing = [ann.exposure(CROSS, 0, 0), ann.slot(0, false), ann.mode(NONE)];
  const counts = (history) => column(history("perp_cross_order_count", ENGINE, 1), "order_count");

  test("through partial fills, which leave the resting count alone", async () => {
    const { history } = await trading([
      resting,
      [trades([fill({ size: 20, left: 30 })])],
      [trades([fill({ size: 30, trade: 2 })])],
    ]);
    const kept = { placement_mode: "cross", reduce_only: true, maker_fee_pps: 250 };
    expect(history("active_order", BOOK, 1, 0)).toMatchObject([
      kept,
      { ...kept, stored_size: "30" },
      { deleted: true },
    ]);
    expect(counts(history)).toEqual([1, "deleted"]);
  });

  test("the resting count is right when the engine clears the mode before the final delete", async () => {
    const { history } = await trading([resting, [...clearing, updates([deletion({})])]]);
    expect(counts(history)).toEqual([1, "deleted"]);
  });

  test("and when it clears the mode before the order is announced", async () => {
    const { row, history } = await trading([[...resting.slice(0, 3), ...clearing, updates([live({}), deletion({})])]]);
    expect(row("order_history", BOOK, 1, 0, 1)).toMatchObject({
      placement_mode: "cross",
      reduce_only: false,
      status: "cancelled",
    });
    expect(counts(history)).toEqual([]);
  });

  test("the count spans an engine's markets, and takes neither a replacement nor an isolated order", async () => {
    const { history, row } = await trading([
      [...resting, ...crossOpening(annIn2, 1), annIn2.exposure(CROSS, 0, 50), updates([live({})], BOOK_2)],
      [annIn2.exposure(CROSS, 0, 50), updates([live({ id: 2 })], BOOK_2)],
      [...clearing, ann.mode(ISOLATED), ann.snapshot(0), ann.exposure(ISOLATED, 0, 50), updates([live({ id: 2 })])],
    ]);
    expect(counts(history)).toEqual([2, 1]);
    expect(row("active_order", BOOK, 1, 0).placement_mode).toBe("isolated");
  });

  test("an order with no exposure before it stops the run", async () => {
    await expect(trading([[updates([live({})])]])).rejects.toThrow(
      "account 1 places an order with no exposure in market 1",
    );
  });
});

test("margin namespace 0 is cross", async () => {
  const margin = (marginMarketId, amount) => ann.log("PerpMarginUpdated", { marginMarketId, margin: amount });
  const { row, history } = await trading([
    [...crossOpening(ann), annIn2.mode(ISOLATED), annIn2.snapshot(0), margin(0, -5), margin(2, 70)],
    [ann.lock(0), ann.log("PerpMakerFeeReserveUpdated", { marginMarketId: 0, reserve: 3 })],
    [ann.lock(0, false), ann.lock(2)],
  ]);
  expect(row("perp_margin", ENGINE, 1, 0)).toMatchObject({ mode: "cross", margin: "-5" });
  expect(row("perp_margin", ENGINE, 1, 2)).toMatchObject({ mode: "isolated", margin: "70" });
  expect(row("perp_maker_fee_reserve", ENGINE, 1, 0).reserve).toBe("3");
  expect(column(history("perp_cross_slot", ENGINE, 1, 0), "liquidating")).toEqual([false, true, false]);
  expect(history("perp_isolated_position", ENGINE, 1, 2)).toMatchObject([
    { liquidating: false },
    { liquidating: true, block_num: 4 },
  ]);
});

test("a liquidation's health is never kept as current health", async () => {
  const outcome = { marginMarketId: 0, liquidator: ADMIN, baseLots: 4, healthBefore: -77, healthAfter: 33 };
  const { messages, memory, project } = await trading([
    crossOpening(ann),
    [ann.log("PerpPositionLiquidated", outcome)],
  ]);
  expect(messages.filter(({ row }) => row.block_num === 3)).toMatchObject([
    { table: "orderbook_chain_block" },
    { table: "orderbook_perp_liquidation", row: { health_before: "-77", health_after: "33" } },
  ]);
  const withHealth = project.tables.filter(({ columns }) => columns.some(({ name }) => name.includes("health")));
  expect(withHealth.map((table) => [table.name, memory.backingOf(table).size])).toEqual([
    ["orderbook_perp_liquidation", 0],
  ]);
});

describe("what no event carries", () => {
  test("a market's configuration is read again, and the getter's moving values are not taken", async () => {
    const answers = [answer("getMarket", [1], marketOf(2, [9, 9, 9, 9, 9, 9, 9, 9]), { since: 2 })];
    const { row } = await trading([[ofMarket("PerpMarketConfigured")]], { answers });
    expect(row("perp_market", ENGINE, 1)).toMatchObject({
      status: 2,
      long_open_interest_lots: "0",
      funding_accumulator: "0",
    });
  });

  test("an engine's upgrade reads its cap again, and is a version like a book's", async () => {
    const upgrade = (proxy) => from(proxy, "Upgraded", { implementation: ADMIN });
    const answers = [answer("maxCrossRestingOrders", [], 64, { since: 2 })];
    const { row, messages } = await trading([[upgrade(ENGINE), upgrade(BOOK)]], { answers });
    expect(row("perp_engine", ROUTER, ENGINE).max_cross_resting_orders).toBe(64);
    expect(row("perp_book", BOOK).implementation).toBe(ADMIN);
    const versions = messages.filter(({ table }) => table === "orderbook_contract_version");
    expect(versions.map(({ row }) => row.kind)).toEqual(["perp_book", "perp_engine"]);
  });

  test("a market whose creation was missed stops the run, as its open interest is unknown", async () => {
    await expect(foldPerps([[list(), ann.fill(1)]])).rejects.toThrow("its creation was never seen");
  });
});

describe("time-derived views", () => {
  const at = (seconds) => ({ timestamp: FIRST_TIMESTAMP + seconds });

  test("prices are stale until set, and a second after their age is up", async () => {
    const prices = ofMarket("PerpPricesUpdated", { markPrice: 1, indexPrice: 1, observedAt: FIRST_TIMESTAMP + 5 });
    const [unpriced, priced] = (await trading([[prices]])).history("perp_market", ENGINE, 1);
    expect([undefined, unpriced, priced].map((market) => arePricesStale(market, at(65)))).toEqual([true, true, false]);
    expect(arePricesStale(priced, at(66))).toBe(true);
  });

  test("funding is due one interval after the creation or the last update", async () => {
    const { history } = await trading([[ofMarket("PerpFundingUpdated", { accumulator: 0 })]]);
    const [created, funded] = history("perp_market", ENGINE, 1);
    expect([3599, 3600].map((seconds) => isFundingDue(created, at(seconds)))).toEqual([false, true]);
    expect([3611, 3612].map((seconds) => isFundingDue(funded, at(seconds)))).toEqual([false, true]);
  });

  test("executable depth caps a perp order like a spot one", async () => {
    const { row } = await trading([[ann.exposure(CROSS, 0, 50), updates([live({ minSizeAfter: 9 })])]]);
    const book = { market: { ...row("perp_book", BOOK), quote_decimals: 2 } };
    const sizeAt = (number) => executableL2(book, [row("active_order", BOOK, 1, 0)], { number }).asks[0].size;
    // The least order is 0.10 quote tokens, which at a price of 10 is 0.01 of the base, or 10 lots.
    expect([sizeAt(9), sizeAt(10)]).toEqual([50n, 10n]);
  });
});

describe("a late startBlock", () => {
  const startingAt = (core, router) => ({
    contracts: [
      entry("kuru_perp_account_core", CORE, { startBlock: core }),
      entry("kuru_perp_router", ROUTER, { startBlock: router }),
    ],
  });

  test("of a router stops the run at news that it would lack", async () => {
    await expect(foldPerps([OPENING], startingAt(1, 2))).rejects.toThrow(
      `In block 1: kuru_perp_router ${ROUTER} names an engine or a book before its startBlock, 2: set that at or before its deployment.`,
    );
  });

  test("of a router that has said nothing yet changes no row", async () => {
    const blocks = [[from(CORE, "PerpEngineUpdated", { engine: ENGINE, authorized: true })], OPENING];
    expect((await foldPerps(blocks, startingAt(1, 2))).messages).toEqual((await foldPerps(blocks)).messages);
  });

  test("of both stops at an order on a book that is routed again, whose earlier orders are unknown", async () => {
    const order = [ann.exposure(CROSS, 5, 0), updates([live({ maker: 1, slot: 0, id: 1, price: 100, size: 5 })])];
    await expect(foldPerps([OPENING, [route()], order], startingAt(2, 2))).rejects.toThrow(
      /perp_market \S+ is used, but its creation was never seen/,
    );
  });
});
