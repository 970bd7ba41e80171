import { parseAbi } from "viem";
import { describe, expect, test } from "vitest";
import { compoundV3CometStateTable } from "../../src/gen/tables/compound-v3.js";
import { addressOf, blocksOf, foldChain, logOf } from "../support/fold.js";
import { answersOf, keysAt, NEVER_CREATED, startingAt, testAgainstRecording, verifyFolded } from "../support/margin.js";
import { loadRecording } from "../support/recording.js";

describe("the recording of the real contracts", () => {
  const recording = loadRecording("compound-v3");
  testAgainstRecording(recording);

  test("takes at most 1,700 calls, in three rounds", async () => {
    const { calls, rounds } = await foldChain(recording);
    expect(calls.length).toBeLessThanOrEqual(1700);
    expect(rounds).toBe(3);
  });

  test("a silent change is no difference from the getters, and a corrupted column is", async () => {
    const { block, fields } = recording.truth.find(({ silent, block }) => silent && block > 100);
    const blocks = recording.blocks.filter(({ number }) => number <= block);
    const folded = await foldChain({ ...recording, blocks });
    expect(await verifyFolded(folded, recording, blocks.at(-1))).toMatchObject({ ok: true });
    folded.memory.backingOf(compoundV3CometStateTable).get(fields.comet).base_supply_index += 1n;
    const { differences } = await verifyFolded(folded, recording, blocks.at(-1));
    expect(differences).toMatchObject([{ key: expect.stringContaining(fields.comet), column: "base_supply_index" }]);
  });

  test("stops if a Comet starts late, even at one of its upgrades", async () => {
    const { address, startBlock } = recording.manifest.contracts[0];
    const versions = recording.truth.filter(({ fields }) => fields.comet === address && fields.implementation);
    const upgrade = versions.find(({ fields }) => fields.implementation !== versions[0].fields.implementation);
    for (const late of [startBlock + 1, upgrade.block]) {
      await expect(foldChain(startingAt(recording, address, late))).rejects.toThrow(NEVER_CREATED);
    }
  });
});

const [COMET, BASE, WETH, WBTC, FEED, USER, CONFIGURATOR, CODE, CODE_2] = Array.from({ length: 9 }, (_, i) =>
  addressOf(0x100 + i),
);
const [WAD, INDEX] = [10n ** 18n, 10n ** 15n];
const KEY = `compound_v3:${COMET}`;
const abi = parseAbi([
  "event Upgraded(address indexed implementation)",
  "event AdminChanged(address previousAdmin, address newAdmin)",
  "event Approval(address indexed owner, address indexed spender, uint256 amount)",
  "event Supply(address indexed from, address indexed dst, uint256 amount)",
  "event SupplyCollateral(address indexed from, address indexed dst, address indexed asset, uint256 amount)",
  "event TransferCollateral(address indexed from, address indexed to, address indexed asset, uint256 amount)",
  "event AbsorbCollateral(address indexed absorber, address indexed borrower, address indexed asset, uint256 collateralAbsorbed, uint256 usdValue)",
  "event BuyCollateral(address indexed buyer, address indexed asset, uint256 baseAmount, uint256 collateralAmount)",
]);

const emit = (name, args, address = COMET) => logOf(address, abi, name, args);
const upgraded = (implementation, address = COMET) => emit("Upgraded", { implementation }, address);
const CREATION = [upgraded(CODE), emit("AdminChanged", { previousAdmin: addressOf(0), newAdmin: USER })];
const APPROVAL = emit("Approval", { owner: USER, spender: USER, amount: 1n });
const post = (asset, amount) => emit("SupplyCollateral", { from: USER, dst: USER, asset, amount });

const number = (name, value, fromBlock = 0) => [COMET, `${name}() returns (uint256)`, [], value, fromBlock];
const totals = (index, supply, borrow, fromBlock) => [
  COMET,
  "totalsBasic() returns (uint64, uint64, uint64, uint64, uint104, uint104, uint40, uint8)",
  [],
  [index, index, 0n, 0n, supply, borrow, 0, 0],
  fromBlock,
];
const listing = (assets, fromBlock) => [
  number("numAssets", BigInt(assets.length), fromBlock),
  ...assets.map((asset, i) => [
    COMET,
    "getAssetInfo(uint8) returns (uint8, address, address, uint64, uint64, uint64, uint64, uint128)",
    [i],
    [i, asset, FEED, WAD, 1n, 2n, 3n, 1000n],
    fromBlock,
  ]),
];
const DEFAULTS = [
  [COMET, "baseToken() returns (address)", [], BASE],
  [COMET, "baseTokenPriceFeed() returns (address)", [], FEED],
  [BASE, "balanceOf(address) returns (uint256)", [COMET], 0n],
  ...["baseScale", "baseBorrowMin", "targetReserves", "storeFrontPriceFactor"].map((name) => number(name, 1n)),
  ...["supply", "borrow"].flatMap((side) => [
    number(`${side}Kink`, WAD / 2n),
    number(`${side}PerSecondInterestRateBase`, 7n),
    number(`${side}PerSecondInterestRateSlopeLow`, 3n),
    number(`${side}PerSecondInterestRateSlopeHigh`, 5n),
  ]),
  totals(0n, 0n, 0n, 0),
  ...listing([WETH, WBTC], 0),
];

const fold = (answers, ...logLists) =>
  foldChain({
    manifest: { chainId: 1, contracts: [{ protocol: "compound_v3_comet", address: COMET, startBlock: 1 }] },
    blocks: blocksOf(CREATION, ...logLists),
    answer: answersOf([...DEFAULTS, ...answers]),
  });

test("a change without a log shows at the Comet's next log, even one that accrues nothing", async () => {
  const folded = await fold([totals(INDEX, 0n, 0n, 2)], [], [APPROVAL]);
  expect(keysAt(folded, 2)).toEqual([]);
  expect(folded.latest.get(KEY)).toMatchObject({ block_num: 3, base_supply_index: `${INDEX}` });
});

test("a block's logs share one read, pinned to its hash, and a read that changes nothing gives no row", async () => {
  const folded = await fold([], [APPROVAL, APPROVAL]);
  const { hash } = folded.records[1].header;
  expect(folded.calls.filter(({ block }) => block.hash === hash).map(({ to }) => to)).toEqual([COMET, BASE]);
  expect(keysAt(folded, 2)).toEqual([]);
});

test("parameters change only at the Comet's own upgrade, not at the Configurator's", async () => {
  const folded = await fold([number("baseBorrowMin", 9n, 3)], [upgraded(CODE_2, CONFIGURATOR)], [upgraded(CODE_2)]);
  expect(keysAt(folded, 2)).toEqual([]);
  expect(folded.latest.get(KEY)).toMatchObject({ block_num: 3, implementation: CODE_2, base_borrow_min: "9" });
});

test("the last of two upgrades in a block wins", async () => {
  expect(keysAt(await fold([], [upgraded(CODE_2), upgraded(CODE)]), 2)).toEqual([]);
});

test("a delisted asset keeps its total, another takes its offset, and a relisting carries on", async () => {
  const answers = [...listing([WBTC], 3), ...listing([WBTC, WETH], 4)];
  const { messages, latest } = await fold(
    answers,
    [post(WETH, 5n)],
    [upgraded(CODE_2)],
    [upgraded(CODE), post(WETH, 2n)],
  );
  expect(messages.map(({ row }) => row).filter(({ asset }) => asset === WETH)).toMatchObject([
    { listed: true, asset_offset: 0, total_supply_asset: "0" },
    { listed: true, total_supply_asset: "5" },
    { listed: false, price_feed: addressOf(0), scale: "0", supply_cap: "0", total_supply_asset: "5" },
    { listed: true, asset_offset: 1, supply_cap: "1000", total_supply_asset: "7" },
  ]);
  expect(latest.get(`${KEY}:${WBTC}`)).toMatchObject({ block_num: 3, asset_offset: 0 });
});

test("a Supply that repays a debt adds nothing to the supply", async () => {
  const answers = [totals(INDEX, 100n, 60n, 0), totals(INDEX, 100n, 20n, 2)];
  const { latest } = await fold(answers, [emit("Supply", { from: USER, dst: USER, amount: 40n })]);
  expect(latest.get(KEY)).toMatchObject({ total_supply_base: "100", total_borrow_base: "20" });
});

test("collateral leaves the total when absorbed, not when transferred or sold", async () => {
  const folded = await fold(
    [],
    [post(WETH, 10n)],
    [emit("AbsorbCollateral", { absorber: USER, borrower: USER, asset: WETH, collateralAbsorbed: 4n, usdValue: 1n })],
    [
      emit("TransferCollateral", { from: USER, to: FEED, asset: WETH, amount: 1n }),
      emit("BuyCollateral", { buyer: USER, asset: WETH, baseAmount: 1n, collateralAmount: 4n }),
    ],
  );
  expect(folded.latest.get(`${KEY}:${WETH}`)).toMatchObject({ block_num: 3, total_supply_asset: "6" });
});

test("utilisation comes from the stored indices, can pass 1, and each term of a rate rounds alone", async () => {
  const { latest } = await fold([totals(INDEX, 100n, 200n, 0)]);
  // 7 + floor(3 × 0.5) + floor(5 × 1.5); rounding once would give 16.
  expect(latest.get(KEY)).toMatchObject({ utilization: `${2n * WAD}`, supply_rate: "15", borrow_rate: "15" });
});

test("the first row may precede the initialisation of storage", async () => {
  const { latest } = await fold([]);
  expect(latest.get(KEY)).toMatchObject({ base_supply_index: "0", last_accrual_time: 0, utilization: "0" });
});

test("the same topics from another emitter count for nothing", async () => {
  const folded = await fold([], [{ ...post(WETH, 5n), address: BASE }, upgraded(CODE_2, BASE)]);
  expect(keysAt(folded, 2)).toEqual([]);
  expect(folded.calls.filter(({ block }) => block.number === 2)).toEqual([]);
});

test("collateral posted between a listing and a delisting in one block stops nothing, and counts at a relisting", async () => {
  const brief = addressOf(0x200);
  const blocks = [[upgraded(CODE_2), post(brief, 5n), upgraded(CODE)], [upgraded(CODE_2)]];
  const folded = await fold(listing([WETH, WBTC, brief], 3), ...blocks);
  expect(keysAt(folded, 2)).toEqual([]);
  expect(folded.latest.get(`${KEY}:${brief}`)).toMatchObject({ block_num: 3, total_supply_asset: "5" });
});
