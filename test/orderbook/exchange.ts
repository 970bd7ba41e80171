// A spot exchange to write tests on: its addresses, its getters, and encoders that share nothing with the readers.
import { concat, encodeFunctionData, encodeFunctionResult, pad, parseAbi, toHex } from "viem";
import { accountCore } from "../../src/modules/orderbook/accounts/contracts.js";
import { spotBook, spotRouter } from "../../src/modules/orderbook/spot/contracts.js";
import { tradingWallet } from "../../src/modules/orderbook/wallets/contracts.js";
import { addressOf, blocksOf, foldChain, logOf } from "../support/fold.js";

export const [CORE, ROUTER, BOOK, WALLET_CODE, BASE, QUOTE, ADMIN] = [0xc0, 0xa0, 0xb0, 0xe0, 0xba, 0xcc, 0xad].map(
  addressOf,
);
export const ZERO = addressOf(0);
export const hashOf = (n) => pad(toHex(n));

export const fromCore = (name, args) => logOf(CORE, accountCore.abi, name, args);
/** Revision D comes first, because its registration has all the arguments of C's and more. */
export const fromRouter = (name, args) => logOf(ROUTER, spotRouter.abi.toReversed(), name, args);
export const fromBook = (name, args, book = BOOK) => logOf(book, spotBook.abi, name, args);
export const fromWallet = (wallet, name, args) => logOf(wallet, tradingWallet.abi, name, args);

const pack = (...fields) =>
  `0x${fields
    .map(([value, bytes]) =>
      BigInt(value)
        .toString(16)
        .padStart(2 * bytes, "0"),
    )
    .join("")}` as const;

function firstWord({ maker = 1, slot = 0, side = "ask", price = 1000, size = 50, id = 1, operation = 0 }, flags) {
  const bid = side === "bid" ? 1 : 0;
  return pack([maker, 5], [slot, 1], [flags | bid, 1], [price, 4], [size, 12], [id, 8], [operation, 1]);
}

export function live({ outcome = 0, minSizeAfter = 0, fee = 4000, ...order }) {
  return concat([firstWord(order, 0x80 | (outcome << 1)), pack([minSizeAfter, 4], [fee, 3])]);
}

export function deletion({ outcome = 0, ...order }) {
  return concat([firstWord(order, outcome << 1), pack([0, 7])]);
}

export function fill({
  left = 0,
  trade = 1,
  passive = false,
  last = false,
  outcome = 0,
  replaced = 0,
  fee = 4000,
  ...order
}) {
  const flags = (passive ? 2 : 0) | (last ? 4 : 0) | (outcome << 3);
  return concat([firstWord(order, flags), pack([left, 12], [fee, 3], [replaced, 1], [0, 8], [trade, 8])]);
}

const ACTION = { accountId: 9, executor: ADMIN, clientOrderId: hashOf(7) };

export const updates = (records, book = BOOK) =>
  fromBook("BookUpdatesPacked", { ...ACTION, packedUpdates: concat(records) }, book);

export function trades(records, book = BOOK) {
  const fees = { effectiveTakerFeePps: 7000, builder: ZERO, builderFeePps: 0 };
  return fromBook("TradesPacked", { ...ACTION, ...fees, packedTrades: concat(records) }, book);
}

export function registration(revision = "D", orderBook = BOOK) {
  const addresses = { orderBook, baseToken: BASE, quoteToken: QUOTE, operator: ADMIN };
  const precisions = { sizePrecision: 100n, pricePrecision: 100, minQuoteNotional: 1n, tickSize: 1 };
  const rest = { passiveSpreadTicks: 2, quoteTokenDecimals: 6, takerFeePps: 7000n, makerFeePps: 4000n };
  return fromRouter("SpotMarketRegistered", revision === "C" ? addresses : { ...addresses, ...precisions, ...rest });
}

/** A getter's answer, from one block to another, on one contract or on any. */
export function answer(signature: string, args, result, { to = undefined, from = 0, until = Infinity } = {}) {
  const abi = parseAbi([`function ${signature}`] as string[]);
  return { to, from, until, data: encodeFunctionData({ abi, args }), result: encodeFunctionResult({ abi, result }) };
}

export const delegation = (wallet, code, from = 0) => ({
  to: wallet,
  from,
  until: Infinity,
  data: "code",
  result: `0xef0100${code.slice(2)}`,
});

/** Prices and sizes are in hundredths. The base token has 18 decimals, the quote 6, and the least order is 1 quote token. */
const MARKET = [
  answer("accountCore() returns (address)", [], CORE),
  answer("quoteTokenDecimals() returns (uint8)", [], 6),
  answer("passiveSpreadTicks() returns (uint32)", [], 2),
  answer("marketState() returns (uint8)", [], 0),
  answer("getSpotTokenDecimals(address) returns (uint8)", [BASE], 18),
  answer(
    "getMarketParams() returns (uint32, uint96, uint32, uint96, uint96, uint256, uint256)",
    [],
    [100, 100n, 1, 10n ** 6n, 10n ** 12n, 7000n, 4000n],
  ),
];

const CREATION = [fromCore, fromRouter].map((from) => from("Initialized", { version: 1n }));

/** The blocks are numbered from 1, after the contracts' creation in block 0. A later answer overrides an earlier one. */
export function exchangeOf(logLists, { revision = "D", answers = [], starts = {} } = {}) {
  const entry = (protocol, address) => ({ protocol, address, startBlock: starts[address] ?? 0, revision });
  const contracts = [
    entry("kuru_account_core", CORE),
    entry("kuru_spot_router", ROUTER),
    entry("kuru_trading_wallet", WALLET_CODE),
  ];
  const known = [...MARKET, ...answers];
  return {
    manifest: { chainId: 143, contracts },
    blocks: [{ ...blocksOf(CREATION)[0], number: 0, hash: hashOf(0) }, ...blocksOf(...logLists)],
    answer: (to, data, block) =>
      known.findLast((one) => one.data === data && (one.to ?? to) === to && one.from <= block && block <= one.until)
        ?.result ?? null,
  };
}

/** Adds `row`, the last row of a projection and the parts of its key, and `rowsOf`, all rows of a projection. */
export async function foldExchange(logLists, options = {}) {
  const folded = await foldChain(exchangeOf(logLists, options));
  const messages = folded.messages.filter(({ row }) => row.block_num > 0);
  return {
    ...folded,
    messages,
    row: (projection, ...parts) => folded.latest.get([projection, 143, ...parts].join(":")),
    rowsOf: (projection) => messages.filter(({ table }) => table === `orderbook_${projection}`).map(({ row }) => row),
  };
}
