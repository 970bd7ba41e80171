// Expected values are the answers of the real contracts' drifting getters, at the end of every recorded block.
import fc from "fast-check";
import { decodeAbiParameters, decodeFunctionResult, encodeFunctionData, parseAbiItem, toEventSelector } from "viem";
import { describe, expect, test } from "vitest";
import * as margin from "../../src/projections/index.js";
import { foldChain } from "../support/fold.js";
import { loadRecording } from "../support/recording.js";

/** Calls `visit` at each block's end, with the latest rows by key and a way to call the block's getters. */
async function atEveryBlock(recording, visit) {
  const { messages } = await foldChain(recording);
  const rows = new Map();
  let next = 0;
  for (const block of recording.blocks) {
    for (; messages[next]?.row.block_num === block.number; next++) {
      rows.set(messages[next].row.ordering_key, messages[next].row);
    }
    const call = (to, signature, ...args) => {
      const abi = [parseAbiItem(`function ${signature}`)];
      return decodeFunctionResult({ abi, data: recording.answer(to, encodeFunctionData({ abi, args }), block.number) });
    };
    visit({ ...block, rows, call });
  }
}

test("a Comet's totals and reserves equal its getters", async () => {
  const recording = loadRecording("compound-v3");
  let compared = 0;
  await atEveryBlock(recording, ({ number, timestamp, rows, call }) => {
    for (const row of [...rows.values()].filter(({ base_token }) => base_token)) {
      if (recording.truth.findLast(({ block, key }) => key === row.ordering_key && block <= number).silent) continue;
      expect(margin.projectComet(row, { timestamp })).toMatchObject({
        totalSupply: call(row.comet, "totalSupply() returns (uint256)"),
        totalBorrow: call(row.comet, "totalBorrow() returns (uint256)"),
        reserves: call(row.comet, "getReserves() returns (int256)"),
      });
      compared++;
    }
  });
  expect(compared).toBeGreaterThan(500);
});

test("an Aave v4 reserve's index, balances and rate equal its getters", async () => {
  let compared = 0;
  await atEveryBlock(loadRecording("aave-v4"), ({ number, timestamp, rows, call }) => {
    if (number % 5 !== 0) return;
    for (const row of rows.values()) {
      const onHub = (name, outputs = "uint256") => call(row.hub, `${name}(uint256) returns (${outputs})`, row.asset_id);
      const onSpoke = (name, outputs) => call(row.spoke, `${name}(uint256) returns (${outputs})`, row.reserve_id);
      const debts = ([drawnDebt, premiumDebt]) => ({ drawnDebt, premiumDebt });
      expect(margin.projectAaveV4Reserve(row, { timestamp })).toMatchObject({
        drawnIndex: onHub("getAssetDrawnIndex"),
        drawnRate: onHub("getAssetDrawnRate"),
        hub: { supplied: onHub("getAddedAssets"), ...debts(onHub("getAssetOwed", "uint256, uint256")) },
        spoke: {
          supplied: onSpoke("getReserveSuppliedAssets", "uint256"),
          ...debts(onSpoke("getReserveDebt", "uint256, uint256")),
        },
      });
      compared++;
    }
  });
  expect(compared).toBeGreaterThan(500);
});

test("an Aave v4 reserve on an unlisted hub has no projection", () => {
  expect(margin.projectAaveV4Reserve({ hub: "0x01", asset_id: 0 }, { timestamp: 1 })).toBeUndefined();
});

describe("Morpho", () => {
  const recording = loadRecording("morpho");

  test("a vault's assets equal totalAssets(), on both versions", async () => {
    const compared = { "1.0": 0, 1.1: 0 };
    await atEveryBlock(recording, ({ timestamp, rows, call }) => {
      for (const row of [...rows.values()].filter(({ withdraw_queue }) => withdraw_queue?.length)) {
        const vault = margin.projectMetaMorphoVault(row, { timestamp, rowOf: (key) => rows.get(key) });
        if (!vault) continue;
        expect(vault.totalAssets).toBe(call(row.vault, "totalAssets() returns (uint256)"));
        compared[row.lost_assets === undefined ? "1.0" : "1.1"]++;
      }
    });
    expect(Math.min(...Object.values(compared))).toBeGreaterThan(50);
  });

  test("a vault's share price and fee shares are those of its next deposit", async () => {
    const [accrual, deposit] = ["AccrueInterest(uint256,uint256)", "Deposit(address,address,uint256,uint256)"];
    const blue = recording.manifest.contracts[0].address;
    const argumentsOf = (logs, vault, event) =>
      logs
        .filter(({ address, topics }) => address === vault && topics[0] === toEventSelector(event))
        .map(({ data }) => decodeAbiParameters([{ type: "uint256" }, { type: "uint256" }], data))[0];
    let compared = 0;
    await atEveryBlock(recording, ({ number, rows }) => {
      const next = recording.blocks.find((block) => block.number === number + 1);
      const first = next?.logs.find(({ address }) => address === blue || rows.has(`metamorpho:${address}`));
      const row = rows.get(`metamorpho:${first?.address}`);
      const logs = next?.logs.filter(({ transactionHash }) => transactionHash === first?.transactionHash);
      const [assets, shares] = (row && argumentsOf(logs, row.vault, deposit)) ?? [];
      const vault = shares && margin.projectMetaMorphoVault(row, { ...next, rowOf: (key) => rows.get(key) });
      if (!vault) return;
      expect(vault.totalSupply - BigInt(row.total_supply)).toBe(argumentsOf(logs, row.vault, accrual)[1]);
      expect(Number((shares * vault.sharePrice) / 10n ** 18n) / Number(assets)).toBeCloseTo(1, 4);
      compared++;
    });
    expect(compared).toBeGreaterThan(5);
  });

  const WAD = 10n ** 18n;
  const market = (supplied, borrowed, columns = {}) => ({
    ordering_key: "morpho_blue:0x01",
    total_supply_assets: `${supplied}`,
    total_supply_shares: `${supplied * 10n ** 6n}`,
    total_borrow_assets: `${borrowed}`,
    total_borrow_shares: `${borrowed * 10n ** 6n}`,
    last_update: "1000",
    fee: `${WAD / 10n}`,
    rate_at_target: "1000000000",
    ...columns,
  });

  test.each([
    [0n, 250_000_000n, 0n],
    [90n, 1_000_000_000n, 810_000_000n],
    [100n, 4_000_000_000n, 3_600_000_000n],
  ])("at %s%% utilisation the adaptive rates follow the curve", (borrowed, borrowRate, supplyRate) => {
    expect(margin.projectMorphoMarket(market(100n, borrowed), { timestamp: 1000 })).toMatchObject({
      utilisation: (borrowed * WAD) / 100n,
      liquidity: 100n - borrowed,
      borrowRate,
      supplyRate,
    });
  });

  test("interest under another rate model is unknown, and without a model is nil", () => {
    const project = (columns) => margin.projectMorphoMarket(market(100n, 50n, columns), { timestamp: 10 ** 9 });
    expect(project({ rate_at_target: undefined })).toBeUndefined();
    expect(project({ rate_at_target: undefined, last_update: undefined })).toMatchObject({
      totalBorrowAssets: 50n,
      borrowRate: 0n,
    });
  });

  test("a lender's shares round down and a borrower's up", () => {
    const projection = margin.projectMorphoMarket(market(100n, 50n), { timestamp: 1000 });
    expect(margin.morphoSupplyAssets(projection, 1_500_000n)).toBe(1n);
    expect(margin.morphoBorrowAssets(projection, 1_500_000n)).toBe(2n);
  });

  test("time never lowers a debt, nor moves the liquidity", () => {
    const amount = fc.bigInt(0n, 10n ** 30n);
    const property = fc.property(amount, amount, fc.integer({ min: 1000, max: 2 ** 40 }), (idle, debt, timestamp) => {
      const projection = margin.projectMorphoMarket(market(idle + debt, debt), { timestamp });
      return projection.totalBorrowAssets >= debt && projection.liquidity === idle;
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([999, 1000.5])("the timestamp %s is refused", (timestamp) => {
    expect(() => margin.projectMorphoMarket(market(1n, 1n), { timestamp })).toThrow(
      `morpho_blue:0x01 last accrued at 1000, so it cannot be projected to ${timestamp}: give whole seconds from then on.`,
    );
  });
});
