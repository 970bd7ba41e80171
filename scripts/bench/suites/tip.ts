// The tip of a 400 ms chain with 500 order book logs a block: from the node announcing a block on its WebSocket to the sink having it.
import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openDatabaseToRead } from "../../../src/support/sqlite.js";
import { childOf, grow, TestNode } from "../../../test/support/node.js";
import { loadRecording } from "../../../test/support/recording.js";
import { expectTarget, percentile, round, scratchFolder, simulateExchange, startCommand } from "../measure.js";

const [BLOCK_MS, LOGS_A_BLOCK, REORG_DEPTH] = [400, 500, 12];
const [HISTORY, WARM_UP, MEASURED, REORGS] = [30, 20, 150, 3];

/** For each sink, a way to ask whether it holds a block's rows whole. */
const PROBES = {
  jsonl: (path: string) => (block) => {
    const file = openSync(path, "r");
    const tail = Buffer.alloc(4096);
    const bytes = readSync(file, tail, 0, tail.length, Math.max(0, fstatSync(file).size - tail.length));
    closeSync(file);
    const line = tail.toString("utf8", 0, bytes).split("\n").at(-2) ?? "";
    return line.includes(block.hash) && /"offset":(\d+),"commit_offset":\1\b/.test(line);
  },
  sqlite(path: string) {
    const database = openDatabaseToRead(path);
    const query = database.prepare("SELECT 1 FROM orderbook_chain_block WHERE block_hash = ?");
    return (block) => query.get(block.hash) !== undefined;
  },
};

async function measure(recording, scheme: string) {
  let head = grow(recording, childOf(null, recording.blocks[0]), HISTORY, "main").at(-1);
  const node = new TestNode(recording, {}, head);
  const folder = scratchFolder();
  const path = join(folder, "rows");
  const rpc = (await node.listen()).replace("http", "ws");
  const { child, done } = startCommand([
    "run",
    "--manifest",
    recording.manifestPath,
    "--rpc",
    rpc,
    "--state",
    folder,
    "--sink",
    `${scheme}:${path}`,
  ]);
  while (!existsSync(path) || !node.headWasRead) await sleep(100);
  await sleep(1000);
  const holds = PROBES[scheme](path);

  /** Moves the head, and gives the milliseconds until the sink holds the newest block that surely has rows. */
  async function moveTo(newHead) {
    const [slot, shownAt] = [sleep(BLOCK_MS), performance.now()];
    head = newHead;
    node.setHead(head);
    let block = head;
    while (block.logs.length < LOGS_A_BLOCK / 2) block = block.parent;
    while (!holds(block)) await sleep(1);
    const ms = performance.now() - shownAt;
    await slot;
    return ms;
  }
  const next = (salt: string) => grow(recording, head, 1, salt)[0];

  const blocks = [];
  for (let i = 0; i < WARM_UP + MEASURED; i++) {
    const ms = await moveTo(next("main"));
    // The simulator leaves some blocks empty, and makes the next one twice as large.
    if (i >= WARM_UP && Math.abs(head.logs.length / LOGS_A_BLOCK - 1) < 0.1) blocks.push(ms);
  }
  const reorgs = [];
  for (let i = 0; i < REORGS; i++) {
    const fork = head;
    for (let depth = 0; depth < REORG_DEPTH; depth++) await moveTo(next(`orphan ${i}`));
    reorgs.push(await moveTo(grow(recording, fork, REORG_DEPTH, "main").at(-1)));
    await sleep(2 * BLOCK_MS);
  }
  child.kill("SIGTERM");
  await done;
  await node.close();
  const [p50, p99] = [0.5, 0.99].map((share) => percentile(blocks, share));
  const reorg = percentile(reorgs, 0.5);
  console.log(
    `${scheme}, ${blocks.length} blocks: p50 ${round(p50, 0)} ms, p99 ${round(p99, 0)} ms, a ${REORG_DEPTH}-block reorg ${round(reorg, 0)} ms`,
  );
  expectTarget(p99 < 50, `p99 under 50 ms into ${scheme}`);
  expectTarget(reorg < 200, `a reorg settled in under 200 ms into ${scheme}`);
}

const blocks = HISTORY + WARM_UP + MEASURED + REORGS * REORG_DEPTH + 5;
const folder = await simulateExchange({ blocks, logs: blocks * LOGS_A_BLOCK });
if (folder) {
  const recording = loadRecording(folder);
  for (const scheme of Object.keys(PROBES)) await measure(recording, scheme);
}
