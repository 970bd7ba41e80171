// Publishing beside Google's client, to one loopback server that discards messages. Google's client gets them ready encoded.
import { PubSub, protos, v1 } from "@google-cloud/pubsub";
import { loadProject } from "../../../src/api/project.js";
import { replay } from "../../../src/api/replay.js";
import { identityOf } from "../../../src/manifest/project.js";
import { type Batch, messageCount } from "../../../src/rows/commit.js";
import { messagesOf } from "../../../src/rows/message.js";
import { pubsubScheme } from "../../../src/sinks/pubsub/index.js";
import { Wire } from "../../../src/sinks/pubsub/wire.js";
import { silentLog as log } from "../../../src/support/log.js";
import { pubsubOptions } from "../../../src/support/pubsub.js";
import { startPubSubServer } from "../google-servers.js";
import { expectTarget, medians, round } from "../measure.js";
import { startMorphoChain } from "../morpho-chain/start.js";

const TOPIC = "projects/p/topics/rows";
const LEAST_BACKFILL_SPEEDUP = 3;
const MOST_TIP_SLOWDOWN = 1.5;
/** Block by block, the whole chain takes Google's client minutes. */
const SAMPLED_BLOCKS = 1500;
/** About what 500 order book logs change. */
const TIP_KEYS = 1000;
const BLOCK_TIME_MS = 400;
const TIP_BLOCKS = 30;

const server = await startPubSubServer();
const chain = await startMorphoChain();
const range = { manifest: chain.manifest, rpc: chain.url, from: 1, to: (await chain.ask("bench_expected")).lastBlock };
const project = loadProject(range);
const identity = identityOf(project);
const [plan] = pubsubScheme.plan({ target: "p/rows", options: {} }, project.tables);
const sink = await plan.open({ identity, from: 1, log, signal: new AbortController().signal });
const google = new PubSub(pubsubOptions("p"));
const wire = new Wire(TOPIC, "protobuf", identity.chainId, log);

async function timed(work: () => Promise<unknown>) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { ms: performance.now() - start, cpuMs: (user + system) / 1000 };
}

/** The batches that a backfill hands to a sink. */
async function captureBatches(): Promise<Batch[]> {
  const batches: Batch[] = [];
  const open = async () => ({ write: async (batch: Batch) => void batches.push(batch), async close() {} });
  await replay({ ...range, sinks: [{ ...plan, open }] });
  return batches;
}

function encodedMessages(batch: Batch) {
  return Array.from(messagesOf(batch), (message) => {
    const request = protos.google.pubsub.v1.PublishRequest.decode(wire.request([message], 0).bytes);
    const [{ data, attributes, orderingKey }] = request.messages;
    return { data, attributes, orderingKey };
  });
}

/** Messages a second, when each batch is acknowledged before the next is published. */
async function publishMessageRate(batches: Batch[], maxMilliseconds: number): Promise<number> {
  const topic = google.topic(TOPIC, { messageOrdering: true, batching: { maxMilliseconds } });
  const encoded = batches.map(encodedMessages);
  await topic.publishMessage(encoded.flat()[0]);
  const { ms } = await timed(async () => {
    for (const messages of encoded) await Promise.all(messages.map((message) => topic.publishMessage(message)));
  });
  return (1000 * encoded.flat().length) / ms;
}

async function backfill(batches: Batch[]): Promise<void> {
  const commits = batches.flatMap((batch) => batch.commits);
  const rate = async (work: () => Promise<unknown>) => (1000 * messageCount(commits)) / (await timed(work)).ms;
  const sample = commits.slice(-SAMPLED_BLOCKS).map((commit) => ({ ...batches[0], commits: [commit] }));
  const whole = await rate(() => replay({ ...range, sinks: ["pubsub://p/rows"] }));
  const blockByBlock = await publishMessageRate(sample, 0);
  const rates = {
    "blockrows: fetch, fold and publish": whole,
    "blockrows: publish alone": await rate(async () => {
      for (const batch of batches) await sink.write(batch);
      await sink.finish();
    }),
    [`publishMessage: block by block, last ${SAMPLED_BLOCKS}, no batching delay`]: blockByBlock,
    "publishMessage: awaited only once a batch": await publishMessageRate(batches, 10),
  };
  console.log(`A backfill of ${messageCount(commits)} rows in ${batches.length} batches:`);
  const figures = (speed: number) => ({ "messages/s": Math.round(speed), ratio: round(speed / blockByBlock, 1) });
  console.table(Object.fromEntries(Object.entries(rates).map(([name, speed]) => [name, figures(speed)])));
  expectTarget(
    whole >= LEAST_BACKFILL_SPEEDUP * blockByBlock,
    `a backfill ${LEAST_BACKFILL_SPEEDUP}x as fast as publishMessage`,
  );
}

async function tip(batch: Batch): Promise<void> {
  const [commit] = batch.commits;
  const rows = Array.from({ length: TIP_KEYS }, (_, index) => ({ ...commit.rows[0], key: `key:${index}`, index }));
  const block = { ...batch, commits: [{ ...commit, rows }], stream: { id: crypto.randomUUID(), firstOffset: 1 } };
  const messages = encodedMessages(block);
  const client = new v1.PublisherClient(await google.getClientConfig());
  const publish = (message) => client.publish({ topic: TOPIC, messages: [message] }, { isBundling: false });
  const [ours, bare] = [[], []];
  // Taking turns exposes both to the same noise.
  for (let i = 0; i < TIP_BLOCKS; i++) {
    ours.push(await timed(() => sink.write(block)));
    bare.push(await timed(() => Promise.all(messages.map(publish))));
  }
  await client.close();
  const [oursMedian, bareMedian] = [medians(ours), medians(bare)];
  console.log(`\nA block of ${TIP_KEYS} keys at the tip, median of ${TIP_BLOCKS}:`);
  const figures = ({ ms, cpuMs }) => ({
    ms: round(ms, 1),
    "ms of CPU": round(cpuMs, 1),
    ratio: round(ms / bareMedian.ms),
  });
  console.table({ blockrows: figures(oursMedian), "bare v1 publishes": figures(bareMedian) });
  expectTarget(
    oursMedian.ms <= MOST_TIP_SLOWDOWN * bareMedian.ms,
    `a block within ${MOST_TIP_SLOWDOWN}x of bare publishes`,
  );
  expectTarget(oursMedian.ms <= BLOCK_TIME_MS, `a block in ${BLOCK_TIME_MS} ms`);
}

const batches = await captureBatches();
await backfill(batches);
await tip(batches.findLast(({ commits }) => commits.length > 0));
await Promise.all([sink.close(), google.close()]);
chain.stop();
server.stop();
