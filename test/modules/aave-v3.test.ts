import { pad, toFunctionSelector, toHex } from "viem";
import { describe, expect, test } from "vitest";
import { configurator, oracle, pool, provider } from "../../src/modules/margin/aave-v3/contracts.js";
import { addressOf, foldChain, logOf, projectOf } from "../support/fold.js";
import { testAgainstRecording } from "../support/margin.js";
import { asTruth, loadRecording, truthAt } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

const recording = loadRecording("aave-v3");
const folded = await foldChain(recording);
const events = folded.records.flatMap(({ header, events }) => events.map((e) => ({ ...e, block: header.number })));
const [POOL, CONFIGURATOR, ORACLE] = recording.manifest.contracts.map(({ address }) => address);
const PROVIDER = `0x${recording.answer(POOL, toFunctionSelector("ADDRESSES_PROVIDER()"), Infinity).slice(-40)}`;
const START = Object.fromEntries(recording.manifest.versions.aave_v3.map((v) => [v.version.slice(0, 3), v.block]));
const LAST = recording.blocks.at(-1).number;
const RESERVE_DATA = toFunctionSelector("getReserveData(address)");

const named = (...names) => events.filter(({ name }) => names.includes(name));
const assetOf = ({ args }) => args.reserve ?? args.asset ?? args.collateralAsset ?? args.debtAsset;
const keyOf = (asset) => `aave_v3:${asset}`;
const rowAt = ({ messages }, block, asset) =>
  messages.findLast(({ row }) => row.block_num <= block && row.ordering_key === keyOf(asset)).row;
const readsOf = ({ calls }, asset) =>
  calls.filter(({ data }) => data === RESERVE_DATA + pad(asset).slice(2)).map(({ block }) => block.number);
const sameCall = (a) => events.filter((b) => b.log.transactionHash === a.log.transactionHash);

/** The recording with some logs replaced: `changes` maps an event to its new logs. */
function withLogs(changes, chain = recording) {
  const byPlace = new Map(changes.map(([{ block, log }, logs]) => [`${block}:${log.logIndex}`, logs]));
  const blocks = chain.blocks.map((block) => ({
    ...block,
    logs: block.logs.flatMap(
      (log) => byPlace.get(`${block.number}:${Number(log.logIndex)}`)?.map((to) => ({ ...log, ...to })) ?? log,
    ),
  }));
  return { ...chain, blocks };
}

/** Without these logs the totals can only come out right from getters. */
const hiding = (some) => some.map((event) => [event, []]);
const suppliesOf = (asset, from, to) =>
  named("Supply").filter(({ args, block }) => args.reserve === asset && block >= from && block < to);

/** The recording with each pair of addresses exchanged, from a block on. */
function exchanging(pairs, from = 0) {
  const others = new Map(pairs.flatMap(([a, b]) => [a, b].map((x, i) => [x.slice(2), [b, a][i].slice(2)])));
  const pattern = new RegExp([...others.keys()].join("|"), "g");
  const swap = (value, block = from) =>
    block < from ? value : JSON.parse(JSON.stringify(value).replace(pattern, (hex) => others.get(hex)));
  return {
    manifest: swap(recording.manifest),
    blocks: recording.blocks.map(({ calls, ...block }) => swap(block, block.number)),
    truth: recording.truth.map((line) => swap(line, line.block)),
    answer: (to, data, block) => swap(recording.answer(swap(to, block), swap(data, block), block), block),
  };
}

function withContracts(change) {
  return { ...recording, manifest: { ...recording.manifest, contracts: recording.manifest.contracts.map(change) } };
}

describe("the recording of the real contracts, from 3.0.2 to 3.7", () => {
  testAgainstRecording(recording);

  test("has one row for each change, and nothing to tell the operator", () => {
    expect(folded.messages).toHaveLength(recording.truth.length);
    expect(folded.notices).toEqual([]);
  });

  test("reads getters in few rounds, and only where governance acts", () => {
    expect(folded.calls.length).toBeLessThanOrEqual(750);
    expect(folded.rounds).toBeLessThanOrEqual(3);
    const governed = named(
      ...["ReserveInitialized", "ReserveDropped", "ReserveInterestRateStrategyChanged"],
      ...["Upgraded", "ATokenUpgraded", "VariableDebtTokenUpgraded"],
    ).map(({ block }) => block);
    expect(folded.calls.filter(({ block }) => !governed.includes(block.number))).toEqual([]);
  });
});

describe("traps", () => {
  /** The recording has such events in blocks that logs alone describe, and the rows there equal the getters. */
  function expectExactFromLogs(cases, assetIn = assetOf) {
    const unread = cases.filter((event) => !readsOf(folded, assetIn(event)).includes(event.block));
    expect(unread.length).toBeGreaterThan(0);
    for (const event of unread) {
      const { fields } = truthAt(recording, event.block).get(keyOf(assetIn(event)));
      expect(asTruth(rowAt(folded, event.block, assetIn(event)), fields)).toEqual(fields);
    }
  }

  test("from 3.5 a liquidation for aTokens accrues the collateral without a log", () => {
    const isLogged = (call) =>
      named("ReserveDataUpdated").some(({ block, args }) => block === call.block && args.reserve === assetOf(call));
    const silent = named("LiquidationCall").filter((call) => call.block > START["3.5"] && !isLogged(call));
    expectExactFromLogs(silent);
    for (const call of silent) {
      const row = rowAt(folded, call.block, assetOf(call));
      expect(row.last_update_timestamp).toBe(recording.blocks[call.block].timestamp);
    }
  });

  test("a liquidation writes off debt in reserves that it does not name", () => {
    const isElsewhere = (deficit) =>
      sameCall(deficit).some(({ name, args }) => name === "LiquidationCall" && args.debtAsset !== assetOf(deficit));
    expectExactFromLogs(named("DeficitCreated").filter(isElsewhere));
  });

  test.each([
    ["twice in 3.5 and 3.6", START["3.5"], START["3.7"]],
    ["once before 3.5", 0, START["3.5"]],
    ["once from 3.7", START["3.7"], Infinity],
  ])("a liquidation with one reserve on both sides pays the treasury %s", (_, from, to) => {
    const calls = named("LiquidationCall").filter(({ args }) => args.collateralAsset === args.debtAsset);
    expectExactFromLogs(calls.filter(({ block }) => block > from && block < to));
  });

  test("the tokens' Mint and Burn, which mix in interest and rounding, are not inputs", async () => {
    const roots = [POOL, CONFIGURATOR, ORACLE];
    const blocks = recording.blocks.map((b) => ({ ...b, logs: b.logs.filter((log) => roots.includes(log.address)) }));
    expect((await foldChain({ ...recording, blocks })).messages).toEqual(folded.messages);
  });

  test("a flash loan that is kept as debt counts once", () => {
    expectExactFromLogs(named("FlashLoan").filter(({ args }) => args.interestRateMode === 2));
  });

  test("liquidity is unset before 3.1, and a donation does not raise it", () => {
    const early = folded.messages.filter(({ row }) => row.block_num < START["3.1"]);
    expect(early.filter(({ row }) => "virtual_underlying_balance" in row)).toEqual([]);
    const held = ({ asset, a_token }) =>
      BigInt(recording.answer(asset, toFunctionSelector("balanceOf(address)") + pad(a_token).slice(2), LAST));
    const listed = [...folded.latest.values()].filter((row) => !row.is_dropped);
    expect(listed.some((row) => held(row) > BigInt(row.virtual_underlying_balance))).toBe(true);
  });

  test.each([
    ["3.0", 0, START["3.1"]],
    ["3.1 to 3.5", START["3.1"], START["3.6"]],
    ["3.6 on", START["3.6"], Infinity],
  ])("freezing leaves ltv as the events of %s say", (_, from, to) => {
    expectExactFromLogs(named("ReserveFrozen").filter(({ block }) => block > from && block < to));
  });

  test("time alone makes no row, so stored indexes lag", () => {
    const lagging = folded.messages.filter(({ row }) => row.last_update_timestamp < row.timestamp);
    expect(lagging.length).toBeGreaterThan(0);
    const active = new Set(events.map(({ block }) => block));
    expect(folded.messages.filter(({ row }) => !active.has(row.block_num))).toEqual([]);
  });

  test("another contract's identical events change nothing", async () => {
    const echoes = named("Supply", "ReservePaused", "AssetSourceUpdated").map((event) => [
      event,
      [event.log, { ...event.log, address: addressOf(9) }],
    ]);
    expect((await foldChain(withLogs(echoes))).messages).toEqual(folded.messages);
  });

  test("an edit of an e-mode category reaches members that it does not name", () => {
    const edits = named("EModeCategoryAdded").flatMap((edit) =>
      [...truthAt(recording, edit.block - 1).values()]
        .filter(({ fields }) => fields.emode_collateral_categories.includes(String(edit.args.categoryId)))
        .map(({ fields }) => ({ ...edit, member: fields.asset })),
    );
    expectExactFromLogs(edits, ({ member }) => member);
  });

  test("a dropped asset can be listed again", async () => {
    const [drop] = named("ReserveDropped");
    const next = named("ReserveInitialized").find(({ block }) => block > drop.block);
    const chain = exchanging([[assetOf(drop), assetOf(next)]], next.block);
    const { messages, latest } = await foldChain(chain);
    expectRowsToEqualTruth(messages, chain);
    expect(latest.get(keyOf(assetOf(drop))).is_dropped).toBe(false);
  });
});

describe("where logs cannot be trusted, getters are read", () => {
  const borrow = named("Borrow").find(({ block }) => block > 20);
  const asset = assetOf(borrow);

  test("at an upgrade, for every reserve", async () => {
    const upgrades = new Set(named("Upgraded").map(({ block }) => block));
    const actions = named("Supply", "Borrow", "ReserveDataUpdated").filter(({ block }) => upgrades.has(block));
    expect(actions.length).toBeGreaterThan(0);
    expect((await foldChain(withLogs(hiding(actions)))).messages).toEqual(folded.messages);
  });

  test.each([
    ["Borrow", { ...borrow.args, interestRateMode: 1 }],
    ["SwapBorrowRateMode", { ...borrow.args, interestRateMode: 2 }],
    ["RebalanceStableBorrowRate", borrow.args],
  ])("from a stable-rate %s until 3.2", async (name, args) => {
    const hidden = suppliesOf(asset, borrow.block, START["3.2"]);
    expect(hidden.length).toBeGreaterThan(0);
    const result = await foldChain(withLogs([[borrow, [logOf(POOL, pool.abi, name, args)]], ...hiding(hidden)]));
    expect(result.messages).toEqual(folded.messages);
    const afterwards = (run) => readsOf(run, asset).filter((block) => block > START["3.2"]);
    expect(afterwards(result)).toEqual(afterwards(folded));
  });

  test.each(["MintUnbacked", "BackUnbacked"])("in a block with %s", async (name) => {
    const [supply] = suppliesOf(asset, 20, Infinity);
    const log = logOf(POOL, pool.abi, name, { ...supply.args, backer: POOL, fee: 1n });
    expect((await foldChain(withLogs([[supply, [log]]]))).messages).toEqual(folded.messages);
  });

  test("for GHO on Ethereum until 3.4, even where only its debt token logs a change", async () => {
    const GHO = "0x40d16fc0246ad3160ccc09b8d0d3a2cd28ae6c2f";
    const borrowed = new Set(named("Borrow").flatMap((e) => (assetOf(e) === asset ? [e.block] : [])));
    const hidden = events.filter(
      (e) => e.kind === pool.name && assetOf(e) === asset && borrowed.has(e.block) && e.block < START["3.4"],
    );
    const chain = withLogs(hiding(hidden.filter((e) => e.name !== "LiquidationCall")), exchanging([[asset, GHO]]));
    const result = await foldChain({ ...chain, manifest: { ...chain.manifest, chainId: 1 } });
    expectRowsToEqualTruth(result.messages, chain);
    const afterwards = (blocks) => blocks.filter((block) => block > START["3.4"]);
    expect(afterwards(readsOf(result, GHO))).toEqual(afterwards(readsOf(folded, asset)));
  });

  test("at a revision that is not known, and the operator is told", async () => {
    const hidden = named("Supply", "Repay").filter(({ block }) => block > START["3.7"]);
    const answer = (to, data, block) =>
      data === toFunctionSelector("POOL_REVISION()") && block >= START["3.7"]
        ? pad(toHex(12))
        : recording.answer(to, data, block);
    const { messages, notices } = await foldChain({ ...withLogs(hiding(hidden)), answer });
    expect(messages).toEqual(folded.messages);
    expect(notices).toEqual([expect.stringContaining(`${POOL} is at revision 12`)]);
  });

  test("for a member of an e-mode category whose definition was not seen", async () => {
    const first = named("EModeCategoryAdded").filter(({ block }) => block === named("EModeCategoryAdded")[0].block);
    expect((await foldChain(withLogs(hiding(first)))).messages).toEqual(folded.messages);
  });

  test("but a strategy without the curve's getters leaves the curve unset", async () => {
    const change = named("ReserveInterestRateStrategyChanged")[0];
    const answer = (to, data, block) => (to === change.args.newStrategy ? null : recording.answer(to, data, block));
    const row = rowAt(await foldChain({ ...recording, answer }), change.block, assetOf(change));
    expect(row.interest_rate_strategy).toBe(change.args.newStrategy);
    expect(row).not.toHaveProperty("variable_rate_slope1");
  });
});

describe("a replaced oracle", () => {
  const [NEXT, FIRST_FEED, SECOND_FEED] = [1, 2, 3].map(addressOf);
  const [swap, update] = [500, 560].map((from) => events.find(({ block }) => block >= from));
  const asset = assetOf(named("ReserveInitialized")[0]);
  const answer = (to, data, block) => {
    if (to === NEXT) return pad(FIRST_FEED);
    const isReplaced = data === toFunctionSelector("getPriceOracle()") && block >= swap.block;
    return isReplaced ? pad(NEXT) : recording.answer(to, data, block);
  };
  const id = pad(toHex("PRICE_ORACLE"), { dir: "right" });

  test.each([
    ["PriceOracleUpdated", Infinity],
    ["AddressSet", 7],
  ])("is followed from %s on, and the old one ignored", async (name, blocksAtOnce) => {
    const chain = withLogs([
      [swap, [swap.log, logOf(PROVIDER, provider.abi, name, { id, oldAddress: ORACLE, newAddress: NEXT })]],
      [update, [update.log, logOf(NEXT, oracle.abi, "AssetSourceUpdated", { asset, source: SECOND_FEED })]],
    ]);
    const result = await foldChain({ ...chain, answer }, { blocksAtOnce });
    expect(named("AssetSourceUpdated").at(-1).block).toBeGreaterThan(swap.block);
    expect(rowAt(result, swap.block, asset).price_source).toBe(FIRST_FEED);
    for (const row of result.latest.values()) {
      if (row.is_dropped) expect(row).toEqual(folded.latest.get(row.ordering_key));
      else expect(row.price_source).toBe(row.asset === asset ? SECOND_FEED : FIRST_FEED);
    }
  });

  test("is followed before the manifest's oracle starts", async () => {
    const late = withContracts((c) => (c.address === ORACLE ? { ...c, address: NEXT, startBlock: 1000 } : c));
    expect((await foldChain(late)).messages).toEqual(folded.messages);
  });
});

describe("the manifest", () => {
  const twins = [POOL, CONFIGURATOR, ORACLE, PROVIDER].map((address, i) => [address, `0x${"abcd"[i].repeat(40)}`]);
  const twin = exchanging(twins);
  const labelled = twin.manifest.contracts.map((entry) => ({ ...entry, market: "prime" }));
  const { contracts } = recording.manifest;

  test("keeps two markets with the same assets apart", async () => {
    const isTwin = (address) => twins.some(([, other]) => other === address);
    const { messages } = await foldChain({
      manifest: { ...recording.manifest, contracts: [...contracts, ...labelled] },
      blocks: recording.blocks.map((block, i) => ({
        ...block,
        logs: [...block.logs, ...twin.blocks[i].logs.filter(({ address }) => isTwin(address))],
      })),
      answer: (to, data, block) => (isTwin(to) ? twin : recording).answer(to, data, block),
    });
    const prefix = `aave_v3:${labelled[0].address}:`;
    const truth = recording.truth.flatMap((line) => [line, { ...line, key: prefix + line.fields.asset }]);
    expectRowsToEqualTruth(messages, { truth });
  });

  test.each([
    [contracts.slice(0, 2), "The Aave v3 market without a label has no aave_v3_oracle: add it to the manifest."],
    [[...contracts, labelled[0]], 'The Aave v3 market "prime" has no aave_v3_configurator: add it to the manifest.'],
    [
      [...contracts, ...twin.manifest.contracts],
      `The Aave v3 market without a label has more than one aave_v3_pool: give each further market's three contracts a "market" label of their own.`,
    ],
  ])("is refused where a market is incomplete or ambiguous (%#)", (contracts, message) => {
    expect(() => projectOf({ chainId: 1, contracts })).toThrow(message);
  });

  test("stops the run where it pairs a pool with another market's configurator", async () => {
    const mixed = withContracts((c) => (c.protocol === configurator.name ? { ...c, address: addressOf(7) } : c));
    const blocks = recording.blocks.slice(START["3.1"]);
    await expect(foldChain({ ...mixed, blocks })).rejects.toThrow(`is ${CONFIGURATOR}, not ${addressOf(7)}`);
  });

  test.each([
    ["every contract", [POOL, CONFIGURATOR, ORACLE]],
    ["the pool", [POOL]],
    ["the configurator", [CONFIGURATOR]],
  ])("stops the run where %s starts late", async (_, late) => {
    for (const startBlock of [7, 15, START["3.1"], 460]) {
      const chain = withContracts((c) => (late.includes(c.address) ? { ...c, startBlock } : c));
      await expect(foldChain(chain)).rejects.toThrow(/startBlock.* at or before .* deployment/);
    }
  });
});
