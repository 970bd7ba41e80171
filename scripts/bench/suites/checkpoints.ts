// What keeping checkpoints adds to a replay of the benchmark chain, and what starting from one saves.
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expectTarget, medians, round, scratchFolder, timeCommand } from "../measure.js";
import { startMorphoChain } from "../morpho-chain/start.js";

const RUNS = 3;
const folder = scratchFolder();
const [manifest, state] = [join(folder, "manifest.json"), join(folder, "state")];
const chain = await startMorphoChain();
writeFileSync(manifest, JSON.stringify(chain.manifest));

function replay(from: number, ...more: string[]) {
  const range = ["--from", from, "--to", chain.lastBlock, "--sink", `jsonl:${join(folder, "rows.jsonl")}`];
  return timeCommand(["replay", "--manifest", manifest, "--rpc", chain.url, ...range, ...more]);
}

const runs = { "without --state": [], "with --state": [], "the last block, from its checkpoint": [] };
const [plain, kept, last] = Object.values(runs);
for (let i = 0; i < RUNS; i++) {
  rmSync(state, { recursive: true, force: true });
  plain.push(await replay(1));
  kept.push(await replay(1, "--state", state));
  last.push(await replay(chain.lastBlock, "--state", state));
}
chain.stop();

for (const [name, usages] of Object.entries(runs)) {
  const { seconds, cpuSeconds } = medians(usages);
  console.log(`replay of ${chain.logs} logs, ${name}: ${round(seconds)} s, ${round(cpuSeconds)} s of CPU`);
}
const [file] = readdirSync(join(state, "checkpoints"));
console.log(`a checkpoint: ${round(statSync(join(state, "checkpoints", file)).size / 1024, 0)} KiB`);
expectTarget(medians(kept).cpuSeconds <= 1.1 * medians(plain).cpuSeconds, "checkpoints within a tenth of the CPU");
