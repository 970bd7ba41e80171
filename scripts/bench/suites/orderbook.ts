// Packed records a second through extraction and the fold, and a replay's peak memory as history grows.
// The simulated exchange, and so the memory figures, need ../shared. Without it they are skipped.
import { join } from "node:path";
import { tuneHeap } from "../../../src/cli/heap.js";
import { Extractor } from "../../../src/extract/extractor.js";
import { Facts } from "../../../src/extract/facts.js";
import { Folder } from "../../../src/fold/folder.js";
import { Memory } from "../../../src/fold/memory.js";
import { projectOf } from "../../../test/support/fold.js";
import { TestNode } from "../../../test/support/node.js";
import { loadRecording } from "../../../test/support/recording.js";
import { expectTarget, simulateExchange, timeCommand } from "../measure.js";
import { requotingChain } from "../orderbook-load.js";

const FLOOR = 200_000;
const MOST_GROWTH = 1.2;
const PASSES = 7;
const BLOCKS_AT_ONCE = 20;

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

/** In MiB, of the built command line replaying the whole chain into a file. */
async function peakMemory(folder: string): Promise<number> {
  const recording = loadRecording(folder);
  const node = new TestNode(recording, { allFinal: true });
  const range = ["--from", 0, "--to", node.head.number, "--sink", `jsonl:${join(folder, "rows.jsonl")}`];
  const { mib } = await timeCommand([
    "replay",
    "--manifest",
    recording.manifestPath,
    "--rpc",
    await node.listen(),
    ...range,
  ]);
  await node.close();
  return Math.round(mib);
}

// As `run` and `replay` do.
await tuneHeap();
const requoting = await speedOn("makers requoting ladders", requotingChain(1500));
expectTarget(requoting["records/s"] >= FLOOR, `${FLOOR} packed records a second`);

const short = await simulateExchange({ logs: 20_000 });
console.table(short ? [requoting, await speedOn("every kind of log", loadRecording(short))] : [requoting]);
if (short) {
  const peaks = [await peakMemory(short), await peakMemory(await simulateExchange({ logs: 200_000 }))];
  console.log(`Peak memory of a replay: ${peaks[0]} MiB for 20,000 logs, ${peaks[1]} MiB for 200,000.`);
  expectTarget(peaks[1] <= MOST_GROWTH * peaks[0], "flat memory");
}
