import { expect, test } from "vitest";
import { addressOf } from "../support/fold.js";
import { ADMIN, answer, BOOK, delegation, foldExchange, fromWallet, hashOf, WALLET_CODE, ZERO } from "./exchange.js";

const [WALLET, OTHER, ID] = [addressOf(0x71), addressOf(0x72), hashOf(5)];
const header = { wallet: OTHER, accountId: 2, market: BOOK, clientOrderId: hashOf(6), nonce: 1n };
const intent = (n = 1) => fromWallet(WALLET, "IntentExecuted", { ...header, intentHash: hashOf(n) });
const created = fromWallet(WALLET, "TriggerCreated", {
  ...header,
  triggerId: ID,
  expiry: 9n,
  conditionHash: ID,
  action: 1,
});
const fired = fromWallet(WALLET, "TriggerFired", { triggerId: ID, keeper: ADMIN, executionReportHash: ID });
const listed = delegation(WALLET, WALLET_CODE);

const stored = (accountId, market, payload) =>
  answer(
    "getTrigger(bytes32) returns ((uint256, bytes32, address, uint40, uint8, uint8, address, uint64, uint32, bytes))",
    [ID],
    [3n, hashOf(6), market, accountId, 1, 1, ADMIN, 9n, 40, payload],
  );

test("a wallet is the emitter, whatever the log claims, and its row names the delegation", async () => {
  const { row } = await foldExchange([[intent()]], { answers: [listed] });
  expect(row("wallet_intent", WALLET, hashOf(1))).toMatchObject({
    wallet: WALLET,
    implementation: WALLET_CODE,
    revision: "D",
  });
});

test("a log counts only in blocks where its emitter delegates to a listed implementation", async () => {
  const answers = [delegation(WALLET, WALLET_CODE, 2), delegation(WALLET, OTHER, 3)];
  const { messages } = await foldExchange([[intent(1)], [intent(2)], [intent(3)]], { answers });
  expect(messages.map(({ row }) => row.block_num)).toEqual([2, 2]);
});

test("a trigger has its payload from the wallet's getter, and stays active past its expiry until a log ends it", async () => {
  const { rowsOf } = await foldExchange([[created], [intent()], [fired]], {
    answers: [listed, stored(2, BOOK, "0xabcd")],
  });
  expect(rowsOf("wallet_trigger")).toMatchObject([
    { block_num: 1, status: "active", payload: "0xabcd", auth_nonce: "3", builder_fee_pps: 40 },
    { block_num: 3, status: "fired", payload: "0xabcd", keeper: ADMIN },
  ]);
});

test.each([
  ["reverts", []],
  ["answers for no trigger", [stored(0, ZERO, "0x")]],
  ["answers more than 64 KiB", [stored(2, BOOK, `0x${"ab".repeat(65_537)}`)]],
])("a trigger has no payload where the getter %s", async (_, answers) => {
  const { row } = await foldExchange([[created]], { answers: [listed, ...answers] });
  expect(row("wallet_trigger", WALLET, ID)).toMatchObject({ status: "active", account_id: 2 });
  expect(row("wallet_trigger", WALLET, ID)).not.toHaveProperty("payload");
});

test("a malformed log, or the end of a trigger that was never seen, stops nothing", async () => {
  const { rowsOf } = await foldExchange([[{ ...created, data: "0x00" }, fired, intent()]], { answers: [listed] });
  expect([rowsOf("wallet_trigger").length, rowsOf("wallet_intent").length]).toEqual([0, 1]);
});

test("a stranger's flood of logs costs one call a block and gives no row", async () => {
  const { calls, messages } = await foldExchange([Array(200).fill(created)]);
  expect([calls.length, messages.length]).toEqual([1, 0]);
});
