import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startFake } from "../bigquery/fake.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { RpcError, TestNode } from "../support/node.js";
import { startFakePubSub } from "../support/pubsub-fake.js";
import { loadRecording } from "../support/recording.js";

const recording = loadRecording("morpho");
const { contracts } = recording.manifest;
const blue = contracts.find(({ protocol }) => protocol === "morpho_blue");

/** The recording holds no code, so each contract gets some from its start block on, or from `createdAt`. */
async function serve({ createdAt = {}, stateFrom = 0, ...faults } = {}, served = recording) {
  const onCall = ({ method, params }, answer) => {
    if (method !== "eth_getCode") return answer();
    const [address, block] = [params[0], params[1] === "latest" ? 10 ** 9 : Number(params[1])];
    if (block < stateFrom) throw new RpcError(-32000, "missing trie node");
    const listed = contracts.find((one) => one.address.toLowerCase() === address);
    return block >= (createdAt[listed.protocol] ?? listed.startBlock) ? "0x60" : "0x";
  };
  const node = new TestNode(served, { allFinal: true, onCall, ...faults });
  onTestFinished(() => node.close());
  return `${await node.listen()}/SECRETKEY`;
}

function manifestOf(listed) {
  const path = join(scratchFolder(), "manifest.json");
  writeFileSync(path, JSON.stringify({ ...recording.manifest, contracts: listed }));
  return path;
}

const doctor = (flags, { manifest = recording.manifestPath, ...options } = {}) =>
  runCli(["doctor", "--manifest", manifest, ...flags], options);

test("a sound configuration passes, with the range limit and an estimate, and leaves no file", async () => {
  const cwd = scratchFolder();
  const flags = [
    "--rpc",
    await serve({ maxRange: 50 }),
    "--state",
    "a/state",
    "--sink",
    "sqlite:b/rows.db",
    "jsonl:c",
    "-",
  ];
  const { code, stdout } = await doctor(flags, { cwd });
  expect(
    stdout
      .trimEnd()
      .split("\n")
      .filter((line) => !line.startsWith("ok ")),
  ).toEqual([]);
  expect(code).toBe(0);
  expect(stdout).toContain("Range limit: A request takes 50 blocks.");
  const blocks = recording.blocks.at(-1).number - Math.min(...contracts.map(({ startBlock }) => startBlock)) + 1;
  expect(stdout).toMatch(new RegExp(`Backfill: ${blocks} blocks .* at least ${Math.ceil(blocks / 50)} requests`));
  expect(readdirSync(cwd)).toEqual([]);
});

test("a second endpoint on another chain fails, by its number and without its key", async () => {
  const other = await serve({}, { ...recording, manifest: { chainId: 5 } });
  const { code, stdout, stderr } = await doctor(["--rpc", await serve(), other]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ok +RPC endpoint 1 /m);
  expect(stdout).toMatch(/^failed +RPC endpoint 2 .* serves chain 5, but the manifest is for chain 31337/m);
  expect(stdout + stderr).not.toContain("SECRETKEY");
});

test("an address without code fails, and a late start block is told with the right one", async () => {
  const rpc = await serve({ createdAt: { morpho_blue: 37, meta_morpho_factory: Infinity } });
  const manifest = manifestOf(contracts.map((one) => ({ ...one, startBlock: 200 })));
  const { code, stdout } = await doctor(["--rpc", rpc], { manifest });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^failed +meta_morpho_factory 0x\w+: There is no code at this address/m);
  expect(stdout).toMatch(/^warning morpho_blue 0x\w+: It has code by block 37, so startBlock 200 may skip logs/m);
});

test("a pruned node fails only where a module reads getters", async () => {
  const rpc = ["--rpc", await serve({ stateFrom: 300 })];
  expect(await doctor(rpc)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^failed +Old state for morpho: .* use an archive node\.$/m),
  });
  expect(await doctor(rpc, { manifest: manifestOf([blue]) })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Old state for morpho: It needs none."),
  });
});

test("each file that cannot be used is named", async () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "notes"), "Not rows.");
  const flags = [
    "--rpc",
    await serve(),
    "--state",
    "notes/state",
    "--sink",
    "sqlite:notes",
    "jsonl:notes/rows",
    "jsonl:.",
  ];
  const { stdout, stderr } = await doctor(flags, { cwd });
  expect(stdout).toMatch(/^failed +sqlite:.*notes is another kind of file/m);
  expect(stderr).toBe("error: 4 of the checks failed: put that right before a run.\n");
});

test("cloud sinks are checked, and nothing is created in them", async () => {
  const [pubsub, { fake }] = [await startFakePubSub(), await startFake()];
  onTestFinished(pubsub.stop);
  const options = { env: pubsub.env };
  await runCli(
    ["setup", "--manifest", recording.manifestPath, "--sink", "pubsub://p/there", "--subscription", "sub"],
    options,
  );
  const sinks = ["pubsub://p/there", "pubsub://p/absent", fake.uri()];
  const { stdout } = await doctor(["--rpc", await serve(), "--sink", ...sinks], options);
  expect(stdout.split("\n").slice(0, 3)).toEqual([
    expect.stringMatching(/^ok +pubsub:\/\/p\/there/),
    expect.stringMatching(/^failed +pubsub:\/\/p\/absent/),
    expect.stringMatching(/^ok +bigquery:\/\/p\/d: The dataset does not exist yet/),
  ]);
  expect(pubsub.subscriptions.get("projects/p/subscriptions/sub").backlog).toEqual([]);
  expect(fake.model.tables.size).toBe(0);
});
