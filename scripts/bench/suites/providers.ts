// A replay of the benchmark chain behind a provider with a 100-block limit and 50 ms of latency, with and without failures.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startMorphoChain } from "../morpho-chain/start.js";

const RUNS = 3;
const MAX_SLOWDOWN = 2;

const folder = mkdtempSync(join(tmpdir(), "blockrows-bench-"));
const [manifest, rows] = [join(folder, "manifest.json"), join(folder, "rows.jsonl")];
const outputs = new Set();

async function replay(chain) {
  writeFileSync(manifest, JSON.stringify(chain.manifest));
  rmSync(rows, { force: true });
  await chain.ask("bench_reset");
  const range = ["--from", "1", "--to", `${chain.lastBlock}`];
  const args = [
    "dist/cli/main.js",
    "replay",
    "--manifest",
    manifest,
    "--rpc",
    chain.url,
    ...range,
    "--sink",
    `jsonl:${rows}`,
  ];
  const started = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args);
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(`The replay failed: ${stderr}`);
  outputs.add(createHash("sha256").update(readFileSync(rows)).digest("hex"));
  return { seconds, requests: (await chain.ask("bench_counts")).http };
}

const percents = [0, 5];
const chains = await Promise.all(
  percents.map((percent) => startMorphoChain({ "max-range": 100, "latency-ms": 50, "failure-percent": percent })),
);
try {
  // The two take turns, so that other load on the machine falls on both.
  const runs = chains.map(() => []);
  for (let i = 0; i < RUNS; i++) for (const [k, chain] of chains.entries()) runs[k].push(await replay(chain));
  const medians = runs.map((some) => some.sort((a, b) => a.seconds - b.seconds)[Math.floor(RUNS / 2)]);
  for (const [k, { seconds, requests }] of medians.entries()) {
    console.log(
      `${percents[k]}% of requests fail: ${seconds.toFixed(2)} s, ${requests} HTTP requests (median of ${RUNS})`,
    );
  }
  const slowdown = medians[1].seconds / medians[0].seconds;
  console.log(
    `Failures cost ${slowdown.toFixed(2)} times the time; the rows ${outputs.size === 1 ? "are the same" : "DIFFER"}.`,
  );
  if (slowdown > MAX_SLOWDOWN || outputs.size > 1) process.exitCode = 1;
} finally {
  for (const chain of chains) chain.stop();
  rmSync(folder, { recursive: true });
}
