// Messages a second through the consumer, by CPU time, from bytes or already decoded, into memory or SQLite.
import assert from "node:assert/strict";
import { join } from "node:path";
import { tuneHeap } from "../../../src/cli/heap.js";
import { batchDecoder } from "../../../src/consumer/decode.js";
import { Consumer, type Delivery, type Message, sqliteStore } from "../../../src/consumer/index.js";
import { morphoBlueMarketStateTable as table } from "../../../src/gen/tables/morpho.js";
import type { Commit } from "../../../src/rows/commit.js";
import { messageToJson } from "../../../src/rows/json.js";
import { messagesOf } from "../../../src/rows/message.js";
import { messageToProtobuf } from "../../../src/rows/protobuf.js";
import { scratchFolder } from "../measure.js";

const [MESSAGES, KEYS, ROWS_A_BLOCK, BATCH] = [200_000, 10_000, 50, 1000];

const hex = (n: number, bytes: number) => `0x${n.toString(16).padStart(2 * bytes, "0")}`;

function commitOf(number: number): Commit {
  const block = { number, hash: hex(number, 32), timestamp: 1_700_000_000 + number };
  const rows = Array.from({ length: ROWS_A_BLOCK }, (_, index) => {
    const id = ((number * ROWS_A_BLOCK + index) * 7919) % KEYS;
    const values = table.columns.map(({ kind, type }) =>
      kind === "decimal" ? `${number}${"0".repeat(18)}` : hex(id, type === "address" ? 20 : 32),
    );
    return { table, key: `morpho_blue:${hex(id, 32)}`, block, index, values, restored: false };
  });
  return { block, rows, createdAt: block.timestamp * 1000 };
}

/** Within a batch they come by key, as Pub/Sub gives them, so that every block is staged before it is whole. */
function batchesOf(encoding: "protobuf" | "json"): Delivery[][] {
  const commits = Array.from({ length: MESSAGES / ROWS_A_BLOCK }, (_, i) => commitOf(i + 1));
  const stream = { id: "018bcfe5-6800-7000-8000-000000000001", firstOffset: 1 };
  const encode = encoding === "json" ? messageToJson : messageToProtobuf;
  const deliveries = [...messagesOf({ commits, stream, through: 0, finalized: 0 })].map((message) => ({
    data: Buffer.from(encode(message, { chainId: 1, createdAt: message.createdAt })),
    attributes: { encoding },
    orderingKey: message.row.key,
  }));
  return Array.from({ length: MESSAGES / BATCH }, (_, i) =>
    deliveries.slice(i * BATCH, (i + 1) * BATCH).sort((a, b) => (a.orderingKey < b.orderingKey ? -1 : 1)),
  );
}

async function measure<T>(name: string, batches: T[][], read: (batch: T[]) => Message[], path?: string) {
  const consumer = await Consumer.open({ store: path ? await sqliteStore(path) : undefined });
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  for (const batch of batches) await consumer.receive(read(batch));
  const [{ user, system }, wallMs] = [process.cpuUsage(cpu), performance.now() - start];
  assert.equal(consumer.streams()[0]?.offset, MESSAGES);
  await consumer.close();
  const rate = (ms: number) => Math.round((MESSAGES / ms) * 1000).toLocaleString("en-US");
  console.log(`| ${name} | ${rate((user + system) / 1000)} | ${rate(wallMs)} |`);
}

// As `consume` does.
await tuneHeap();
const decodeAll = batchDecoder();
const folder = scratchFolder();
console.log(`${MESSAGES} rows of ${KEYS} Morpho markets, in batches of ${BATCH}.\n`);
console.log("| Work | Messages a CPU second | Messages a second |\n|---|--:|--:|");
const protobuf = batchesOf("protobuf");
await measure("Decode protobuf and apply, in memory", protobuf, decodeAll);
await measure("Decode protobuf and apply, into SQLite", protobuf, decodeAll, join(folder, "mirror.db"));
await measure("Decode JSON and apply, in memory", batchesOf("json"), decodeAll);
await measure("Apply, in memory", protobuf.map(decodeAll), (batch) => batch);
