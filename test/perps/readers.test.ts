import { expect, test } from "vitest";
import { BUILT_IN_MODULES } from "../../src/modules/built-in.js";
import { allOf, resolve } from "../../src/modules/kit/reading.js";
import { perpsModule, provisionalWire } from "../../src/perps.js";
import { subjectOf } from "../../src/verify/compare.js";
import { verifyState } from "../../src/verify/verify-state.js";
import { live, updates } from "../orderbook/exchange.js";
import { scratchFolder } from "../support/cli.js";
import { foldChain } from "../support/fold.js";
import { recordExchange } from "../support/perp-exchange/exchange.js";
import { loadRecording } from "../support/recording.js";
import { answer, BOOK, CORE, CROSS, ENGINE, marketOf, ROOTS, trader, trading } from "./script.js";

const ann = trader(1);
const ACTION = [
  ann.mode(CROSS),
  ann.slot(0),
  ann.fill(-3),
  ann.exposure(CROSS, 0, 50),
  ann.lock(0),
  updates([live({})]),
];

async function compare(projection, id, options) {
  const { project, folder, chain } = await trading([ACTION], options);
  const table = project.tables.find(({ name }) => name === `orderbook_${projection}`);
  const subject = subjectOf({ project, state: folder.state, block: chain.blocks[1] }, table, id);
  return resolve(subject.compare(), (calls) => calls.map(({ to, data }) => chain.answer(to, data, 2)));
}

/** The columns of one entity that differ, with the getters' values. */
async function differences(projection, id, options) {
  const result = await compare(projection, id, options);
  return Object.fromEntries(result.differences.map(({ column, chain }) => [column, chain]));
}

test.each([
  ["perp_cross_order_count", `${ENGINE}:1`, answer("getCrossRestingOrderCount", [1], 2), { order_count: 2 }],
  [
    "perp_cross_slot",
    `${ENGINE}:1:0`,
    answer("getCrossPosition", [1, 0], [1, 3, 300, 0, 50, 0, 0, true]),
    { side: "long" },
  ],
  ["perp_liquidation_lock", `${ENGINE}:1:0`, answer("isLiquidating", [1, 0], false), { margin_market_id: null }],
  ["perp_position_mode", `${ENGINE}:1:1`, answer("getPositionMode", [1, 1], 0), { mode: null }],
  [
    "perp_market",
    `${ENGINE}:1`,
    answer("getMarket", [1], marketOf(1, [0, 0, 0, 0, 1_700_000_000, 0, 4, 99])),
    { short_open_interest_lots: "4", last_trade_price: 99 },
  ],
])("a getter that disagrees with %s is found", async (projection, id, disagreement, expected) => {
  expect(await differences(projection, id, { answers: [disagreement] })).toEqual(expected);
});

test("a lock that the getter confirms counts as checked, but its time does not", async () => {
  const result = await compare("perp_liquidation_lock", `${ENGINE}:1:0`, {
    answers: [answer("isLiquidating", [1, 0], true)],
  });
  expect(result).toMatchObject({ checked: ["margin_market_id"], differences: [] });
  expect(result.unchecked).toContainEqual(["locked_at", "no getter"]);
});

test("a perp order is read through the wire, though the spot module has a reader of the same table", async () => {
  const order = () => allOf({ orderId: provisionalWire.getters.margin(ENGINE, 1, 0) });
  const mine = perpsModule({ ...provisionalWire, name: "mine", getters: { ...provisionalWire.getters, order } });
  const spot = { protocol: "kuru_account_core", address: CORE, startBlock: 1, revision: "D" };
  const found = await differences("active_order", `${BOOK}:1:0`, {
    modules: [...BUILT_IN_MODULES.filter(({ name }) => name !== "perps"), mine],
    contracts: [spot, ...ROOTS.map((root) => ({ ...root, wire: "mine" }))],
    answers: [answer("getMargin", [1, 0], 77)],
  });
  expect(found.order_id).toBe("77");
});

test("every reader agrees with a simulated exchange's getters", { timeout: 60_000 }, async () => {
  const recorded = scratchFolder();
  recordExchange(recorded, { seed: 5, blocks: 80 });
  const recording = loadRecording(recorded);
  const { project, folder, memory } = await foldChain(recording);
  const call = async (calls) => calls.map(({ to, data, block }) => recording.answer(to, data, block.number));
  const at = { project, state: folder.state, memory, block: recording.blocks.at(-1) };
  const report = await verifyState(at, { call }, new AbortController().signal);
  expect(report.differences).toEqual([]);
  const unread = report.tables.filter(({ checked }) => Object.keys(checked).length === 0).map(({ table }) => table);
  const withNoGetter = ["contract_version", "order_history", "l2_level", "authority_roles", "hook_setting"];
  expect(unread).toEqual(withNoGetter.map((projection) => `orderbook_${projection}`));
});
