// `run` at the tip of a 400 ms chain with 500 order book logs a block. A block's time goes from the node announcing it on
// its WebSocket to the sink having it durably. It needs Linux, and takes four minutes.
// A shorter look: npx tsx scripts/bench/suites/tip.ts --blocks 40 --sink jsonl
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { STATE_FILE } from "../../../src/stream/directory/open.js";
import { readStreams } from "../../../src/stream/directory/outbox.js";
import { openDatabaseToRead } from "../../../src/support/sqlite.js";
import { loadRecording } from "../../../test/support/recording.js";
import { startPubSubServer } from "../google-servers.js";
import {
  expectTarget,
  percentile,
  round,
  scratchFolder,
  simulateExchange,
  startCommand,
  timeCommand,
} from "../measure.js";
import { TipChain, withEvenBlocks } from "../tip/chain.js";
import { sameLines, sameTables } from "../tip/same-rows.js";

const [BLOCK_MS, REORG_DEPTH] = [400, 12];
const TARGET_MS = { p99: 50, reorg: 200 };
/** About one log in twenty is of a decoy contract, which a run does not ask for. */
const SIMULATED_LOGS_A_BLOCK = 530;
const [HISTORY, WARM_UP, BLOCKS_A_REORG] = [40, 10, 40];
const [BLOCK_TIMEOUT_MS, SUITE_TIMEOUT_MS] = [20_000, 600_000];

// This process is the node. Left to itself, it would now and then hold up an answer for 60 ms to collect its large heap.
setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const BLOCKS_A_COLLECTION = 10;

const { values: flags } = parseArgs({
  options: {
    blocks: { type: "string", default: "200" },
    sink: { type: "string", multiple: true, default: ["jsonl", "sqlite", "pubsub"] },
    /** The folder of an earlier simulation. */
    recording: { type: "string" },
  },
});

/** Of all its threads. */
function cpuMs(pid: number): number {
  const nanoseconds = (thread: string) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}

async function waitFor(what: string, holds: () => boolean): Promise<void> {
  for (const deadline = performance.now() + BLOCK_TIMEOUT_MS; !holds(); await sleep(1)) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

/** A reader of a SQLite file sees a block once it is on disk. Of other sinks, only the state directory tells that. */
function probeOf(sink: string, acknowledgedBlock: () => number | undefined) {
  if (!sink.startsWith("sqlite:")) return { holds: ({ number }) => acknowledgedBlock() === number, close() {} };
  const database = openDatabaseToRead(sink.slice("sqlite:".length));
  const query = database.prepare("SELECT 1 FROM orderbook_chain_block WHERE block_hash = ?");
  return { holds: ({ hash }) => query.get(hash) !== undefined, close: () => database.close() };
}

/** Follows so many blocks and their reorgs, and gives the figures of each. */
async function follow(chain: TipChain, source: unknown[], sink: string, blockCount: number) {
  const state = scratchFolder();
  const { child, done } = startCommand(["run", ...source, "--state", state, "--sink", sink], {
    METADATA_SERVER_DETECTION: "none",
  });
  process.on("exit", () => child.kill());
  await Promise.race([done, waitFor("the run to start", () => existsSync(join(state, "checkpoints")))]);
  const database = openDatabaseToRead(join(state, STATE_FILE));
  const stream = () => readStreams(database)[0];
  const acknowledgedBlock = () => stream()?.acknowledged.through;
  await Promise.race([done, waitFor("the history", () => acknowledgedBlock() === chain.node.head.number)]);
  const probe = probeOf(sink, acknowledgedBlock);

  async function announce(head, whenWritten?: () => void) {
    const before = { cpuMs: cpuMs(child.pid), offset: stream().queued.offset, at: performance.now() };
    const slot = sleep(BLOCK_MS);
    chain.node.setHead(head);
    await Promise.race([done, waitFor(`block ${head.number}`, () => probe.holds(head))]);
    const written = { ms: performance.now() - before.at, cpuMsToWrite: cpuMs(child.pid) - before.cpuMs };
    const messages = stream().queued.offset - before.offset;
    whenWritten?.();
    await slot;
    return { ...written, messages, cpuMs: cpuMs(child.pid) - before.cpuMs, logs: chain.served.get(head.hash) };
  }

  const blocks = [];
  const reorgs = [];
  for (let i = 0; i < WARM_UP; i++) await announce(chain.nextBlock());
  while (blocks.length < blockCount) {
    const collects = blocks.length % BLOCKS_A_COLLECTION === 0;
    blocks.push(await announce(chain.nextBlock(), collects ? collectGarbage : undefined));
    if (blocks.length % BLOCKS_A_REORG === BLOCKS_A_REORG / 2)
      reorgs.push(await announce(chain.rivalBranch(REORG_DEPTH)));
  }
  probe.close();
  database.close();
  child.kill();
  await done;
  return { blocks, reorgs };
}

function summary({ blocks, reorgs }) {
  const at = (samples, figure: string, share = 0.5) =>
    round(
      percentile(
        samples.map((sample) => sample[figure]),
        share,
      ),
      0,
    );
  return {
    blocks: blocks.length,
    logs: at(blocks, "logs"),
    messages: at(blocks, "messages"),
    "p50 ms": at(blocks, "ms"),
    "p99 ms": at(blocks, "ms", 0.99),
    "max ms": at(blocks, "ms", 1),
    "CPU ms until written": at(blocks, "cpuMsToWrite"),
    "CPU ms in all": at(blocks, "cpuMs"),
    reorgs: reorgs.length,
    "reorg messages": at(reorgs, "messages"),
    "reorg ms": at(reorgs, "ms"),
    "reorg max ms": at(reorgs, "ms", 1),
    "reorg CPU ms": at(reorgs, "cpuMsToWrite"),
  };
}

async function intoFile(chain: TipChain, source: unknown[], scheme: string) {
  const [ran, replayed] = [join(scratchFolder(), "rows"), join(scratchFolder(), "rows")];
  const figures = summary(await follow(chain, source, `${scheme}:${ran}`, Number(flags.blocks)));
  chain.node.finalized = chain.node.head.number;
  await timeCommand([
    "replay",
    ...source,
    "--from",
    0,
    "--to",
    chain.node.finalized,
    "--sink",
    `${scheme}:${replayed}`,
  ]);
  expectTarget(await (scheme === "jsonl" ? sameLines : sameTables)(ran, replayed), `a replay's rows in ${scheme}`);
  expectTarget(figures["p99 ms"] < TARGET_MS.p99, `p99 under ${TARGET_MS.p99} ms into ${scheme}`);
  expectTarget(figures["reorg ms"] < TARGET_MS.reorg, `a reorg in under ${TARGET_MS.reorg} ms into ${scheme}`);
  return figures;
}

/** The server keeps nothing, so these rows go unchecked. */
async function intoPubsub(chain: TipChain, source: unknown[]) {
  const server = await startPubSubServer();
  const figures = summary(await follow(chain, source, "pubsub://p/rows", BLOCKS_A_REORG));
  server.stop();
  expectTarget(figures["max ms"] < BLOCK_MS, "each block in Pub/Sub before the next");
  return figures;
}

setTimeout(() => {
  expectTarget(false, `an end within ${SUITE_TIMEOUT_MS / 1000} s`);
  process.exit();
}, SUITE_TIMEOUT_MS).unref();

// The margin is for blocks that run over to the end of a transaction. Fewer simulated blocks are quicker to make.
const logs = Math.ceil(
  1.1 * SIMULATED_LOGS_A_BLOCK * (HISTORY + WARM_UP + Math.max(BLOCKS_A_REORG, Number(flags.blocks))),
);
const folder = flags.recording ?? (await simulateExchange({ blocks: 100, logs }));
if (folder) {
  const recording = withEvenBlocks(loadRecording(folder), SIMULATED_LOGS_A_BLOCK);
  const figures = {};
  for (const scheme of flags.sink) {
    const chain = new TipChain(recording, HISTORY);
    const source = ["--manifest", recording.manifestPath, "--rpc", (await chain.node.listen()).replace("http", "ws")];
    figures[scheme] = await (scheme === "pubsub" ? intoPubsub(chain, source) : intoFile(chain, source, scheme));
    await chain.node.close();
  }
  const names = Object.keys(Object.values(figures)[0]);
  const rowOf = (name: string) => Object.fromEntries(flags.sink.map((scheme) => [scheme, figures[scheme][name]]));
  console.table(Object.fromEntries(names.map((name) => [name, rowOf(name)])));
}
