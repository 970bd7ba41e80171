import { pad } from "viem";
import { describe, expect, test } from "vitest";
import { hub, rateStrategy, spoke } from "../../src/modules/margin/aave-v4/contracts.js";
import { addressOf, blocksOf, foldChain, logOf, projectOf } from "../support/fold.js";
import { answersOf, keysAt, NEVER_CREATED, startingAt, testAgainstRecording, verifyFolded } from "../support/margin.js";
import { loadRecording } from "../support/recording.js";

describe("the recording of the real contracts", () => {
  const recording = loadRecording("aave-v4");
  testAgainstRecording(recording);

  test("takes no eth_call", async () => {
    expect((await foldChain(recording)).calls.filter(({ data }) => data !== "code")).toEqual([]);
  });

  test.each(recording.manifest.contracts)("stops if $protocol $address starts late", async ({ address }) => {
    for (const startBlock of [120, 330, 400]) {
      await expect(foldChain(startingAt(recording, address, startBlock))).rejects.toThrow(NEVER_CREATED);
    }
  });

  test("without one of its hubs still agrees with the readers", async () => {
    const manifest = { ...recording.manifest, contracts: recording.manifest.contracts.slice(1) };
    const folded = await foldChain({ ...recording, manifest });
    expect(folded.notices.length).toBeGreaterThan(0);
    expect(await verifyFolded(folded, recording, recording.blocks.at(-1))).toMatchObject({ ok: true });
  });
});

const [HUB, HUB_2, SPOKE, SPOKE_2, STRATEGY, ORACLE, TOKEN, FEED, STRANGER, CODE, CODE_2] = Array.from(
  { length: 11 },
  (_, i) => addressOf(0x100 + i),
);
const RAY = 10n ** 27n;
const KEY = `aave_v4:${SPOKE}:0`;
const manifest = {
  chainId: 1,
  contracts: [
    ...[HUB, HUB_2].map((address) => ({ protocol: "aave_v4_hub", address, startBlock: 1 })),
    ...[SPOKE, SPOKE_2].map((address) => ({ protocol: "aave_v4_spoke", address, startBlock: 1 })),
  ],
};

const onHub = (name, args, address = HUB) => logOf(address, hub.abi, name, { assetId: 0n, ...args });
const onSpoke = (name, args, address = SPOKE) => logOf(address, spoke.abi, name, { reserveId: 0n, ...args });
const curve = (address, optimalUsageRatio) =>
  logOf(address, rateStrategy.abi, "UpdateInterestRateData", {
    hub: HUB,
    assetId: 0n,
    optimalUsageRatio,
    baseDrawnRate: 1n,
    rateGrowthBeforeOptimal: 2n,
    rateGrowthAfterOptimal: 3n,
  });
const assetConfig = (irStrategy, address = HUB) =>
  onHub(
    "UpdateAssetConfig",
    { config: { feeReceiver: STRANGER, liquidityFee: 500, irStrategy, reinvestmentController: STRANGER } },
    address,
  );
const dynamic = (name, dynamicConfigKey, collateralFactor) =>
  onSpoke(name, { dynamicConfigKey, config: { collateralFactor, maxLiquidationBonus: 10500, liquidationFee: 1000 } });
const addAsset = (address = HUB) => [
  onHub("AddSpoke", { spoke: STRANGER }, address),
  onHub("AddAsset", { underlying: TOKEN, decimals: 6 }, address),
  assetConfig(STRATEGY, address),
  onHub("UpdateAsset", { drawnIndex: RAY, drawnRate: 0n, accruedFees: 0n }, address),
];
const initializeSpoke = (address = SPOKE) => [
  onSpoke("Upgraded", { implementation: CODE }, address),
  onSpoke("SetSpokeImmutables", { oracle: ORACLE, maxUserReservesLimit: 65535 }, address),
];
const FIRST_LIQUIDATION = { targetHealthFactor: 10n ** 18n, healthFactorForMaxBonus: 0n, liquidationBonusFactor: 0 };
const deploySpoke = (address = SPOKE) => [
  ...initializeSpoke(address),
  onSpoke("UpdateLiquidationConfig", { config: FIRST_LIQUIDATION }, address),
];
const addReserve = (args = {}, address = SPOKE) => [
  onSpoke("UpdateReservePriceSource", { priceSource: FEED, ...args }, address),
  onSpoke("AddReserve", { assetId: 0n, hub: HUB, ...args }, address),
];
const add = (account, amount, address = HUB) => onHub("Add", { spoke: account, shares: amount, amount }, address);
const SETUP = [curve(STRATEGY, 9000n), ...addAsset(), ...deploySpoke(), ...addReserve()];

const fold = (...logLists) => foldChain({ manifest, blocks: blocksOf(...logLists) });
const reserveAfter = async (...logLists) => (await fold(SETUP, ...logLists)).latest.get(KEY);

test("an unlisted spoke moves the hub's totals, and is no entity", async () => {
  const folded = await fold(SETUP, [...deploySpoke(STRANGER), ...addReserve({}, STRANGER), add(STRANGER, 70n)]);
  expect(keysAt(folded, 2)).toEqual([KEY]);
  expect(folded.latest.get(KEY)).toMatchObject({ hub_added_shares: "70", spoke_added_shares: "0" });
});

test("ids are local, so a spoke can list one token through two hubs", async () => {
  const { latest } = await fold(SETUP, [
    ...addAsset(HUB_2),
    ...addReserve({ reserveId: 1n, hub: HUB_2 }),
    ...deploySpoke(SPOKE_2),
    ...addReserve({}, SPOKE_2),
    add(SPOKE, 5n),
    add(SPOKE, 9n, HUB_2),
  ]);
  const shares = [...latest.values()].map((row) => [row.ordering_key, row.spoke_added_shares, row.hub_added_shares]);
  expect(shares).toEqual([
    [KEY, "5", "5"],
    [`aave_v4:${SPOKE}:1`, "9", "9"],
    [`aave_v4:${SPOKE_2}:0`, "0", "5"],
  ]);
});

test("events that precede what they describe count", async () => {
  expect(await reserveAfter()).toMatchObject({ price_source: FEED, underlying: TOKEN, optimal_usage_ratio: 9000 });
});

test("a curve counts only from the asset's own strategy", async () => {
  const other = addressOf(0x200);
  expect((await reserveAfter([curve(STRANGER, 1n)])).optimal_usage_ratio).toBe(9000);
  const swapped = await reserveAfter([curve(other, 8000n), assetConfig(other)], [curve(STRATEGY, 1n)]);
  expect(swapped).toMatchObject({ block_num: 2, ir_strategy: other, optimal_usage_ratio: 8000 });
});

test("a strategy that announces no curve leaves the curve unset", async () => {
  expect(await reserveAfter([assetConfig(STRANGER)])).not.toHaveProperty("optimal_usage_ratio");
});

test("hub and spoke can list each other in either order", async () => {
  const config = { addCap: 10, drawCap: 2 ** 40 - 1, riskPremiumThreshold: 0, active: true, halted: false };
  const admit = [onHub("AddSpoke", { spoke: SPOKE }), onHub("UpdateSpokeConfig", { spoke: SPOKE, config })];
  const admitted = { spoke_listed: true, spoke_active: true, add_cap: 10, draw_cap: 1_099_511_627_775 };
  expect(await reserveAfter()).toMatchObject({ spoke_listed: false, spoke_active: false, add_cap: 0 });
  expect(await reserveAfter(admit)).toMatchObject(admitted);
  const hubFirst = await fold([...addAsset(), ...deploySpoke(), ...admit], addReserve());
  expect(hubFirst.messages.map(({ row }) => row)).toMatchObject([{ block_num: 2, ...admitted }]);
});

test("editing an older dynamic key changes no column", async () => {
  const folded = await fold(
    SETUP,
    [dynamic("AddDynamicReserveConfig", 1, 7000)],
    [dynamic("UpdateDynamicReserveConfig", 0, 1)],
    [dynamic("UpdateDynamicReserveConfig", 1, 7500)],
  );
  expect(keysAt(folded, 3)).toEqual([]);
  expect(folded.latest.get(KEY)).toMatchObject({ dynamic_config_key: 1, collateral_factor: 7500 });
});

test("columns are stored values, which time does not move", async () => {
  const accrue = onHub("UpdateAsset", { drawnIndex: RAY, drawnRate: RAY, accruedFees: 0n });
  const row = await reserveAfter([accrue], [], [dynamic("AddDynamicReserveConfig", 1, 7000)]);
  expect(row).toMatchObject({ block_num: 4, drawn_index: `${RAY}`, last_update_timestamp: row.timestamp - 24 });
});

describe("an upgrade that announces no immutables", () => {
  const [NEW_ORACLE, NEW_FEED] = [addressOf(0x300), addressOf(0x301)];
  const codeOf = (oracle, limit, rest) =>
    `0x6080${[oracle, limit].map((word) => `7f${pad(word).slice(2)}`).join("50")}${rest}`;
  const upgradeTo = (newCode, oracle, limit) => {
    const getters = answersOf([
      [SPOKE, "ORACLE() returns (address)", [], oracle],
      [SPOKE, "MAX_USER_RESERVES_LIMIT() returns (uint16)", [], limit],
      [ORACLE, "getReserveSource(uint256) returns (address)", [0n], FEED],
      [NEW_ORACLE, "getReserveSource(uint256) returns (address)", [0n], NEW_FEED],
    ]);
    const codes = { [CODE]: codeOf(ORACLE, "0xffff", "00"), [CODE_2]: newCode };
    return foldChain({
      manifest,
      blocks: blocksOf(SETUP, [onSpoke("Upgraded", { implementation: CODE_2 })]),
      answer: (to, data, block) => (data === "code" ? codes[to] : getters(to, data, block)),
    });
  };

  test("is followed to a new oracle and its price sources", async () => {
    const { latest } = await upgradeTo(codeOf(NEW_ORACLE, "0xffff", "00"), NEW_ORACLE, 65535);
    expect(latest.get(KEY)).toMatchObject({ block_num: 2, oracle: NEW_ORACLE, price_source: NEW_FEED });
  });

  test("is followed to a new limit", async () => {
    const { latest } = await upgradeTo(codeOf(ORACLE, "0x20", "00"), ORACLE, 32);
    expect(latest.get(KEY)).toMatchObject({ max_user_reserves_limit: 32, price_source: FEED });
  });

  test("calls no getter if the new code embeds the same ones", async () => {
    const folded = await upgradeTo(codeOf(ORACLE, "0xffff", "600160020100"), ORACLE, 65535);
    expect(folded.calls.map(({ data }) => data)).toEqual(["code", "code"]);
    expect(keysAt(folded, 2)).toEqual([]);
  });
});

test("a reserve on an unlisted hub has its hub columns unset, and the operator is told the hub", async () => {
  const { latest, notices } = await fold(SETUP, addReserve({ reserveId: 1n, hub: STRANGER }));
  const row = latest.get(`aave_v4:${SPOKE}:1`);
  expect(row).toMatchObject({ hub: STRANGER, price_source: FEED, oracle: ORACLE });
  expect(Object.keys(row).filter((name) => /^(hub_|spoke_|drawn_|underlying|decimals)|_cap$/.test(name))).toEqual([]);
  expect(notices).toEqual([
    `Aave v4 spoke ${SPOKE} has reserves on hub ${STRANGER}, so their hub columns are unset: add that hub to the manifest as aave_v4_hub.`,
  ]);
});

test("premium deltas are signed, and exceed 128 bits", async () => {
  const refresh = (sharesDelta, offsetRayDelta) =>
    onHub("RefreshPremium", { spoke: SPOKE, premiumDelta: { sharesDelta, offsetRayDelta, restoredPremiumRay: 0n } });
  expect(await reserveAfter([refresh(10n, 2n ** 150n), refresh(-4n, -(2n ** 151n))])).toMatchObject({
    spoke_premium_shares: "6",
    spoke_premium_offset_ray: `-${2n ** 150n}`,
    hub_premium_offset_ray: `-${2n ** 150n}`,
  });
});

test("a listed spoke can earn fees, and pay another's deficit with its shares", async () => {
  const premiumDelta = { sharesDelta: 0n, offsetRayDelta: 0n, restoredPremiumRay: 0n };
  const row = await reserveAfter([
    onHub("MintFeeShares", { feeReceiver: SPOKE, shares: 50n, assets: 51n }),
    onHub("ReportDeficit", { spoke: STRANGER, drawnShares: 0n, premiumDelta, deficitAmountRay: 30n }),
    onHub("EliminateDeficit", { callerSpoke: SPOKE, coveredSpoke: STRANGER, shares: 8n, deficitAmountRay: 10n }),
  ]);
  expect(row).toMatchObject({ spoke_added_shares: "42", spoke_deficit_ray: "0", hub_deficit_ray: "20" });
});

test("a spoke first seen at a later initialisation stops at its next reserve", async () => {
  await expect(fold([...addAsset(), ...deploySpoke(), ...addReserve({ reserveId: 3n })])).rejects.toThrow(
    NEVER_CREATED,
  );
});

test("a manifest with hubs alone is refused", () => {
  expect(() => projectOf({ ...manifest, contracts: manifest.contracts.slice(0, 2) })).toThrow(
    "Aave v4's rows are the reserves of spokes: add an aave_v4_spoke contract to the manifest.",
  );
});

test("a spoke that starts late is not taken for new where an upgrade initialises it again", async () => {
  const blocks = blocksOf([...addAsset(), ...deploySpoke()], initializeSpoke(), addReserve());
  await expect(foldChain(startingAt({ manifest, blocks }, SPOKE, 2))).rejects.toThrow(NEVER_CREATED);
});
