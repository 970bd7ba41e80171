// Every module into every sink, both sources and every command, through the built command line. One run each.
// `tsx scripts/bench/suites/commands.ts [--cpu] [WORD…]` gives CPU time, or takes only the inputs with these words.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadProject } from "../../../src/api/project.js";
import { buildPackage } from "../../../src/spkg/build/package.js";
import { count } from "../../../src/support/words.js";
import { type Chain, INPUTS } from "../commands/inputs.js";
import { timeConsume, timeUi } from "../commands/serving.js";
import { startBigQueryServer, startPubSubServer } from "../google-servers.js";
import { scratchFolder, timeCommand } from "../measure.js";
import { serveRecords } from "../substreams/replay.js";

type Cells = Record<string, string>;

const { values: flags, positionals: words } = parseArgs({
  options: { cpu: { type: "boolean" } },
  allowPositionals: true,
});
const [pubsub, bigquery] = await Promise.all([startPubSubServer(), startBigQueryServer()]);

const shown = ({ seconds, cpuSeconds }) => (flags.cpu ? cpuSeconds : seconds).toFixed(1);
const time = async (...args: unknown[]) => shown(await timeCommand(args));
const dataset = (name: string) => `bigquery://p/${name}?${new URLSearchParams(bigquery.options)}`;
const rpcSource = ({ url }: Chain, folder: string) => ["--manifest", join(folder, "manifest.json"), "--rpc", url];

const replay = ({ lastBlock }: Chain, source: string[], sink: string) =>
  time("replay", ...source, "--from", 0, "--to", lastBlock, "--sink", sink);
const linesIn = (folder: string, file = "rows.jsonl") => readFileSync(join(folder, file), "latin1");

async function timeReplays(chain: Chain, id: string, folder: string): Promise<Cells> {
  const sinks = {
    jsonl: `jsonl:${folder}/rows.jsonl`,
    sqlite: `sqlite:${folder}/rows.db`,
    dbchanges: `dbchanges:${folder}/rows.binpb`,
    pubsub: "pubsub://p/rows",
    bigquery: dataset(id),
  };
  const cells: Cells = {};
  const rowsBefore = await bigquery.rowsReceived();
  for (const [name, sink] of Object.entries(sinks))
    cells[`\`${name}\``] = await replay(chain, rpcSource(chain, folder), sink);
  const rows = linesIn(folder).split("\n").length - 1;
  assert.equal((await bigquery.rowsReceived()) - rowsBefore, rows);
  return { Rows: count(rows), ...cells, Substreams: await timeSubstreams(chain, folder) };
}

/** The server holds the package's output ready, as the engine's cache does. */
async function timeSubstreams(chain: Chain, folder: string): Promise<string> {
  // A package cannot follow trading wallets, or perps.
  const contracts = chain.manifest.contracts.filter(({ protocol }) => protocol !== "kuru_trading_wallet");
  const project = loadProject({ manifest: { ...chain.manifest, contracts } });
  if (project.modules.some(({ module }) => module.name === "perps")) return "";
  const spkg = join(folder, "bench.spkg");
  writeFileSync(spkg, buildPackage(project, { name: "bench", version: "v0.0.1" }).toBinary());
  chain.hideCode?.(true);
  const { server, url } = await serveRecords(project, chain);
  chain.hideCode?.(false);
  const cell = await replay(chain, ["--substreams", url, "--package", spkg], `jsonl:${folder}/substreams.jsonl`);
  server.close();
  if (contracts.length === chain.manifest.contracts.length) {
    assert.ok(linesIn(folder, "substreams.jsonl") === linesIn(folder), "The two sources' rows differ.");
  }
  return cell;
}

async function timeCommands(chain: Chain, id: string, folder: string): Promise<Cells> {
  const [source, state, file] = [rpcSource(chain, folder), join(folder, "state"), join(folder, "run.db")];
  const run = (directory: string, sink: string) =>
    time("run", ...source, "--state", directory, "--from", 0, "--to", chain.lastBlock, "--sink", sink);
  const consume = async (name: string, ...args: string[]) =>
    shown(await timeConsume([`pubsub://p/${name}_${id}`, ...args], pubsub.drained));
  const [, book] = /"table":"orderbook_spot_market".*?"order_book":"(\w+)"/.exec(linesIn(folder)) ?? [];
  return {
    "`doctor`": chain.hasState ? await time("doctor", ...source, "--state", state, "--sink", `sqlite:${file}`) : "",
    "`run`, SQLite": await run(state, `sqlite:${file}`),
    "`run`, Pub/Sub": await run(join(folder, "topic-state"), `pubsub://p/kept_${id}`),
    "`consume`": await consume("printed"),
    "`consume --into`": await consume("mirrored", "--into", `sqlite:${folder}/mirror.db`),
    "`status`": await time("status", "--state", state),
    "`snapshot`": await time("snapshot", "--state", state),
    "`verify`": chain.hasState ? await time("verify", "--state", state, "--rpc", chain.url) : "",
    "`ui`": shown(await timeUi(file)),
    "`book`": book ? await time("book", file, "--market", book) : "",
  };
}

async function timeInputlessCommands(): Promise<Cells> {
  const setup = (...args: string[]) => time("setup", "--network", "mainnet", "--sink", ...args);
  return {
    "`--help`": await time("--help"),
    "`tables`": await time("tables"),
    "`demo`": await time("demo", "--out", join(scratchFolder(), "demo.db")),
    "`setup`, Pub/Sub": await setup("pubsub://p/rows"),
    "`setup`, BigQuery": await setup(dataset("setup")),
    "`setup --print`": await setup("bigquery://p/setup", "--print"),
  };
}

function printTable(caption: string, rows: Cells[]): void {
  const titles = Object.keys(rows[0] ?? {});
  const alignments = titles.map((title) => (title === "Input" ? "---" : "--:"));
  const lines = [titles, alignments, ...rows.map(Object.values)].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${caption}\n\n${lines.join("\n")}\n`);
}

const [replays, commands]: Cells[][] = [[], []];
for (const [input, start] of Object.entries(INPUTS)) {
  const chain = words.every((word) => input.includes(word)) && (await start());
  if (!chain) continue;
  console.error(`Timing ${input}.`);
  const [id, folder] = [input.replace(/\W+/g, "_"), scratchFolder()];
  writeFileSync(join(folder, "manifest.json"), JSON.stringify(chain.manifest));
  replays.push({ Input: input, ...(await timeReplays(chain, id, folder)) });
  commands.push({ Input: input, ...(await timeCommands(chain, id, folder)) });
  await chain.stop();
  rmSync(folder, { recursive: true });
}

const unit = flags.cpu ? "Seconds of CPU" : "Seconds";
printTable(`${unit} for a \`replay\` from JSON-RPC into each sink, and from Substreams into JSONL:`, replays);
printTable(`${unit} for the other commands. \`consume\` reads all that the run published:`, commands);
printTable(`${unit} for the commands that take no chain:`, [await timeInputlessCommands()]);
pubsub.stop();
bigquery.stop();
