// Packed records a second through extraction and the fold, and a replay's peak memory as history grows.
// The simulated exchange, and so the memory figures, need ../shared. Without it they are skipped.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Extractor } from "../../../src/extract/extractor.js";
import { Facts } from "../../../src/extract/facts.js";
import { Folder } from "../../../src/fold/folder.js";
import { Memory } from "../../../src/fold/memory.js";
import { projectOf } from "../../../test/support/fold.js";
import { loadRecording } from "../../../test/support/recording.js";
import { requotingChain } from "../orderbook-load.js";

const FLOOR = 200_000;
const MOST_GROWTH = 1.2;
const PASSES = 7;
const BLOCKS_AT_ONCE = 20;
const SIMULATOR = "../shared/bench/spot-exchange.mjs";

/** From raw logs to sorted rows. */
async function foldOnce({ manifest, answer }, blocks) {
  const project = projectOf(manifest);
  const extractor = new Extractor(project, new Facts());
  const folder = new Folder(project, { backingOf: new Memory().backingOf, notify() {} });
  const seen = { logs: 0, records: 0, rows: 0 };
  const call = async (calls) => calls.map(({ to, data, block }) => answer(to, data, block.number));
  for (let start = 0; start < blocks.length; start += BLOCKS_AT_ONCE) {
    const some = blocks.slice(start, start + BLOCKS_AT_ONCE);
    for (const record of await extractor.extract(some[0].header.number - 1, { blocks: async () => some, call })) {
      seen.rows += folder.fold(record).rows.length;
      seen.logs += record.events.length;
      for (const { name, args } of record.events) {
        if (name === "BookUpdatesPacked") seen.records += (args.packedUpdates.length - 2) / 78;
        else if (name === "TradesPacked") seen.records += (args.packedTrades.length - 2) / 128;
      }
    }
  }
  return seen;
}

/** The median pass, by the CPU time of all threads, so garbage collection is included. */
async function speedOn(traffic: string, { blocks: recorded, ...chain }) {
  const raw = recorded.splice(0).map(({ number, hash, timestamp, logs }) => ({
    header: { number, hash, timestamp },
    logs: logs.map((log) => ({ ...log, logIndex: Number(log.logIndex) })),
  }));
  // Parsed, as a node's answer is.
  const blocks = JSON.parse(JSON.stringify(raw.splice(0)));
  const { logs, records, rows } = await foldOnce(chain, blocks);
  const times = [];
  for (let pass = 0; pass < PASSES; pass++) {
    const start = process.cpuUsage();
    await foldOnce(chain, blocks);
    const { user, system } = process.cpuUsage(start);
    times.push((user + system) / 1e6);
  }
  const perSecond = (count: number) => Math.round(count / times.sort((a, b) => a - b)[PASSES >> 1]);
  return {
    traffic,
    logs,
    records,
    "records/s": perSecond(records),
    "logs/s": perSecond(logs),
    "rows/s": perSecond(rows),
  };
}

function simulate(scratch: string, logs: number): string {
  const folder = join(scratch, `${logs}`);
  execFileSync(process.execPath, [SIMULATOR, "--out", folder, "--revision", "D", "--logs", `${logs}`, "--no-truth"]);
  return folder;
}

/** In MiB, of the built command line replaying the whole chain into a file. */
async function peakMemory(folder: string): Promise<number> {
  const served = await import(pathToFileURL(resolve("../shared/acceptance/chain.mjs")).href);
  const recording = served.loadRecording(folder);
  const chain = new served.Chain(recording, { allFinal: true });
  chain.setHead(served.straightChain(recording));
  const report = "data:text/javascript,process.on('exit',()=>console.log(process.resourceUsage().maxRSS))";
  const range = ["--from", "0", "--to", `${chain.head.number}`, "--sink", `jsonl:${join(folder, "rows.jsonl")}`];
  const replay = ["replay", "--manifest", recording.manifestPath, "--rpc", await chain.listen(), ...range];
  try {
    const { stdout } = await promisify(execFile)(process.execPath, ["--import", report, "dist/cli/main.js", ...replay]);
    return Math.round(Number(stdout) / 1024);
  } finally {
    chain.close();
  }
}

function fail(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

const requoting = await speedOn("makers requoting ladders", requotingChain(1500));
if (requoting["records/s"] < FLOOR) fail(`Below ${FLOOR} packed records a second.`);

if (existsSync(SIMULATOR)) {
  const scratch = mkdtempSync(join(tmpdir(), "blockrows-bench-"));
  try {
    const [short, long] = [simulate(scratch, 20_000), simulate(scratch, 200_000)];
    console.table([requoting, await speedOn("every kind of log", loadRecording(short))]);
    const peaks = [await peakMemory(short), await peakMemory(long)];
    console.log(`Peak memory of a replay: ${peaks[0]} MiB for 20,000 logs, ${peaks[1]} MiB for 200,000.`);
    if (peaks[1] > MOST_GROWTH * peaks[0]) fail("Memory grows with history.");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
} else {
  console.table([requoting]);
  console.log(`Skipped the simulated exchange and peak memory: ${SIMULATOR} is missing.`);
}
