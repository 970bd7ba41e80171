// Ten times the benchmark chain, all of it followed at the tip through forks: memory and the state directory must level off.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openDatabaseToRead } from "../../../src/support/sqlite.js";
import { childOf, seeded, TestNode } from "../../../test/support/node.js";
import { expectTarget, round, scratchFolder, startCommand } from "../measure.js";
import { createMorpho } from "../morpho-chain/contract.js";
import { quantity, TOPIC0, word, words } from "../morpho-chain/encoding.js";
import { CHAIN_ID, MORPHO } from "../morpho-chain/history.js";

const [LOGS, LOGS_A_BLOCK, MARKETS] = [2_000_000, 50, 200];
const [BLOCKS_A_MOVE, FORK_DEPTH, MOVES_A_FORK, FINALITY_DEPTH] = [20, 3, 4, 64];
/** The node forgets the logs of older blocks, which it could not all hold. */
const REMEMBERED_BLOCKS = 4000;

const hashOf = (label) => `0x${createHash("sha256").update(`${label}`).digest("hex")}`;
const morpho = createMorpho(seeded(1), hashOf);
let mined = 0;

function mine() {
  const [number, logs] = [++mined, []];
  const [timestamp, transactionHash] = [1_704_067_200 + 12 * number, hashOf(number)];
  const emit = (market, event, indexed, data) => {
    const topics = [TOPIC0[event], market.id, ...indexed.map((value) => `0x${word(value)}`)];
    logs.push({ address: MORPHO, topics, data: `0x${words(data)}`, transactionHash, logIndex: quantity(logs.length) });
  };
  while (logs.length < LOGS_A_BLOCK) {
    if (morpho.markets.length < MARKETS) morpho.createMarket(BigInt(timestamp), emit);
    else morpho.transact(BigInt(timestamp), LOGS_A_BLOCK - logs.length, emit);
  }
  return { number, timestamp, logs };
}

const folder = scratchFolder();
const [state, file, manifestPath] = ["state", "rows.db", "manifest.json"].map((name) => join(folder, name));
const manifest = { chainId: CHAIN_ID, contracts: [{ protocol: "morpho_blue", address: MORPHO, startBlock: 1 }] };
writeFileSync(manifestPath, JSON.stringify(manifest));
let tip = childOf(null, { number: 0, timestamp: 1_704_067_200, logs: [] }, "main");
const node = new TestNode({ manifest, answer: () => null }, { finalityDepth: FINALITY_DEPTH }, tip);
const last = LOGS / LOGS_A_BLOCK;
const flags = ["--manifest", manifestPath, "--rpc", await node.listen(), "--poll-interval", 5, "--to", last];
const { child, done } = startCommand(["run", ...flags, "--state", state, "--sink", `sqlite:${file}`]);

const remembered = [];
async function serve(parent, recorded, salt: string) {
  let head = parent;
  for (const block of recorded) {
    head = childOf(head, block, salt);
    if (remembered.push(head) > REMEMBERED_BLOCKS) remembered.shift().logs = [];
  }
  node.setHead(head);
  while (!node.headWasRead) await Promise.race([sleep(1), done]);
  return head;
}

const samples = [];
for (let move = 1; mined < last; move++) {
  const blocks = Array.from({ length: BLOCKS_A_MOVE }, mine);
  if (move % MOVES_A_FORK === 0) await serve(tip, blocks.slice(0, FORK_DEPTH), "orphan");
  if (mined % (last / 10) === 0) {
    const kib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]);
    const sizes = readdirSync(state, { recursive: true }).map(
      (name) => statSync(join(state, name), { throwIfNoEntry: false })?.size ?? 0,
    );
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    samples.push({
      logs: mined * LOGS_A_BLOCK,
      "peak MiB": round(kib / 1024, 0),
      "state MiB": round(bytes / 2 ** 20, 1),
    });
    console.log(samples.at(-1));
  }
  tip = await serve(tip, blocks, "main");
}
await done;
await node.close();

const database = openDatabaseToRead(file);
const latest = database.prepare(
  "SELECT total_supply_assets, total_borrow_shares FROM uniswap_margin_markets_morpho_blue_market_state WHERE ordering_key = ? ORDER BY block_num DESC LIMIT 1",
);
for (const { id, totalSupplyAssets, totalBorrowShares } of morpho.markets) {
  assert.deepEqual(Object.values(latest.get(`morpho_blue:${id}`)), [`${totalSupplyAssets}`, `${totalBorrowShares}`]);
}
console.log(`${last / BLOCKS_A_MOVE / MOVES_A_FORK} forks. Every market ends as the contract has it.`);
for (const figure of ["peak MiB", "state MiB"])
  expectTarget(samples[9][figure] <= 1.2 * samples[4][figure], `${figure} flat in the second half`);
