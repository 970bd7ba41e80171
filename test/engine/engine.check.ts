// The package on StreamingFast's engine, read through @substreams/core and through the command line.
import { readFileSync } from "node:fs";
import { createRequest } from "@substreams/core";
import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { openPackage } from "../../src/api/substreams.js";
import { Endpoint } from "../../src/sources/substreams/endpoint.js";
import { DEFAULT_LAYOUT } from "../../src/spkg/build/package.js";
import { silentLog } from "../../src/support/log.js";
import { runCli } from "../support/cli.js";
import { straightChain, TestNode } from "../support/node.js";
import {
  expectRunToSurvive,
  LAYOUTS,
  packageOf,
  padded,
  recordingOf,
  replayTo,
  rpcSource,
  saved,
} from "../support/substreams/scenario.js";
import { serveEngine } from "./harness.js";

/** The engine leaves the last 200 final blocks to its linear pipeline. After these, workers do all of a recording. */
const PADDING = 330;

async function start(recording, layout, padding = PADDING) {
  const substreamPackage = packageOf(recording, layout);
  const spkg = saved("test.spkg", substreamPackage.toBinary());
  const url = await serveEngine(new TestNode(recording, {}, padded(straightChain(recording), padding)), spkg);
  return {
    substreamPackage,
    url,
    spkg,
    source: ["--substreams", url, "--package", spkg],
    to: recording.blocks.at(-1).number,
  };
}

async function expectDbOutToEqualReplay(recording, layout, padding) {
  const { substreamPackage, url, to } = await start(recording, layout, padding);
  const request = createRequest({
    substreamPackage,
    outputModule: "db_out",
    productionMode: true,
    stopBlockNum: to + 1,
  });
  const outputs = protobuf.Writer.create();
  for await (const { value } of new Endpoint({ url }).stream(request, new AbortController().signal)) {
    if (value.output?.mapOutput.value.length > 0) outputs.bytes(value.output.mapOutput.value);
  }
  const expected = readFileSync(await replayTo("dbchanges", to, await rpcSource(recording)));
  expect(expected.length).toBeGreaterThan(0);
  expect(expected.equals(outputs.finish())).toBe(true);
}

const MARGIN = ["morpho", "aave-v3", "aave-v4", "compound-v3"];

test.for(MARGIN)("db_out equals a replay of %s, with eras, on parallel workers", (name) =>
  expectDbOutToEqualReplay(recordingOf(name), LAYOUTS.eras, PADDING),
);

test.for(MARGIN)("db_out equals a replay of %s, without eras, across the handoff to the linear pipeline", (name) =>
  expectDbOutToEqualReplay(recordingOf(name), LAYOUTS.periods, 30),
);

test("the engine takes the layout that the build script uses", () =>
  expectDbOutToEqualReplay(recordingOf("morpho", 90), DEFAULT_LAYOUT, PADDING));

test("db_out stops with its remedy past the end of its last era", async () => {
  const { source, to } = await start(recordingOf("morpho", 90), { era: 64, eras: 1, periods: [] });
  const range = ["--from", 1, "--to", to, "--sink", "-"];
  const { code, stderr } = await runCli(["replay", ...source, "--output-module", "db_out", ...range]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/db_out holds fewer than 128 logs and answers, and block \d+ passes that: read map_events/);
});

test("a replay ends at a block that history leaves out, and the chain id is read", async () => {
  const recording = recordingOf("morpho", 60);
  const { source, url, to } = await start(recording, LAYOUTS.eras);
  const [ours, theirs] = [
    await replayTo("jsonl", to + 20, source),
    await replayTo("jsonl", to, await rpcSource(recording)),
  ];
  expect(readFileSync(ours, "utf8")).toBe(readFileSync(theirs, "utf8"));

  const other = saved("other.spkg", packageOf({ manifest: { ...recording.manifest, chainId: 1 } }).toBinary());
  const { stderr } = await runCli([
    "replay",
    "--substreams",
    url,
    "--package",
    other,
    "--from",
    1,
    "--to",
    to,
    "--sink",
    "-",
  ]);
  expect(stderr).toBe("error: The Substreams endpoint serves chain 31337, not 1: give one of that chain.\n");
});

test("the blocks left out before the handoff are not taken for a gap", async () => {
  const { url, spkg, to } = await start(recordingOf("morpho", 30), LAYOUTS.eras);
  const [warnings, numbers] = [[], []];
  const log = { ...silentLog, warn: (...line) => warnings.push(line) };
  const { source } = await openPackage({ substreams: url, package: spkg }, log, "task");
  const position = { anchor: undefined, unfinalized: [], facts: [] };
  for await (const { blocks } of source().read({ position, signal: new AbortController().signal })) {
    numbers.push(...blocks.map(({ header }) => header.number));
    if (numbers.at(-1) === to + PADDING) break;
  }
  expect([warnings, numbers.includes(to + 1), numbers.at(-1)]).toEqual([[], false, to + PADDING]);
});

test.for(["map_events", "db_out"])("a run on %s equals an RPC replay after forks, cuts and kills", (output) =>
  expectRunToSurvive({ recording: recordingOf("morpho", 170), output, serve: serveEngine, longestChain: true }),
);
