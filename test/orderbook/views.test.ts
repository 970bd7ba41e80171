import { describe, expect, test } from "vitest";
import {
  executableL2,
  inferBidReserve,
  inferMinimumExecutableSize,
  isApprovalLive,
  isFeePolicyLive,
  isHandoverLive,
  isIntentLive,
  isSignerLive,
  isTriggerLive,
  PERMISSIONS,
  storedL2,
} from "../../src/projections/orderbook/index.js";

const at = (timestamp) => ({ timestamp });

describe("liveness", () => {
  const views = {
    signer: (expiry, block) => isSignerLive({ permissions: 1, expiry }, PERMISSIONS.trade, block),
    approval: (expiry, block) => isApprovalLive({ active: true, expiry }, block),
    referral: (expiry, block) => isFeePolicyLive({ active: true, expiry }, block),
    handover: (expires_at, block) => isHandoverLive({ expires_at }, block),
    intent: (deadline, block) => isIntentLive({ deadline }, block),
    trigger: (expiry, block) => isTriggerLive({ status: "active", expiry }, block),
  };

  test.each(Object.keys(views))("of a %s holds at its expiry, and not a second later", (name) => {
    expect([999, 1000, 1001].map((time) => views[name]("1000", at(time)))).toEqual([true, true, false]);
  });

  test("with an expiry of zero is endless for a signer, approval or referral, and never for a handover", () => {
    const { signer, approval, referral, handover } = views;
    expect([signer, approval, referral].map((view) => view("0", at(2 ** 40)))).toEqual([true, true, true]);
    expect(handover("0", at(0))).toBe(false);
  });

  test("of a signer needs every bit that is asked for", () => {
    const grant = { permissions: PERMISSIONS.trade | PERMISSIONS.withdraw, expiry: "0" };
    expect([1, 8, 9, 4, 5, 0].map((bits) => isSignerLive(grant, bits, at(1)))).toEqual([
      true,
      true,
      true,
      false,
      false,
      false,
    ]);
  });

  test("never holds for what is absent, deleted, switched off or over", () => {
    expect([
      isSignerLive(undefined, 1, at(1)),
      isHandoverLive({ deleted: true }, at(1)),
      isApprovalLive({ active: false, expiry: "0" }, at(1)),
      isFeePolicyLive({ active: false }, at(1)),
      isTriggerLive({ status: "fired", expiry: "9" }, at(1)),
      isIntentLive({ deadline: 9, executed: { intent_hash: "0x01" } }, at(1)),
    ]).not.toContain(true);
  });
});

const book = { chain_id: 143, order_book: "0xb0" };
/** Prices in cents, sizes in thousandths, and a minimum of 10 quote tokens. */
const market = {
  ...book,
  price_precision: 100,
  size_precision: "1000",
  base_decimals: 18,
  quote_decimals: 6,
  min_quote_notional: "10000000",
  tick_size: 5,
  passive_spread_ticks: 2,
};
const order = (side, price, size, boundary = 0) => ({
  ...book,
  side,
  price,
  stored_size: `${size}`,
  min_size_after_block: boundary,
});
const sizes = (levels) => levels.map(({ price, size }) => [price, size]);

describe("stored depth", () => {
  test("sums by side and price, best first, and passes over other books, other chains and deleted rows", () => {
    const strangers = [
      { ...order("bid", 1, 1), order_book: "0xb1" },
      { ...order("bid", 1, 1), chain_id: 1 },
      { chain_id: 143, deleted: true },
    ];
    const orders = [
      order("ask", 1000, 1),
      order("ask", 999, 2),
      order("bid", 90, 3),
      order("bid", 100, 4),
      order("bid", 100, 5, 1),
    ];
    const { bids, asks } = storedL2({ market }, [...orders, ...strangers]);
    expect([sizes(bids), sizes(asks)]).toEqual([
      [
        [100, 9n],
        [90, 3n],
      ],
      [
        [999, 2n],
        [1000, 1n],
      ],
    ]);
    expect(bids[0].orderCount).toBe(2);
  });

  test("adds passive depth where bands are given, and says how much", () => {
    const bands = [{ ...book, low_price: 200, quote_at_low: "6000000", base_at_high: "500000000000000000" }];
    expect(storedL2({ market, bands }, [order("bid", 200, 7)])).toEqual({
      bids: [{ price: 200, size: 3007n, passiveSize: 3000n, orderCount: 1 }],
      asks: [{ price: 210, size: 500n, passiveSize: 500n, orderCount: 0 }],
    });
  });
});

describe("executable depth", () => {
  const askAt = (number, orders, options = {}) => executableL2({ market }, orders, { number }, options).asks[0].size;

  test("caps an order from the block after its min_size_after_block", () => {
    // At 2.00, the minimum of 10 is 5 base tokens.
    expect([49, 50, 51].map((block) => askAt(block, [order("ask", 200, 9000, 50)]))).toEqual([9000n, 9000n, 5000n]);
  });

  test("caps each order by itself, never one without a boundary, and never upward", () => {
    expect(askAt(51, [order("ask", 200, 9000, 50), order("ask", 200, 9000), order("ask", 200, 1, 50)])).toBe(14_001n);
  });

  test("takes another rule for the minimum", () => {
    expect(askAt(51, [order("ask", 200, 9000, 50)], { minimumExecutableSize: () => 3n })).toBe(3n);
  });

  test("infers the least size that reaches the minimum notional", () => {
    // 3.333 at 3.00 is 9.999.
    expect(inferMinimumExecutableSize(market, 300)).toBe(3334n);
  });
});

test("a bid's inferred reserve is what a testnet bid of 500 MON at 0.02 locked", () => {
  const mon = { ...market, price_precision: 1_000_000, size_precision: "100000000" };
  expect(inferBidReserve(mon, { price: 20_000, stored_size: "50000000000", maker_fee_pps: 4000 })).toBe(10_004_000n);
});
