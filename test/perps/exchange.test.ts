// The perp tables against a simulated exchange's own state.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { toEventSelector } from "viem";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readJsonLines, scratchFolder, startCli } from "../support/cli.js";
import { foldChain } from "../support/fold.js";
import { forkScript, seeded, TestNode } from "../support/node.js";
import { recordExchange } from "../support/perp-exchange/exchange.js";
import { asTruth, loadRecording } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

const SEEDS = [1, 2, 3, 4];
const SLOW = 120_000;
const CORE_TOPICS = ["PerpEngineUpdated(address,bool)", "PerpOrderBookUpdated(uint32,address,address,bool)"].map(
  (signature) => toEventSelector(signature),
);

const folder = mkdtempSync(join(tmpdir(), "blockrows-perps-"));
const runs = new Map();

beforeAll(() => {
  for (const seed of SEEDS) {
    const notes = recordExchange(join(folder, `${seed}`), { seed });
    runs.set(seed, { ...notes, ...loadRecording(join(folder, `${seed}`)) });
  }
}, SLOW);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test.each(SEEDS)("every row equals the exchange's state at every block, seed %i", { timeout: SLOW }, async (seed) => {
  const run = runs.get(seed);
  const { messages } = await foldChain(run, { blocksAtOnce: [1, 7, 50, Infinity][seed % 4] });
  expectRowsToEqualTruth(messages, run);
  const judged = new Set(run.truth.map(({ table }) => table));
  const unjudged = new Set(messages.map(({ table }) => table).filter((table) => !judged.has(table)));
  expect([...unjudged]).toEqual(["orderbook_chain_block"]);

  // Forks renumber blocks, so the truth leaves that table out. A contract that counts has an owner or a setting.
  const followed = new Set(run.truth.map(({ fields }) => fields?.contract ?? fields?.hook));
  const cores = run.manifest.contracts.filter(({ protocol }) => protocol === "kuru_perp_account_core");
  const isCounted = ({ address, topics }) =>
    cores.some((core) => core.address === address) ? CORE_TOPICS.includes(topics[0]) : followed.has(address);
  const counts = run.blocks.map(({ hash, logs }) => [hash, logs.filter(isCounted).length]);
  const counted = messages.filter(({ table }) => unjudged.has(table)).map(({ row }) => [row.hash, row.log_count]);
  expect(counted).toEqual(counts.filter(([, count]) => count > 0));
});

describe("the seeds reach", () => {
  const linesOf = (projection) =>
    [...runs.values()].flatMap(({ truth }) => truth.filter(({ table }) => table === `orderbook_${projection}`));
  const inBothModes = (...cases) => cases.flatMap((name) => [`cross ${name}`, `isolated ${name}`]);

  test.each([
    ...inBothModes("flip", "partial fill", "liquidation", "funding before a fill", "funding on its own"),
    ...inBothModes("mode cleared before the delete", "mode cleared before the live record"),
    "both modes in one transaction",
    "a reduce-only fill",
    "a fill that drops the rest of an order",
    "a maker's order deleted by a taker",
    "a self-trade",
    "a replacement",
    "a replacement at the same price",
    "a lock that outlasts its block",
    "a slot assigned under a cross lock",
    "a stale router mirror",
    "trades on a book that the router does not mirror",
    "a cancel on a book that lost its route",
    "a last price that is not a book's observation",
    "a word on another AccountCore's engine",
    "an engine upgrade",
  ])("%s", (name) => {
    expect([...runs.values()].flatMap(({ reached }) => [...reached])).toContain(name);
  });

  test.each([
    "perp_position_mode",
    "perp_cross_slot",
    "perp_isolated_position",
    "perp_order_exposure",
    "perp_cross_order_count",
    "perp_liquidation_lock",
    "active_order",
    "l2_level",
    "ownership_handover",
    "hook_setting",
  ])("a deleted %s", (projection) => {
    expect(linesOf(projection).filter(({ deleted }) => deleted)).not.toEqual([]);
  });

  test.each([
    ["perp_route", { enabled: false }],
    ["perp_book", { router: null, authorized: true }],
    ["perp_engine", { listed: true, authorized: false }],
    ["perp_engine", { listed: false, authorized: true }],
    ["perp_cross_slot", { liquidating: true }],
    ["perp_isolated_position", { liquidating: true }],
    ["perp_margin", { margin: expect.stringMatching(/^-/) }],
    ["active_order", { stored_size: expect.stringMatching(/^\d{21}/), order_id: expect.stringMatching(/^\d{19}/) }],
    ["authority_roles", { roles: expect.arrayContaining(["guardian"]) }],
    ["authority_roles", { roles: expect.not.arrayContaining(["admin"]) }],
    ["trigger_keeper", { enabled: true }],
    ["trigger_keeper", { enabled: false }],
    ["hook_setting", { source: "manifest" }],
    ["hook_setting", { source: "event", value: "0" }],
  ])("a row of %s, case %$", (projection, columns) => {
    expect(linesOf(projection).map(({ fields }) => fields)).toContainEqual(expect.objectContaining(columns));
  });

  test.each([
    ["perp_cross_slot", "engine", { account_id: "1", market_id: "1" }],
    ["trade", "order_book", { trade_id: "1" }],
  ])("equal ids in %s, told apart by %s", (projection, column, ids) => {
    const rows = runs.get(1).truth.filter(({ table, fields }) => table === `orderbook_${projection}` && fields);
    const alike = rows.filter(({ fields }) => Object.entries(ids).every(([name, id]) => fields[name] === id));
    expect(new Set(alike.map(({ fields }) => fields[column])).size).toBeGreaterThan(1);
  });

  test("decoys that emit the real contracts' topics", () => {
    for (const { blocks, decoys } of runs.values()) {
      const logs = blocks.flatMap((block) => block.logs).filter(({ address }) => decoys.includes(address));
      expect(new Set(logs.map(({ topics }) => topics[0])).size).toBeGreaterThan(20);
    }
  });
});

/** Serves the heads to `blockrows run`, and kills it after every fourth. Gives the stream, each offset once. */
async function followWithKills(recording, node, heads) {
  const scratch = scratchFolder();
  const file = join(scratch, "stream.jsonl");
  const args = ["run", "--manifest", recording.manifestPath, "--rpc", await node.listen(), "--poll-interval", 10];
  args.push("--state", join(scratch, "state"), "--sink", `jsonl:${file}`, "--to", heads.at(-1).number);
  onTestFinished(() => node.close());
  let cli = startCli(args);
  for (const [i, head] of heads.slice(0, -1).entries()) {
    // A head below the tip, or one that was read before, may never be asked for.
    const isNew = heads.slice(0, i).every(({ number }) => number < head.number);
    node.setHead(head);
    if (isNew)
      await vi.waitUntil(() => node.headWasRead || cli.child.exitCode !== null, { timeout: SLOW, interval: 5 });
    await sleep(30);
    if (i % 4 !== 3) continue;
    expect((await cli.kill()).code, cli.output.stderr).toBeNull();
    cli = startCli(args);
  }
  node.setHead(heads.at(-1));
  expect((await cli.exited).code, cli.output.stderr).toBe(0);
  return [...new Map(readJsonLines(file).map((message) => [message.offset, message])).values()];
}

test("through the command line, with forks and kill -9, rows equal the exchange's state", {
  timeout: SLOW,
}, async () => {
  const recording = runs.get(1);
  const heads = forkScript(recording, seeded(1));
  const node = new TestNode(recording, {}, heads[0]);
  const stream = await followWithKills(recording, node, heads);
  const recordedBlockOf = (row) => node.blockByHash(row.block_hash).source;

  // Rows of lost branches and restored rows are right for their blocks too.
  const standing = [];
  for (const message of stream) {
    const { action, table, row } = message;
    if (action === "UNDO") expect(standing.pop().row).toEqual(row);
    else standing.push(message);
    if (table === "orderbook_chain_block" || (action === "APPLY" && !message.restored)) continue;
    const line = recording.truth.findLast(
      ({ key, block }) => key === row.ordering_key && block <= recordedBlockOf(row),
    );
    if (line?.fields) expect(asTruth(row, line.fields), row.ordering_key).toEqual(line.fields);
    expect(row.deleted ?? false, row.ordering_key).toBe(!line?.fields);
  }
  expect(stream.some(({ action }) => action === "UNDO")).toBe(true);
  expect(stream.some(({ restored }) => restored)).toBe(true);

  const canonical = standing.filter(({ restored }) => !restored);
  expectRowsToEqualTruth(
    canonical.map(({ table, row }) => ({ table, row: { ...row, block_num: recordedBlockOf(row) } })),
    recording,
  );
});
