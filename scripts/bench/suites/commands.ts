// Every module into every sink, and every command that ends by itself, through the built command line. One run each.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { TestNode } from "../../../test/support/node.js";
import { recordExchange } from "../../../test/support/perp-exchange/exchange.js";
import { loadRecording } from "../../../test/support/recording.js";
import { round, scratchFolder, simulateExchange, timeCommand } from "../measure.js";
import { startMorphoChain } from "../morpho-chain/start.js";

const pubsub = spawn(process.execPath, ["--import", "tsx", "scripts/bench/pubsub-server.ts"], {
  stdio: ["ignore", "pipe", "inherit"],
});
process.on("exit", () => pubsub.kill());
const [PUBSUB_EMULATOR_HOST] = await once(createInterface(pubsub.stdout), "line");
const bigquery = fork("scripts/bench/bigquery-server.ts");
const [bigqueryOptions] = await once(bigquery, "message");

const seconds = async (...args: unknown[]) => round((await timeCommand(args, { PUBSUB_EMULATOR_HOST })).seconds);

async function served(recordingName: string) {
  const recording = loadRecording(recordingName);
  const node = new TestNode(recording, { allFinal: true });
  return {
    manifest: recording.manifestPath,
    rpc: await node.listen(),
    last: node.head.number,
    stop: () => node.close(),
  };
}

async function morphoChain() {
  const chain = await startMorphoChain({ seed: 7, logs: 100_000, blocks: 30_000, markets: 1000 });
  const manifest = join(scratchFolder(), "manifest.json");
  writeFileSync(manifest, JSON.stringify(chain.manifest));
  return { manifest, rpc: chain.url, last: chain.lastBlock, stop: chain.stop };
}

function perps(): string {
  const folder = scratchFolder();
  recordExchange(folder, { seed: 21 });
  return folder;
}

const largeExchange = await simulateExchange({ seed: 9, logs: 50_000 });
const INPUTS = {
  ...Object.fromEntries(
    ["morpho", "aave-v3", "aave-v4", "compound-v3", "spot-d"].map((name) => [name, () => served(name)]),
  ),
  perps: () => served(perps()),
  "morpho, large": morphoChain,
  ...(largeExchange && { "spot, large": () => served(largeExchange) }),
};

const [bySink, byCommand] = [{}, {}];
for (const [input, start] of Object.entries(INPUTS)) {
  const { manifest, rpc, last, stop } = await start();
  const folder = scratchFolder();
  const [chain, state, file] = [["--manifest", manifest, "--rpc", rpc], join(folder, "state"), join(folder, "run.db")];
  const sinks = {
    jsonl: `jsonl:${folder}/rows.jsonl`,
    sqlite: `sqlite:${folder}/rows.db`,
    dbchanges: `dbchanges:${folder}/rows.binpb`,
    pubsub: "pubsub://my-project/rows",
    bigquery: `bigquery://p/${input.replace(/\W/g, "_")}?${new URLSearchParams(bigqueryOptions)}`,
  };
  const times = {};
  for (const [name, sink] of Object.entries(sinks))
    times[name] = await seconds("replay", ...chain, "--from", 0, "--to", last, "--sink", sink);
  bySink[input] = { rows: readFileSync(join(folder, "rows.jsonl"), "latin1").split("\n").length - 1, ...times };
  byCommand[input] = {
    run: await seconds("run", ...chain, "--state", state, "--to", last, "--sink", `sqlite:${file}`),
    status: await seconds("status", "--state", state),
    snapshot: await seconds("snapshot", "--state", state),
    // The large Morpho chain has no getters and no code.
    ...(start !== morphoChain && { verify: await seconds("verify", "--state", state, "--rpc", rpc) }),
    ...(input.startsWith("spot") && { book: await seconds("book", file, "--market", firstBook(folder)) }),
  };
  await stop();
}

function firstBook(folder: string): string {
  return /"order_book":"(0x\w+)"/.exec(readFileSync(join(folder, "rows.jsonl"), "latin1"))?.[1] ?? "";
}

console.log("Seconds for a replay, by sink:");
console.table(bySink);
console.log("Seconds, by command:");
console.table(byCommand);
console.table({
  "--help": await seconds("--help"),
  tables: await seconds("tables"),
  demo: await seconds("demo", "--out", join(scratchFolder(), "demo.db")),
  "setup --print": await seconds("setup", "--network", "mainnet", "--sink", "bigquery://p/d", "--print"),
});
bigquery.disconnect();
pubsub.kill();
