// Perp logs and getter answers to write scripted cases with.
import { encodeFunctionData, encodeFunctionResult } from "viem";
import { governanceAbi } from "../../src/modules/orderbook/governance/contracts.js";
import * as abis from "../../src/modules/perps/provisional/abi.js";
import { addressOf, blocksOf, foldChain, logOf } from "../support/fold.js";

export const [CORE, ROUTER, ENGINE, BOOK, BOOK_2, USD, ADMIN] = [0xc0, 0xa1, 0xe1, 0xb0, 0xb2, 0xcc, 0xad].map(
  addressOf,
);
export const [NONE, CROSS, ISOLATED] = [0, 1, 2];

const ABI = [...governanceAbi, ...Object.values(abis).flat()].filter(({ type }) => type === "event");

export const from = (address, name, args) => logOf(address, ABI, name, args);
export const route = (orderBook = BOOK, enabled = true, marketId = 1) =>
  from(CORE, "PerpOrderBookUpdated", { marketId, engine: ENGINE, orderBook, enabled });
export const deploy = (orderBook = BOOK, marketId = 1) =>
  from(ROUTER, "PerpMarketDeployed", { marketId, engine: ENGINE, orderBook });
export const list = (listed = true) => from(ROUTER, "PerpEngineRegistered", { engine: ENGINE, listed });
export const ofMarket = (name, args = {}) => from(ENGINE, name, { marketId: 1, ...args });

/** The engine's logs about one account in one market. */
export function trader(accountId, marketId = 1) {
  const log = (name, args = {}) => from(ENGINE, name, { accountId, marketId, ...args });
  return {
    log,
    mode: (mode) => log("PerpPositionModeUpdated", { mode }),
    slot: (slotIdx, assigned = true) => log("PerpCrossPositionSlotUpdated", { slotIdx, assigned }),
    exposure: (mode, openBidLots, openAskLots, reduceOnlyLots = 0) =>
      log("PerpOrderExposureUpdated", { mode, openBidLots, openAskLots, reduceOnlyLots }),
    fill: (lots, price = 100, quoteLots = Math.abs(lots) * price) =>
      log("PerpFillSettled", { isBuy: lots > 0, price, baseLots: Math.abs(lots), quoteLots }),
    snapshot: (baseLots, entryQuoteLots = 0, fundingCheckpoint = 0) =>
      log("PerpIsolatedPositionUpdated", { baseLots, entryQuoteLots, fundingCheckpoint }),
    lock: (marginMarketId, locked = true) => log("PerpLiquidationLockUpdated", { marginMarketId, locked }),
  };
}

/** A getter's answer from some block on, for one contract or for any. */
export function answer(functionName, args, result, { to = undefined, since = 0 } = {}) {
  const call = { abi: abis.getterAbi, functionName };
  return { to, since, data: encodeFunctionData({ ...call, args }), result: encodeFunctionResult({ ...call, result }) };
}

/** What `getMarket` gives: nine values of configuration, then eight that move. */
export const marketOf = (status = 1, moving = [0, 0, 0, 0, 0, 0, 0, 0]) =>
  [status, 0, 1_000_000, 500_000, 100_000, 1000, 5000, 3600, 60].concat(moving);

const ANSWERS = [
  answer("getEngineParams", [], [CORE, USD, 100]),
  answer("maxCrossRestingOrders", [], 32),
  answer("marketState", [], 0),
  answer("getPerpMarketParams", [], [ENGINE, 1, 100, 1000, 1, 10, 10_000]),
  answer("getPerpMarketParams", [], [ENGINE, 2, 100, 1000, 1, 10, 10_000], { to: BOOK_2 }),
  ...[1, 2].map((id) => answer("getMarket", [id], marketOf())),
];

export const entry = (protocol, address, rest = {}) => ({
  protocol,
  address,
  startBlock: 1,
  wire: "provisional",
  ...rest,
});
export const ROOTS = [entry("kuru_perp_account_core", CORE), entry("kuru_perp_router", ROUTER)];

/** Two markets, each with its book. */
export const OPENING = [
  list(),
  from(CORE, "PerpEngineUpdated", { engine: ENGINE, authorized: true }),
  ...[BOOK, BOOK_2].flatMap((book, i) => [
    ofMarket("PerpMarketCreated", { marketId: i + 1 }),
    route(book, true, i + 1),
    deploy(book, i + 1),
  ]),
];

/** The blocks are numbered from 1. A later answer overrides an earlier one. */
export function chainOf(logLists, { answers = [], contracts = ROOTS } = {}) {
  const known = [...ANSWERS, ...answers];
  return {
    manifest: { chainId: 143, contracts },
    blocks: blocksOf(...logLists),
    answer: (to, data, block) =>
      known.findLast((one) => one.data === data && (one.to ?? to) === to && one.since <= block)?.result ?? null,
  };
}

/** Adds `row`, the last row of a projection and the parts of its key, and `history`, all its rows. */
export async function foldPerps(logLists, options = {}) {
  const chain = chainOf(logLists, options);
  const folded = await foldChain(chain, options);
  const history = (projection, ...parts) =>
    folded.messages.map(({ row }) => row).filter((row) => row.ordering_key === [projection, 143, ...parts].join(":"));
  return { ...folded, chain, history, row: (projection, ...parts) => history(projection, ...parts).at(-1) };
}

/** The first of the blocks given is block 2. */
export const trading = (blocks, options = {}) => foldPerps([OPENING, ...blocks], options);
