// The package on Node's WebAssembly, with a fresh instance for each call as in the engine. Times are CPU time.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadProject } from "../../../src/api/project.js";
import { buildPackage, DEFAULT_LAYOUT } from "../../../src/spkg/build/package.js";
import { projectOf } from "../../../test/support/fold.js";
import { loadRecording } from "../../../test/support/recording.js";
import { Engine } from "../../../test/support/substreams/engine.js";

const BLOCKS = "../shared/substreams/data";
const OPTIONS = { name: "bench", version: "v0.0.1" };
const RECORDED_BLOCKS = 200;

/** The least of several runs, since V8 compiles on other threads during the first ones. */
function milliseconds(work, runs) {
  const times = Array.from({ length: runs }, () => {
    const before = process.cpuUsage();
    work();
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000;
  });
  return Math.min(...times);
}

export function measureBlocks() {
  if (!existsSync(BLOCKS)) return console.log(`Mainnet blocks are skipped: there is no ${BLOCKS}.`);
  const engine = new Engine(buildPackage(loadProject({ network: "mainnet" }), OPTIONS).modules, "map_events", {
    freshInstances: true,
  });
  const calls = [...engine.modules].filter(({ kind }) => kind.case === "kindMap").length;
  const REPEATS = 5;
  for (const file of readdirSync(BLOCKS).filter((name) => name.endsWith(".binpb"))) {
    const block = { number: Infinity, firehose: readFileSync(join(BLOCKS, file)) };
    const total = milliseconds(() => Array.from({ length: REPEATS }, () => engine.run(block)), 4);
    console.log(`map_events on ${file}: ${(total / REPEATS).toFixed(1)} ms a block, in ${calls} calls`);
  }
}

/** Without tiers, one call of db_out replays the whole journal, as an era's tier does. */
export function measureJournal() {
  const { era, eras } = DEFAULT_LAYOUT;
  console.log(`db_out holds ${(eras + 1) * era} entries (logs and answers), in eras of ${era}.`);
  for (const name of ["morpho", "aave-v3", "aave-v4", "compound-v3", "spot-d"]) {
    const { manifest, blocks, answer } = loadRecording(name);
    const contracts = manifest.contracts.filter(({ protocol }) => protocol !== "kuru_trading_wallet");
    const layout = { era: 2 ** 30, eras: 0, periods: [] };
    const { modules } = buildPackage(projectOf({ ...manifest, contracts }), { ...OPTIONS, layout });
    const last = blocks.slice(0, RECORDED_BLOCKS).findLast(({ logs }) => logs.length > 2);
    const { stores } = new Engine(modules, "store_journal").runChain({
      blocks: blocks.filter(({ number }) => number < last.number),
      answer,
    });
    const entries = Number(stores.get("store_count").get("entries"));
    const bytes = [...stores.get("store_journal")].reduce((sum, [key, value]) => sum + key.length + value.length, 0);
    const engine = new Engine(modules, "db_out");
    const each = milliseconds(() => engine.run(last, stores, (to, data) => answer(to, data, last.number)), 3) / entries;
    const perEra = `${((era * bytes) / entries / 2 ** 20).toFixed(0)} MiB and ${((era * each) / 1000).toFixed(0)} s an era`;
    console.log(
      `${name}: ${(bytes / entries).toFixed(0)} bytes and ${(1000 * each).toFixed(0)} µs an entry, so ${perEra}`,
    );
  }
}
