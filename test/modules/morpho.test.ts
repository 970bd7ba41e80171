import { pad, parseAbi } from "viem";
import { describe, expect, test } from "vitest";
import { blue, factory, rateModel, vault } from "../../src/modules/margin/morpho/contracts.js";
import { addressOf, blocksOf, FIRST_TIMESTAMP, foldChain, logOf } from "../support/fold.js";
import { answersOf, keysAt, NEVER_CREATED, startingAt, testAgainstRecording } from "../support/margin.js";
import { loadRecording } from "../support/recording.js";

describe("the recording of the real contracts", () => {
  const recording = loadRecording("morpho");
  testAgainstRecording(recording);

  test("stops if Blue starts late", async () => {
    const late = startingAt(recording, recording.manifest.contracts[0].address, 100);
    await expect(foldChain(late)).rejects.toThrow(NEVER_CREATED);
  });
});

const [BLUE, FACTORY, VAULT, IRM, TOKEN, USER, STRANGER] = Array.from({ length: 7 }, (_, i) => addressOf(0x100 + i));
const ZERO = addressOf(0);
const [ID, ID_2] = [pad("0x01"), pad("0x02")];
const [MARKET_KEY, VAULT_KEY] = [`morpho_blue:${ID}`, `metamorpho:${VAULT}`];
const POSITION_KEY = `${VAULT_KEY}:${ID}`;
const DAY = 86_400n;

const onBlue = (name, args, address = BLUE) =>
  logOf(address, blue.abi, name, { id: ID, caller: USER, onBehalf: USER, receiver: USER, ...args });
const onVault = (name, args = {}) => logOf(VAULT, vault.abi, name, { caller: USER, id: ID, ...args });
const createMarket = (id, irm) =>
  onBlue("CreateMarket", {
    id,
    marketParams: { loanToken: TOKEN, collateralToken: TOKEN, oracle: USER, irm, lltv: 1n },
  });
const createVault = logOf(FACTORY, factory.abi, "CreateMetaMorpho", {
  metaMorpho: VAULT,
  caller: USER,
  initialOwner: USER,
  initialTimelock: DAY,
  asset: TOKEN,
  name: "Vault",
  symbol: "V",
  salt: ID,
});
const supply = (amount, onBehalf = USER) => onBlue("Supply", { assets: amount, shares: amount, onBehalf });
const borrow = (amount) => onBlue("Borrow", { assets: amount, shares: amount });
const rateUpdate = (address, rateAtTarget) =>
  logOf(address, rateModel.abi, "BorrowRateUpdate", { id: ID, avgBorrowRate: 1n, rateAtTarget });
const timeOf = (block) => BigInt(FIRST_TIMESTAMP + 12 * (block - 1));
const SETUP = [createMarket(ID, IRM), createVault];

const fold = (...logLists) =>
  foldChain({
    manifest: {
      chainId: 1,
      contracts: [
        { protocol: "morpho_blue", address: BLUE, startBlock: 1 },
        { protocol: "meta_morpho_factory", address: FACTORY, startBlock: 1 },
      ],
    },
    blocks: blocksOf(...logLists),
    answer: answersOf([[VAULT, "DECIMALS_OFFSET() returns (uint8)", [], 12]]),
  });
const rowAfter = async (key, ...logLists) => (await fold(SETUP, ...logLists)).latest.get(key);

test("a repayment one unit above the debt leaves none", async () => {
  const row = await rowAfter(MARKET_KEY, [supply(9n), borrow(5n), onBlue("Repay", { assets: 6n, shares: 5n })]);
  expect(row).toMatchObject({ total_borrow_assets: "0", total_borrow_shares: "0" });
});

test("a market without a rate model has no last_update", async () => {
  const { latest } = await fold([createMarket(ID, ZERO)], [supply(1n)]);
  expect(latest.get(MARKET_KEY)).not.toHaveProperty("last_update");
});

test("posting collateral does not accrue, and another action does so even without AccrueInterest", async () => {
  const row = await rowAfter(MARKET_KEY, [supply(1n)], [onBlue("SupplyCollateral", { assets: 3n })]);
  expect(row).toMatchObject({ block_num: 3, total_collateral: "3", last_update: `${timeOf(2)}` });
});

test("fee shares come with no Supply, and bad debt leaves with no Withdraw", async () => {
  const liquidation = { repaidAssets: 0n, repaidShares: 0n, seizedAssets: 0n, badDebtAssets: 30n, badDebtShares: 20n };
  const { latest } = await fold(SETUP, [
    supply(100n),
    borrow(50n),
    onBlue("SetFeeRecipient", { newFeeRecipient: VAULT }),
    onBlue("AccrueInterest", { prevBorrowRate: 1n, interest: 10n, feeShares: 2n }),
    onBlue("Liquidate", { borrower: USER, ...liquidation }),
  ]);
  expect(latest.get(MARKET_KEY)).toMatchObject({ total_supply_assets: "80", total_supply_shares: "102" });
  expect(latest.get(POSITION_KEY).supply_shares).toBe("2");
});

test("rate_at_target is no average, and counts only from the market's own model", async () => {
  const row = await rowAfter(MARKET_KEY, [rateUpdate(IRM, 7n), createMarket(ID_2, STRANGER), rateUpdate(STRANGER, 9n)]);
  expect(row.rate_at_target).toBe("7");
});

test("a vault's constructor logs count, though they precede the factory's", async () => {
  const { latest } = await fold([
    onVault("SetName", { name: "Vault" }),
    createVault,
    onVault("SetFee", { newFee: 5n }),
  ]);
  expect(latest.get(VAULT_KEY)).toMatchObject({ lost_assets: "0", fee: "5", decimals_offset: 12 });
});

test("a market is removed by leaving the withdraw queue, and keeps its shares", async () => {
  const queue = (newWithdrawQueue) => onVault("SetWithdrawQueue", { newWithdrawQueue });
  const { latest } = await fold(
    SETUP,
    [
      onVault("SetCap", { cap: 9n }),
      queue([ID]),
      onVault("SetSupplyQueue", { newSupplyQueue: [ID] }),
      supply(4n, VAULT),
    ],
    [onVault("SetCap", { cap: 0n }), onVault("SubmitMarketRemoval")],
    [queue([])],
  );
  expect(latest.get(POSITION_KEY)).toMatchObject({
    block_num: 4,
    enabled: false,
    removable_at: "0",
    supply_shares: "4",
  });
  expect(latest.get(VAULT_KEY)).toMatchObject({ supply_queue: [ID], withdraw_queue: [] });
});

test("a submission matures by the timelock in force at its log", async () => {
  const logs = [onVault("SubmitCap", { cap: 9n }), onVault("SetTimelock", { newTimelock: 7n * DAY })];
  expect((await rowAfter(POSITION_KEY, logs)).pending_cap_valid_at).toBe(`${timeOf(2) + DAY}`);
});

test("a revoke with nothing pending creates no entity", async () => {
  const revokes = [onVault("RevokePendingCap"), onVault("RevokePendingMarketRemoval", { id: ID_2 })];
  expect(keysAt(await fold(SETUP, revokes), 2)).toEqual([]);
});

test("shares supplied for a vault before it exists are its own", async () => {
  const { latest } = await fold([createMarket(ID, IRM), supply(4n, VAULT)], [createVault]);
  expect(latest.get(POSITION_KEY)).toMatchObject({ block_num: 2, supply_shares: "4", enabled: false });
});

test("token transfers and flash loans change nothing", async () => {
  const abi = parseAbi(["event FlashLoan(address indexed caller, address indexed token, uint256 assets)"]);
  const transfer = { ...onVault("Transfer", { from: ZERO, to: VAULT, value: 5n }), address: TOKEN };
  const loan = logOf(BLUE, abi, "FlashLoan", { caller: USER, token: TOKEN, assets: 5n });
  expect(keysAt(await fold(SETUP, [transfer, loan]), 2)).toEqual([]);
});

test("a vault's assets are the last that it stored, and version 1.0 has no lost_assets", async () => {
  const store = (updatedTotalAssets) => onVault("UpdateLastTotalAssets", { updatedTotalAssets });
  const row = await rowAfter(VAULT_KEY, [store(5n), store(8n)], [supply(4n, VAULT)]);
  expect(row).toMatchObject({ block_num: 2, last_total_assets: "8" });
  expect(row).not.toHaveProperty("lost_assets");
});

test("a topic means what its emitter makes it mean", async () => {
  const logs = [onBlue("SetFeeRecipient", { newFeeRecipient: USER }), { ...supply(1n), address: STRANGER }];
  expect(keysAt(await fold(SETUP, logs), 2)).toEqual([]);
});

test("a name that is not UTF-8 and a malformed log stop nothing", async () => {
  const name = onVault("SetName", { name: "ab" });
  const logs = [
    { ...name, data: name.data.replace("6162", "61ff") },
    { ...name, data: "0x00" },
  ];
  expect((await rowAfter(VAULT_KEY, logs)).name).toBe("a\ufffd");
});
