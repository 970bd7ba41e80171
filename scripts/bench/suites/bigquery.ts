// The BigQuery sink against the stock JSONWriter, on the same rows and the same loopback server.
import assert from "node:assert/strict";
import { adapt, managedwriter } from "@google-cloud/bigquery-storage";
import { googleAuthLibrary, grpc } from "google-gax";
import type { Commit } from "../../../src/rows/commit.js";
import { rowToJson } from "../../../src/rows/json.js";
import type { Row } from "../../../src/rows/row.js";
import { bigquerySchema } from "../../../src/sinks/bigquery/schema.js";
import { CREATED_AT, historyOf, openSink } from "../../../test/support/bigquery.js";
import { startBigQueryServer } from "../google-servers.js";
import { medians, round } from "../measure.js";

const [BATCHES, BATCH_ROWS, BLOCK_ROWS, ROUNDS] = [10, 5000, 10, 5];
/** About the megabyte that the sink sends at a time. */
const APPEND_ROWS = 1667;
const TOTAL = BATCHES * BATCH_ROWS;

const history = await historyOf("morpho");
const [table] = history.tables;
const samples: Row[] = history.commits.flatMap(({ rows }) => rows).filter((row) => row.table === table);

function commitAt(number: number): Commit {
  const sample = (index: number) => samples[(number * BLOCK_ROWS + index) % samples.length] as Row;
  const block = { ...sample(0).block, number };
  const rows = Array.from({ length: BLOCK_ROWS }, (_, index) => ({ ...sample(index), block, index }));
  return { block, rows, createdAt: CREATED_AT };
}

// Every batch has the same rows, so that neither writer pays for collecting a large heap.
const BATCH_BLOCKS = BATCH_ROWS / BLOCK_ROWS;
const commits = Array.from({ length: BATCH_BLOCKS }, (_, i) => commitAt(i + 1));
const batches = Array.from({ length: BATCHES }, (_, i) => ({
  commits: commits.map((commit) => ({
    ...commit,
    block: { ...commit.block, number: commit.block.number + i * BATCH_BLOCKS },
  })),
  through: (i + 1) * BATCH_BLOCKS,
  finalized: (i + 1) * BATCH_BLOCKS,
}));

// The stock writer is handed finished objects, while the sink derives the envelope on the clock.
const objects = commits
  .flatMap(({ rows }) => rows)
  .map((row) => ({
    ...JSON.parse(rowToJson(row, { chainId: history.identity.chainId })),
    timestamp: new Date(row.block.timestamp * 1000),
    sink_created_at: new Date(CREATED_AT),
  }));

const { options, rowsReceived, stop } = await startBigQueryServer();

async function measure(work: () => Promise<void>) {
  const before = await rowsReceived();
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(cpu)];
  assert.equal((await rowsReceived()) - before, TOTAL);
  return { rate: (1000 * TOTAL) / ms, cpuMicros: (user + system) / TOTAL };
}

async function measureSink(dataset: string) {
  const sink = await openSink({ target: `p/${dataset}`, options }, { ...history, tables: [table] }, { from: 0 });
  // This makes the claim and the stream, which the stock writer also has before its clock starts.
  await sink.write({ commits: [], through: 0, finalized: 0 });
  return measure(async () => {
    for (const batch of batches) await sink.write(batch);
  }).finally(() => sink.close());
}

async function measureStock(dataset: string) {
  const [apiEndpoint, port] = options["emulator-grpc"].split(":");
  const client = new managedwriter.WriterClient({
    projectId: "p",
    apiEndpoint,
    port: Number(port),
    sslCreds: grpc.credentials.createInsecure(),
    authClient: new googleAuthLibrary.PassThroughClient(),
  });
  const connection = await client.createStreamConnection({
    streamType: managedwriter.CommittedStream,
    destinationTable: `projects/p/datasets/${dataset}/tables/${table.name}`,
  });
  const schema = adapt.convertBigQuerySchemaToStorageTableSchema({ fields: bigquerySchema(table) });
  const protoDescriptor = adapt.convertStorageSchemaToProto2Descriptor(schema, "Row");
  const writer = new managedwriter.JSONWriter({ connection, protoDescriptor });
  return measure(async () => {
    for (const i of batches.keys()) {
      const replies = [];
      for (let start = 0; start < objects.length; start += APPEND_ROWS) {
        replies.push(writer.appendRows(objects.slice(start, start + APPEND_ROWS), i * BATCH_ROWS + start).getResult());
      }
      for (const { error } of await Promise.all(replies)) assert.ok(!error);
    }
  }).finally(() => client.close());
}

const rounds = [];
// The first round warms both up, and is left out.
for (let i = 0; i <= ROUNDS; i++) {
  rounds.push({ sink: await measureSink(`d${i}`), stock: await measureStock(`d${i}`) });
}
stop();

const [sink, stock] = ["sink", "stock"].map((writer) => medians(rounds.slice(1).map((one) => one[writer])));
console.log(`${TOTAL} Morpho market rows in batches of ${BATCH_ROWS}, median of ${ROUNDS} rounds:`);
const figures = ({ rate, cpuMicros }) => ({ "rows/s": Math.round(rate), "µs of CPU a row": round(cpuMicros, 1) });
console.table({ blockrows: figures(sink), JSONWriter: figures(stock) });
console.log(
  `${round(sink.rate / stock.rate)}x the rows a second, at 1/${round(stock.cpuMicros / sink.cpuMicros)} of the CPU`,
);
