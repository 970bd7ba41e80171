import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readJsonLines, runCli, scratchFolder, startCli } from "../support/cli.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";

const recording = loadRecording("morpho");
const { manifest, manifestPath } = recording;
const [blue, ...factories] = manifest.contracts;
const node = new TestNode(recording);
const KEY = "s3cr3t-key";
let rpc;

beforeAll(async () => {
  rpc = `${await node.listen()}/v2/${KEY}`;
});
afterAll(() => node.close());

const flagsOf = (flags) =>
  Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
const replay = (flags, options) =>
  runCli(["replay", ...flagsOf({ manifest: manifestPath, rpc, from: 0, to: 100, sink: "-", ...flags })], options);

function saved(text) {
  const path = join(scratchFolder(), "manifest.json");
  writeFileSync(path, typeof text === "string" ? text : JSON.stringify(text));
  return path;
}

describe("bad input gets one sentence, and writes nothing", () => {
  const withBlue = (changes) => () => ({ manifest: saved({ ...manifest, contracts: [{ ...blue, ...changes }] }) });
  test.each([
    [() => ({ manifest: "nowhere.json" }), "Cannot read the manifest nowhere.json (ENOENT"],
    [() => ({ manifest: saved('{\n"chainId": 1,\n}') }), "is not valid JSON on line 3: look for"],
    [() => ({ manifest: saved(" ".repeat(2 ** 21)) }), "it is over the limit of 1 MiB"],
    [() => ({ manifest: undefined }), "There is no manifest: give --manifest FILE, or --network"],
    [
      withBlue({ startBlock: undefined, startblock: 9 }),
      'contracts[0] has the unknown key "startblock": use protocol, address, startBlock',
    ],
    [withBlue({ protocol: "morfo" }), 'contracts[0] has the unknown protocol "morfo": use one of'],
    [withBlue({ address: "0x1234" }), "contracts[0].address must be an address: 0x and 40 hex digits"],
    [withBlue({ startBlock: 1.5 }), "contracts[0].startBlock must be a whole number"],
    [withBlue({ revision: "C" }), "has revision, which means nothing for morpho_blue: remove it"],
    [() => ({ manifest: saved({ ...manifest, chainId: 1 }) }), "31337"],
    [() => ({ only: "aave_v3" }), '--only names "aave_v3", which the manifest lacks: choose from morpho'],
    [() => ({ sink: rpc }), 'The sink "http:…" is unknown: use one of -, jsonl:FILE'],
    [() => ({ sink: "sqlite:x.db?finalty=final" }), 'The sink sqlite:FILE has no option "finalty"'],
    [() => ({ from: "ten" }), '--from cannot be "ten": give a whole number'],
    [() => ({ from: 101 }), "--from 101 is above --to 100"],
    [
      () => ({ to: 519 }),
      `--to 519 is above the finalized block ${node.head.number - 24} (the head is ${node.head.number})`,
    ],
    [() => ({ rpc: `http://127.0.0.1:1/${KEY}` }), "127.0.0.1:1"],
    [() => ({ [`rcp=${rpc}`]: "x" }), "unknown option '--rcp=http://…'"],
  ])("case %#", async (flags, sentence) => {
    const file = join(scratchFolder(), "rows.jsonl");
    const { code, stdout, stderr } = await replay({ sink: `jsonl:${file}`, ...flags() });
    const lines = stderr
      .trim()
      .split("\n")
      .filter((line) => !line.startsWith("{"));
    expect(lines).toEqual([expect.stringContaining(sentence)]);
    expect(stderr).not.toContain(KEY);
    expect([code, stdout, existsSync(file)]).toEqual([1, "", false]);
  });

  test("a truncated log of a listed contract", async () => {
    const damaged = structuredClone(recording.blocks);
    const block = damaged.find(
      ({ number, logs }) => number > 20 && logs.some((log) => log.address === blue.address && log.data.length > 130),
    );
    const log = block.logs.find(({ address, data }) => address === blue.address && data.length > 130);
    log.data = log.data.slice(0, -64);
    const liar = new TestNode({ ...recording, blocks: damaged });
    onTestFinished(() => liar.close());
    const { code, stderr } = await replay({ rpc: await liar.listen() });
    expect(stderr).toMatch(
      new RegExp(
        `^error: Log ${Number(log.logIndex)} of block ${block.number} from morpho_blue ${blue.address} is not a valid .*\\n$`,
      ),
    );
    expect(code).toBe(1);
  });
});

test("a manifest as people save it, and flags from the environment, give the same bytes", async () => {
  const shouted = ({ protocol, address, startBlock }) => ({
    startBlock: `${startBlock}`,
    address: address.toUpperCase(),
    protocol,
  });
  const text = JSON.stringify({ contracts: [...factories, blue].map(shouted), chainId: "31337" }, null, "\t");
  const env = {
    BLOCKROWS_MANIFEST: saved(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    BLOCKROWS_RPC: `${rpc} ${rpc}/2`,
    BLOCKROWS_CROSS_CHECK: "false",
  };
  const [clean, variant] = await Promise.all([replay({}), replay({ manifest: undefined, rpc: undefined }, { env })]);
  expect(clean.stdout).toContain("metamorpho:");
  expect(variant.stderr).not.toContain("error");
  expect(variant.stdout === clean.stdout).toBe(true);
});

test.each(["replay", "run"])("a closed pipe ends %s without an error", async (command) => {
  const flags = command === "run" ? { state: scratchFolder() } : { from: 0, to: 480 };
  const { child, exited } = startCli([command, ...flagsOf({ manifest: manifestPath, rpc, sink: "-", ...flags })]);
  child.stdout.once("data", () => child.stdout.destroy());
  const { code, stderr } = await exited;
  expect([code, stderr.match(/error|EPIPE/i)]).toEqual([0, null]);
});

test.each(["SIGINT", "SIGTERM"])("%s stops a run cleanly, and its state holds no key", async (signal) => {
  const state = scratchFolder();
  const file = join(scratchFolder(), "rows.jsonl");
  const { kill } = startCli(["run", ...flagsOf({ manifest: manifestPath, rpc, state, sink: `jsonl:${file}` })]);
  await vi.waitFor(() => expect(readJsonLines(file).at(-1).row.block_num).toBe(recording.truth.at(-1).block), {
    timeout: 60_000,
  });
  const { code, stderr } = await kill(signal);
  expect([code, JSON.parse(stderr.trim().split("\n").at(-1))]).toMatchObject([
    0,
    { severity: "INFO", message: "Stopped." },
  ]);
  expect(readFileSync(join(state, "state.db"), "latin1") + stderr).not.toContain(KEY);
});

test("the demo shows an UNDO, its replacement and a restore, and can be run twice", async () => {
  const cwd = scratchFolder();
  const [first, second] = [await runCli(["demo"], { cwd }), await runCli(["demo"], { cwd })];
  expect(first.stdout).toMatch(/UNDO .*the replacement.*restored .*Steady USDC.*blockrows run /s);
  expect([first.code, second]).toEqual([0, first]);
});
