// Each lending protocol's recording, decoded and folded into rows over and over, in logs a second of CPU time.
import { tuneHeap } from "../../../src/cli/heap.js";
import { fromPlainRecord, toPlainRecord } from "../../../src/extract/record.js";
import { Folder } from "../../../src/fold/folder.js";
import { Memory } from "../../../src/fold/memory.js";
import { extractChain } from "../../../test/support/fold.js";
import { loadRecording } from "../../../test/support/recording.js";

const PROTOCOLS = ["morpho", "aave-v3", "aave-v4", "compound-v3"];
const FLOOR = 100_000;
/** The best round counts: the first ones include compilation, and other work on the machine slows any of them. */
const ROUNDS = 12;
const ROUND_SECONDS = 0.2;

/** Counts every thread of the process, so garbage collection is included. */
function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function passesPerSecond(pass: () => void): number {
  const start = cpuSeconds();
  let passes = 0;
  for (; cpuSeconds() - start < ROUND_SECONDS; passes++) pass();
  return passes / (cpuSeconds() - start);
}

// As `run` and `replay` do.
await tuneHeap();
const results = [];
for (const protocol of PROTOCOLS) {
  const { project, records } = await extractChain(loadRecording(protocol));
  const undecoded = records.filter(({ events }) => events.length > 0).map((record) => toPlainRecord(record, project));
  const logs = undecoded.reduce((sum, { events }) => sum + events.length, 0);
  let rows = 0;
  const pass = () => {
    const folder = new Folder(project, { backingOf: new Memory().backingOf, notify() {} });
    rows = 0;
    for (const record of undecoded) rows += folder.fold(fromPlainRecord(record, project)).rows.length;
  };
  const speed = Math.max(...Array.from({ length: ROUNDS }, () => passesPerSecond(pass)));
  results.push({ protocol, logs, rows, "logs/s": Math.round(logs * speed), "rows/s": Math.round(rows * speed) });
}

console.table(results);
const slow = results.filter((result) => result["logs/s"] < FLOOR).map(({ protocol }) => protocol);
if (slow.length > 0) {
  console.error(`Below ${FLOOR} logs a second: ${slow.join(", ")}.`);
  process.exitCode = 1;
}
