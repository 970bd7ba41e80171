import { join } from "node:path";
import { toEventSelector } from "viem";
import { describe, expect, test } from "vitest";
import { loadProject } from "../../src/api/project.js";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { verify } from "../../src/api/verify.js";
import { readJsonLines, runCli, scratchFolder } from "../support/cli.js";
import { ancestorOf, RpcError, straightChain } from "../support/node.js";
import { asTruth, loadRecording, truthAt } from "../support/recording.js";
import { keptSink, lastBlockOf, MARGIN, serve } from "./support.js";

const UPGRADED = toEventSelector("Upgraded(address)");
const FROM_HISTORY_ALONE = ["total_collateral", "allocators", "implementation"];

/** No getter leads to these, and no creation event. */
const isUnlisted = ({ fields }) => fields.is_dropped === true || fields.listed === false;

function expectTruth(row, line) {
  const known = Object.entries(line.fields).filter(([name]) => name in row || !FROM_HISTORY_ALONE.includes(name));
  const fields = Object.fromEntries(known);
  expect(asTruth(row, fields), `${line.key} at ${row.block_num}, as of ${line.block}`).toEqual(fields);
}

/** Has no state before a block, as a pruned node has not. */
const prunedBelow = (first, node) => ({
  allFinal: true,
  onCall({ method, params }, answer) {
    const isPruned = method === "eth_call" && node.blockByHash(params[1].blockHash).number < first;
    if (isPruned) throw new RpcError(-32000, "missing trie node");
    return answer();
  },
});

describe.each(MARGIN)("on %s", (name) => {
  const recording = loadRecording(name);
  const to = lastBlockOf(recording);

  test.each([50, 120, 260, 450])("a baseline at %i, followed to the end, equals the truth", async (baseline) => {
    const { node, chain } = await serve(recording);
    node.faults = prunedBelow(baseline, node);
    const [sink, state] = [keptSink(loadProject(chain).tables), scratchFolder()];
    await run({ ...chain, state, baseline, to, sinks: [sink.plan] });

    const rows = sink.messages.map(({ row }) => row);
    for (const row of rows) expectTruth(row, truthAt(recording, row.block_num).get(row.ordering_key));
    const opening = sink.messages.filter(({ row }) => row.block_num <= baseline);
    expect(opening.every(({ restored, row }) => restored && row.block_num === baseline)).toBe(true);
    const opened = new Set(opening.map(({ row }) => row.ordering_key));
    const lacking = [...truthAt(recording, baseline).values()].filter((line) => !opened.has(line.key));
    expect(lacking.filter((line) => !isUnlisted(line))).toEqual([]);

    // Every later change has its row, unless it is in a column that the baseline cannot know.
    const [held, changes] = [new Map(), recording.truth.filter(({ block, silent }) => block > baseline && !silent)];
    let taken = 0;
    for (const line of changes) {
      for (; rows[taken]?.block_num <= line.block; taken++) held.set(rows[taken].ordering_key, rows[taken]);
      if (held.has(line.key) || !isUnlisted(line)) expectTruth(held.get(line.key) ?? {}, line);
    }
    expect(await verify({ rpc: chain.rpc, state })).toMatchObject({ ok: true, block: { number: to } });
  });
});

test("a Comet's asset that was delisted at the baseline returns with the collateral that was left in it", async () => {
  const recorded = loadRecording("compound-v3");
  const { block, key, fields } = recorded.truth.find((line) => line.fields.listed === false);
  expect(BigInt(fields.total_supply_asset)).toBeGreaterThan(0n);
  // The block after the delisting upgrades again, and has the getters of the block before it.
  const blocks = recorded.blocks.filter(({ number }) => number <= block + 1);
  const upgrades = blocks
    .at(-2)
    .logs.filter(({ address, topics }) => address === fields.comet && topics[0] === UPGRADED);
  const { chain } = await serve({
    ...recorded,
    blocks: blocks.with(-1, { ...blocks.at(-1), logs: upgrades }),
    answer: (to, data, at) => recorded.answer(to, data, at > block ? block - 1 : at),
  });
  const sink = keptSink(loadProject(chain).tables);
  await run({ ...chain, state: scratchFolder(), baseline: block, to: block + 1, sinks: [sink.plan] });
  const rows = sink.messages.map(({ row }) => row).filter((row) => row.ordering_key === key);
  expect(rows.map(({ block_num }) => block_num)).toEqual([block + 1]);
  expectTruth(rows[0], truthAt(recorded, block - 1).get(key));
});

describe("a directory with a baseline", () => {
  const recording = loadRecording("morpho");

  test("leaves unset what only history gives, and sets it for what is created later", async () => {
    const { chain } = await serve(recording);
    const sink = keptSink(loadProject(chain).tables);
    await run({ ...chain, state: scratchFolder(), baseline: 50, to: 519, sinks: [sink.plan] });
    const old = truthAt(recording, 50);
    const rows = sink.messages.map(({ row }) => row).filter((row) => "lltv" in row || "timelock" in row);
    const isSet = (row) => "total_collateral" in row || "allocators" in row;
    expect(rows.filter((row) => isSet(row) === old.has(row.ordering_key))).toEqual([]);
    expect(new Set(rows.map(isSet)).size).toBe(2);
  });

  test("resumes with the same flags, and fills a later sink's gap from the baseline", async () => {
    const head = straightChain(recording);
    const { node, flags } = await serve(recording, { allFinal: true }, ancestorOf(head, 200));
    const folder = scratchFolder();
    const start = (to, ...files) => {
      const sinks = files.map((file) => `jsonl:${join(folder, file)}`);
      return runCli(["run", ...flags, "--state", folder, "--baseline", "latest", "--to", to, "--sink", ...sinks]);
    };
    expect((await start(200, "first")).code).toBe(0);
    node.setHead(head);
    expect((await start(300, "first")).code).toBe(0);
    expect((await start(400, "first", "second")).code).toBe(0);
    const [first, second] = ["first", "second"].map((file) => readJsonLines(join(folder, file)));
    expect(first[0]).toMatchObject({ restored: true, offset: 1, row: { block_num: 200, index: 0 } });
    expect(new Set(first.map(({ stream_id }) => stream_id)).size).toBe(1);
    const plain = ({ stream_id, ...message }) => message;
    expect(second.map(plain)).toEqual(first.map(plain));
  });

  test("never mixes with full history", async () => {
    const { chain } = await serve(recording);
    const [whole, based, file] = [scratchFolder(), scratchFolder(), `sqlite:${join(scratchFolder(), "rows.db")}`];
    const options = () => ({ ...chain, to: 110, sinks: [keptSink(loadProject(chain).tables).plan] });
    await run({ ...options(), state: whole, sinks: [file] });
    await run({ ...options(), state: based, baseline: 100 });
    const refused = (more) => expect(run({ ...options(), ...more })).rejects;
    await refused({ state: whole, baseline: "latest" }).toThrow("was written with full history, not a baseline");
    await refused({ state: based }).toThrow("was written with --baseline 100, not full history");
    await refused({ state: based, baseline: 101 }).toThrow("was written with --baseline 100, not 101");
    await refused({ state: scratchFolder(), baseline: 100, sinks: [file] }).toThrow(
      /rows.db was written with full history, not a baseline.*docs\/recovery.md/,
    );
    await expect(replay({ ...options(), from: 110, state: based })).rejects.toThrow("with --baseline 100");
  });

  test.each([
    [{ baseline: 510 }, "--baseline 510 is above the finalized block 495"],
    [{ baseline: 9 }, "is not after the first startBlock, 9"],
    [{ baseline: 100, from: 99 }, "--from 99 is below the baseline, block 100"],
    [{ baseline: 100, to: 99 }, "--to 99 is below the baseline, block 100"],
    [{ baseline: 100, fromCheckpoint: "." }, "Both --baseline and --from-checkpoint"],
    [{ baseline: 100, manifest: loadRecording("spot-d").manifestPath }, /resting orders.*--from-checkpoint/],
  ])("is refused, case %#", async (options, message) => {
    const { chain } = await serve(recording, {});
    await expect(run({ ...chain, state: scratchFolder(), sinks: ["-"], ...options })).rejects.toThrow(message);
  });
});
