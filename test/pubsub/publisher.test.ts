import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Consumer, createDecoder } from "../../src/consumer/index.js";
import { Event } from "../../src/gen/events_pb.js";
import { metaMorphoVaultStateTable as vaults } from "../../src/gen/tables/morpho.js";
import { valuesOf } from "../../src/rows/row.js";
import { pubsubScheme } from "../../src/sinks/pubsub/index.js";
import { TransientError } from "../../src/support/errors.js";
import { silentLog } from "../../src/support/log.js";
import { refusal, startFakePubSub, status } from "../support/pubsub-fake.js";

const TOPIC = "projects/p/topics/rows";
const blockAt = (number) => ({ number, hash: `0x${number}`, timestamp: 1000 + number });
const rowOf = (key, number, index = 0, entity = { name: "Vault" }) => ({
  table: vaults,
  key,
  block: blockAt(number),
  index,
  values: valuesOf(vaults, entity),
  restored: false,
});
const streamed = (commits, firstOffset = 1) => ({ commits, stream: { id: "s", firstOffset } });

/** A block for each list of keys. */
const batchOf = (blocks, entity = undefined) =>
  streamed(
    blocks.map((keys, i) => ({
      block: blockAt(i + 1),
      rows: keys.map((key, index) => rowOf(key, i + 1, index, entity)),
      createdAt: 5,
    })),
  );

async function start(options = {}) {
  const fake = await startFakePubSub();
  fake.createTopic(TOPIC);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", fake.host);
  const [stopping, warn] = [new AbortController(), vi.fn()];
  const [plan] = pubsubScheme.plan({ target: "p/rows", options }, [vaults]);
  const sink = await plan.open({ identity: { chainId: 143 }, log: { ...silentLog, warn }, signal: stopping.signal });
  onTestFinished(() => sink.close().finally(fake.stop));
  const { messages } = fake.topics.get(TOPIC);
  const offsetsOf = (key) =>
    messages.filter(({ orderingKey }) => orderingKey === key).map(({ attributes }) => Number(attributes.offset));
  return { fake, sink, messages, offsetsOf, stopping, warn };
}

const HEAD = {
  streamId: "s",
  chainId: 143,
  tables: [vaults.name],
  block: blockAt(2),
  finalized: 1,
  lastOffset: 42,
  openingOffset: 0,
  distrusted: [],
  sentAt: 9,
};

describe("the wire", () => {
  test("an UNDO, a restore and a HEAD have their keys, attributes and data", async () => {
    const { sink, messages } = await start();
    const reorg = { lastValidBlock: 1, undone: [{ ...rowOf("a", 3), restored: true }] };
    const rows = [{ ...rowOf("a", 2, 1), restored: true }];
    await sink.write(streamed([{ block: blockAt(2), reorg, rows, createdAt: 5 }], 41));
    await sink.announce(HEAD);

    const ofStream = { encoding: "protobuf", chain_id: "143", stream_id: "s" };
    const ofCommit = { ...ofStream, table: vaults.name, commit_offset: "42" };
    expect(messages.map(({ orderingKey }) => orderingKey)).toEqual(["a", "a", "head:143:s"]);
    expect(messages.map(({ attributes }) => attributes)).toEqual([
      {
        ...ofCommit,
        action: "UNDO",
        block_num: "3",
        global_sequence: "000000000000000000055340232221128654848",
        offset: "41",
        last_valid_global_sequence: "000000000000000000036893488147419103231",
      },
      {
        ...ofCommit,
        action: "APPLY",
        block_num: "2",
        global_sequence: "000000000000000000036893488147419103233",
        offset: "42",
        restored: "true",
      },
      { ...ofStream, action: "HEAD" },
    ]);
    expect(messages.map(({ data }) => Event.fromBinary(data))).toMatchObject([
      { action: "UNDO", offset: 41n, restored: false },
      { action: "APPLY", restored: true, row: { value: { name: "Vault", chainId: 143n, sinkCreatedAt: 5n } } },
      { action: "HEAD", head: { lastOffset: 42n } },
    ]);
  });

  test("a replay in JSON has no stream fields", async () => {
    const { sink, messages } = await start({ encoding: "json" });
    await sink.write({ commits: batchOf([["a"]]).commits });
    await sink.finish();
    const global_sequence = "000000000000000000018446744073709551616";
    const common = { action: "APPLY", table: vaults.name };
    const [{ attributes, data }] = messages;
    expect(attributes).toEqual({ ...common, encoding: "json", chain_id: "143", block_num: "1", global_sequence });
    const envelope = { block_hash: "0x1", block_num: 1, chain_id: 143, global_sequence, index: 0, timestamp: 1001 };
    const row = { ...envelope, ordering_key: "a", sink_created_at: 5, name: "Vault" };
    expect(JSON.parse(data)).toEqual({ ...common, row });
  });
});

describe("limits", () => {
  test("a backfill fills each request with one key's blocks", async () => {
    const { fake, sink, offsetsOf } = await start();
    const sizes = [];
    fake.intercept = ({ request }, proceed) => sizes.push(request.messages.length) && proceed();
    await sink.write(batchOf(Array(2500).fill(["a", "b"])));
    expect(sizes.sort()).toEqual([1000, 1000, 1000, 1000, 500, 500]);
    expect(offsetsOf("b")).toEqual(Array.from({ length: 2500 }, (_, i) => 2 * i + 2));
  });

  test("a replay gathers small batches up to a bound, and sends the rest when it finishes", async () => {
    const { sink, messages } = await start();
    const { commits } = batchOf(Array(7000).fill(["a"]));
    const arrived = [];
    for (let i = 0; i < 4; i++) arrived.push(await sink.write({ commits }).then(() => messages.length));
    await sink.finish();
    expect([...arrived, messages.length]).toEqual([0, 0, 21_000, 21_000, 28_000]);
  });

  test("large rows are spread over requests, whole", async () => {
    const { sink, messages } = await start();
    await sink.write(batchOf(Array(3).fill(["a"]), { name: "é".repeat(2_000_000) }));
    const lengths = messages.map(({ data }) => Event.fromBinary(data).row.value.name.length);
    expect(lengths).toEqual([2_000_000, 2_000_000, 2_000_000]);
  });

  test("a name that fits no message is left out, and the rest of its row arrives", async () => {
    const { sink, messages, warn } = await start();
    await sink.write(batchOf([["a"]], { name: "x".repeat(11_000_000), symbol: "X", fee: 7n }));
    const row = Event.fromBinary(messages[0].data).row.value;
    expect([row.name, row.symbol, row.fee]).toEqual([undefined, "X", "7"]);
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.any(String), { key: "a", block: 1, column: "name" });
  });

  test("a row that lacks values names them, and only its own key is stale", async () => {
    const { sink, messages } = await start();
    const [name, symbol] = ["x".repeat(8_000_002), "x".repeat(8_000_001)];
    const rows = [rowOf("a", 2, 0, { name, symbol, fee: 7n }), rowOf("b", 2, 1)];
    await sink.write(streamed([{ block: blockAt(2), rows, createdAt: 5 }]));
    await sink.announce({ ...HEAD, lastOffset: 2 });
    expect(messages.flatMap(({ attributes }) => attributes.omitted ?? [])).toEqual(["name,symbol"]);
    const consumer = await Consumer.open({ maxAgeSeconds: Infinity });
    await consumer.receive(messages.map(createDecoder()));
    expect(["a", "b"].map((key) => consumer.get({ chainId: 143, table: vaults.name, key }))).toMatchObject([
      { status: "stale", reason: "unreadable" },
      { status: "current" },
    ]);
  });
});

describe("failures", () => {
  test("whatever fails, each key gets every message, and none before an earlier one", async () => {
    const { fake, sink, messages, offsetsOf } = await start();
    const keys = ["a", "b", "c"];
    const batch = batchOf(Array(6).fill(keys), { name: "x".repeat(500_000) });
    const faults = fc.array(fc.constantFrom("none", "none", "refused", "reply lost", "slow"), { minLength: 8 });
    const holds = async (script) => {
      messages.length = 0;
      const pending = [...script];
      fake.intercept = async (_, proceed) => {
        const fault = pending.shift();
        if (fault === "slow") await sleep(20);
        if (fault === "refused") throw refusal(status.RESOURCE_EXHAUSTED, "Quota exceeded.");
        const reply = proceed();
        if (fault === "reply lost") throw refusal(status.UNAVAILABLE, "Connection reset.");
        return reply;
      };
      await vi.waitFor(() => sink.write(batch), { timeout: 60_000 });
      for (const [i, key] of keys.entries()) {
        expect([...new Set(offsetsOf(key))]).toEqual([1, 4, 7, 10, 13, 16].map((offset) => offset + i));
        expect(offsetsOf(key).at(-1)).toBe(16 + i);
      }
    };
    await fc.assert(fc.asyncProperty(faults, holds), { seed: 1, numRuns: 6 });
  });

  test("a key that fails sends nothing later, and a repeat sends only what is missing", async () => {
    const { fake, sink, offsetsOf } = await start();
    fake.intercept = ({ request: { messages } }, proceed) => {
      if (messages[0].attributes.offset === "3") throw refusal(status.INTERNAL, "Try again.");
      return proceed();
    };
    const batch = batchOf([["a", "b"], ["a"], ["a"]], { name: "x".repeat(1_000_000) });
    const failure = new TransientError("Could not publish to pubsub://p/rows (INTERNAL: Try again).");
    await expect(sink.write(batch)).rejects.toMatchObject({ name: failure.name, message: failure.message });
    expect(offsetsOf("a")).toEqual([1]);
    fake.intercept = undefined;
    await sink.write(batch);
    expect([offsetsOf("a"), offsetsOf("b")]).toEqual([[1, 3, 4], [2]]);
  });

  test("a stalled request is sent again, and if it lands late it is an exact copy", async () => {
    const { fake, sink, messages } = await start({ timeout: "1" });
    let land;
    fake.intercept = (_, proceed) => {
      fake.intercept = undefined;
      land = proceed;
      return new Promise(() => {});
    };
    await sink.write(batchOf([["a"]]));
    land();
    expect(messages.length).toBeGreaterThan(1);
    expect(messages.at(-1)).toMatchObject({ data: messages[0].data, attributes: messages[0].attributes });
  });

  test("a stall bounds what is in flight, lets a HEAD pass, and ends with the signal", async () => {
    const { fake, sink, messages, stopping } = await start({ timeout: "600" });
    let stalled = 0;
    fake.intercept = ({ request }, proceed) =>
      request.messages[0].attributes.action === "HEAD" ? proceed() : new Promise(() => stalled++);
    const writing = sink.write(batchOf([Array.from({ length: 1000 }, (_, i) => `key${i}`)]));
    await expect.poll(() => stalled, { timeout: 60_000 }).toBe(384);
    await sink.announce(HEAD);
    stopping.abort();
    await expect(writing).rejects.toMatchObject({ name: "AbortError" });
    expect([stalled, messages.length]).toEqual([384, 1]);
  });

  test("publishing goes on when a server that went away is back", async () => {
    const { fake, sink } = await start();
    await fake.stop();
    const batch = batchOf([["a"]]);
    await expect(sink.write(batch)).rejects.toBeInstanceOf(TransientError);
    const revived = await startFakePubSub({ port: fake.port });
    onTestFinished(revived.stop);
    revived.createTopic(TOPIC);
    await vi.waitFor(() => sink.write(batch), { timeout: 60_000 });
    expect(revived.topics.get(TOPIC).messages).toHaveLength(1);
  });
});
