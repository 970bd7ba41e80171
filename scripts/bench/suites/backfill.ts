// The benchmark chain into SQLite: `replay` against `run`, and at ten times the length. Every run's rows are checked.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openDatabaseToRead } from "../../../src/support/sqlite.js";
import { expectTarget, medians, round, scratchFolder, timeCommand } from "../measure.js";
import { startMorphoChain } from "../morpho-chain/start.js";

const RUNS = 3;
const folder = scratchFolder();
const [manifest, output] = [join(folder, "manifest.json"), join(folder, "output")];
const file = join(output, "rows.db");

function checkRows({ snapshots, snapshotSums }) {
  const database = openDatabaseToRead(file);
  const names = Object.keys(snapshotSums);
  const columns = names.map((name) => `${name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)} AS ${name}`);
  const sums = names.map(() => 0n);
  let rows = 0;
  for (const row of database
    .prepare(`SELECT ${columns} FROM uniswap_margin_markets_morpho_blue_market_state`)
    .iterate()) {
    rows++;
    for (const [i, name] of names.entries()) sums[i] += BigInt(row[name]);
  }
  database.close();
  assert.deepEqual([rows, sums.map(String)], [snapshots, Object.values(snapshotSums)]);
}

async function backfill(chain, command: string) {
  rmSync(output, { recursive: true, force: true });
  await chain.ask("bench_reset");
  const own = command === "run" ? ["--state", join(output, "state")] : ["--from", 1];
  const flags = ["--manifest", manifest, "--rpc", chain.url, "--to", chain.lastBlock, "--sink", `sqlite:${file}`];
  const usage = await timeCommand([command, ...own, ...flags]);
  const { http } = await chain.ask("bench_counts");
  checkRows(await chain.ask("bench_expected"));
  return { ...usage, requests: http };
}

/** The commands take turns, so that other load on the machine falls on both. */
async function measure(flags) {
  const chain = await startMorphoChain(flags);
  writeFileSync(manifest, JSON.stringify(chain.manifest));
  const runs = { replay: [], run: [] };
  for (let i = 0; i < RUNS; i++) for (const command in runs) runs[command].push(await backfill(chain, command));
  chain.stop();
  const result = { replay: medians(runs.replay), run: medians(runs.run) };
  for (const [command, { seconds, cpuSeconds, mib, requests }] of Object.entries(result)) {
    console.log(
      `${command} of ${chain.logs} logs: ${round(seconds)} s, ${round(cpuSeconds)} s of CPU, ${round(mib, 0)} MiB, ${requests} requests`,
    );
  }
  return result;
}

const usual = await measure({});
const long = await measure({ logs: 2_000_000, blocks: 200_000 });
expectTarget(usual.run.seconds <= 1.5 * usual.replay.seconds, "run within 1.5 times replay");
for (const command of ["replay", "run"]) {
  expectTarget(
    long[command].seconds <= 11 * usual[command].seconds,
    `${command} of ten times the chain in eleven times the time`,
  );
  expectTarget(
    long[command].mib <= 1.2 * usual[command].mib,
    `${command} of ten times the chain in 1.2 times the memory`,
  );
}
