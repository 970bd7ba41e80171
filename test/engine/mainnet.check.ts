// Real mainnet blocks, from ../shared.
import { readFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { loadProject } from "../../src/api/project.js";
import { hex } from "../../src/sources/substreams/hex.js";
import { link } from "../../src/spkg/build/link.js";
import { buildPackage } from "../../src/spkg/build/package.js";
import { decodeRecord } from "../../src/spkg/record.js";
import { Engine } from "../support/substreams/engine.js";
import { Block, hexOf } from "../support/substreams/messages.js";

const pathOf = (name) => `../shared/substreams/data/mainnet-${name}`;
const blockOf = (name) => ({ number: Infinity, firehose: readFileSync(pathOf(`${name}.binpb`)) });

const plainLog = ({ address, topics, data, transactionHash, logIndex }) => ({
  address,
  topics,
  data,
  transactionHash,
  logIndex: Number(logIndex),
});

const { modules } = buildPackage(loadProject({ network: "mainnet" }), { name: "mainnet", version: "v0.0.1" });

/** The package's own reader of blocks in its own runtime, with every log let through. */
const EVERY_LOG = `
  import { readBlock } from "./block.js";
  import { host } from "./host.js";
  globalThis.main = () => {
    const { header, logs } = readBlock(host.input(1));
    host.output(host.utf8(JSON.stringify({ header, logs: logs.map(${plainLog}) })));
  };`;

function readEveryLog(name) {
  const { outputFiles } = buildSync({
    stdin: { contents: EVERY_LOG, resolveDir: "src/spkg/guest" },
    bundle: true,
    write: false,
  });
  const engine = new Engine(
    { modules: modules.modules, binaries: [{ content: link(outputFiles[0].text) }] },
    "map_level_1",
  );
  return JSON.parse(engine.run(blockOf(name)).output);
}

// The calls are a second record of the same logs, in which Firehose marks the reverted ones.
test.for([
  ["10500500.firehose", 131, 5],
  ["16021772.firehose", 306, 4],
])("block %s has its %i standing logs, and none of the %i reverted", ([name, standing, reverted]) => {
  const calls = Block.decode(blockOf(name).firehose).traces.flatMap(({ hash, calls }) =>
    calls.map((call) => ({ hash, call })),
  );
  const logsOf = (wasReverted) =>
    calls
      .filter(({ call }) => call.stateReverted === wasReverted)
      .flatMap(({ hash, call }) =>
        call.logs.map((log) => ({
          address: hexOf(log.address),
          topics: log.topics.map(hexOf),
          data: hexOf(log.data),
          transactionHash: hexOf(hash),
          logIndex: log.blockIndex,
        })),
      );
  expect([logsOf(false).length, logsOf(true).length]).toEqual([standing, reverted]);
  expect(readEveryLog(name).logs).toEqual(logsOf(false).sort((a, b) => a.logIndex - b.logIndex));
});

test.for(["22431084", "22869878"])(
  "block %s equals its JSON-RPC copy, and map_events keeps its Aave v3 events",
  (number) => {
    const { block, logs } = JSON.parse(readFileSync(pathOf(`${number}.rpc.json`), "utf8"));
    const header = { number: Number(number), hash: block.hash, timestamp: Number(block.timestamp) };
    expect(readEveryLog(`${number}.rebuilt`)).toEqual({ header, logs: logs.map(plainLog) });

    const RESERVE_DATA_UPDATED = "0x804c9b842b2748a22bb64b345453a3de7ca54a6ca45ce00d415894979e22897a";
    const pool = logs.filter(({ address }) => address === "0x87870bca3f3fd6335c3f4ce8392d69350b4fa4e2").map(plainLog);
    const { output } = new Engine(modules, "map_events").run(blockOf(`${number}.rebuilt`));
    const kept = decodeRecord(output, hex).events.map(({ log }) => log);
    expect(pool).toEqual(expect.arrayContaining(kept));
    expect(kept).toContainEqual(pool.find(({ topics }) => topics[0] === RESERVE_DATA_UPDATED));
  },
);

test("Aave v2's log with v3's topic is no event", () => {
  expect(new Engine(modules, "map_events").run(blockOf("16021772.firehose")).output).toBeUndefined();
});
