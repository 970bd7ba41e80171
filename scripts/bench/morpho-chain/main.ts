// A seeded, self-consistent Morpho Blue history behind a loopback JSON-RPC server.
//
//   tsx scripts/bench/morpho-chain/main.ts
//     [--port 18900] [--logs 200000] [--blocks 20000] [--markets 200]
//     [--seed 1] [--tail 256] [--latency-ms 0] [--max-logs 0] [--max-range 0] [--failure-percent 0]
//
// Logs lie in blocks 1..--blocks. --tail empty blocks follow, so that every log is final for every
// client: latest = blocks + tail, safe = latest - 32, finalized = latest - 64. The chain never moves.
// --latency-ms delays each HTTP answer (a batch waits once). --max-logs N refuses larger eth_getLogs
// results the way Infura does; 0 is no limit. --max-range N refuses more blocks. --failure-percent of
// the requests get a reset, a 429 or a 502. One JSON line on stdout says that the server is ready.
//
// Besides the eth_ methods:
//   bench_counts    { http, bytes, cpuSeconds, methods: { name: calls } } since the last reset
//   bench_reset     zeroes those
//   bench_expected  { lastBlock, logs, events, snapshots, snapshotSums, markets: { id: totals } }
//                   where a snapshot is the state of one touched market at the end of one block
//
// Blocks hold only the Morpho transactions: far lighter than real ones for clients that download full blocks.
import { parseArgs } from "node:util";
import { generate } from "./history.js";
import { serve } from "./server.js";

const DEFAULTS = {
  port: 18900,
  logs: 200_000,
  blocks: 20_000,
  markets: 200,
  seed: 1,
  "latency-ms": 0,
  "max-logs": 0,
  "max-range": 0,
  "failure-percent": 0,
  tail: 256,
};

const { values } = parseArgs({
  options: Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: "string" }])),
});
const options = Object.fromEntries(
  Object.entries(DEFAULTS).map(([name, fallback]) => [name, Number(values[name] ?? fallback)]),
);
for (const [name, value] of Object.entries(options)) {
  const least = name === "blocks" || name === "markets" ? 1 : 0;
  if (!Number.isSafeInteger(value) || value < least)
    throw new Error(`--${name} takes a whole number from ${least}, not ${values[name]}`);
}
serve(generate(options), options);
