// The built command line, through forks and kill -9, into Google's emulator.
import { join } from "node:path";
import { PubSub } from "@google-cloud/pubsub";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Replica } from "../../src/consumer/index.js";
import { Event } from "../../src/gen/events_pb.js";
import { pubsubOptions } from "../../src/support/pubsub.js";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { scratchFolder, startCli } from "../support/cli.js";
import { forkScript, seeded, TestNode } from "../support/node.js";
import { lacksEmulator, startEmulator } from "../support/pubsub-emulator.js";
import { asTruth, loadRecording, truthAt } from "../support/recording.js";

const recording = loadRecording("morpho");
const { chainId } = recording.manifest;
const tables = [...new Set(recording.truth.map(({ table }) => table))];
const eventually = (read) => expect.poll(read, { timeout: 90_000, interval: 10 });

/** Knows the generated classes and the two rules, and nothing else of blockrows. */
function twoRuleConsumer(subscription) {
  const held = new Map();
  const counts = { APPLY: 0, UNDO: 0, HEAD: 0 };
  subscription.on("message", (message) => {
    const event = Event.fromBinary(message.data);
    counts[event.action]++;
    const stored = held.get(message.orderingKey);
    const lastValid = event.reorgContext?.lastValidGlobalSequence;
    if (event.action === "APPLY" && event.row.value.globalSequence > (stored?.last ?? "")) {
      const fields = Object.entries(event.row.value.toJson({ useProtoFieldName: true }));
      const row = Object.fromEntries(
        fields.map(([name, value]) => [name, typeof value === "object" ? (value.values ?? []) : value]),
      );
      held.set(message.orderingKey, { last: event.row.value.globalSequence, row });
    } else if (event.action === "UNDO" && stored?.last > lastValid) {
      held.set(message.orderingKey, { last: lastValid, row: "stale" });
    }
    message.ack();
  });
  const rows = () => new Map([...held].filter(([, { row }]) => !row.deleted).map(([key, { row }]) => [key, row]));
  return { rows, counts };
}

function rowsOfView(replica) {
  const view = replica.view({ chainId, tables });
  const answers = view.status === "current" ? tables.flatMap((table) => [...view.list(table)]) : [];
  return { hash: view.block?.hash, rows: new Map(answers.map(([key, { row }]) => [key, row])) };
}

function rowsOfMirror(path) {
  const database = openDatabaseToRead(path);
  const rows = tables.flatMap((table) => database.prepare(`SELECT * FROM ${table}_latest`).all());
  database.close();
  return new Map(rows.map((row) => [row.ordering_key, row]));
}

/** The keys that are wrong, missing, stale or too many at a recorded block. `read` undoes how a value was stored. */
function differences(rows, block, read = (value) => value) {
  const truth = truthAt(recording, block);
  return [...new Set([...truth.keys(), ...rows.keys()])].filter((key) => {
    if (!truth.has(key) || !rows.get(key)) return true;
    const { fields } = truth.get(key);
    const row = Object.fromEntries(Object.keys(fields).map((name) => [name, read(rows.get(key)[name], fields[name])]));
    return JSON.stringify(asTruth(row, fields)) !== JSON.stringify(fields);
  });
}

function fromSqlite(value, truth) {
  if (Array.isArray(truth)) return JSON.parse(value);
  return typeof truth === "boolean" && value !== null ? value === 1 : value;
}

describe.skipIf(lacksEmulator())("on Google's emulator", () => {
  let emulator;
  beforeAll(async () => {
    emulator = await startEmulator();
    vi.stubEnv("PUBSUB_EMULATOR_HOST", emulator.host);
  });
  afterAll(() => emulator?.stop());

  async function follow(options) {
    const replica = await Replica.follow({ ...options, maxAgeSeconds: Infinity });
    onTestFinished(() => replica.close());
    return replica;
  }

  test("through forks, kill -9 and a lost disk, every consumer holds the truth", { timeout: 400_000 }, async () => {
    const { env } = emulator;
    const folder = scratchFolder();
    const client = new PubSub(pubsubOptions("p"));
    onTestFinished(() => client.close());
    const [topic] = await client.createTopic("rows");
    for (const name of ["two-rules", "mirror"]) await topic.createSubscription(name, { enableMessageOrdering: true });
    const subscription = client.subscription("two-rules", {
      batching: { maxMilliseconds: 5 },
      streamingOptions: { maxStreams: 1 },
    });
    onTestFinished(() => subscription.close());
    const twoRules = twoRuleConsumer(subscription);
    const replica = await follow({ topic: "pubsub://p/rows" });
    const mirrorPath = join(folder, "mirror.db");
    const startMirror = () => startCli(["consume", "pubsub://p/mirror", "--into", `sqlite:${mirrorPath}`], { env });
    let mirror = startMirror();

    // About ten forks, and then the rest of the chain at once.
    const heads = forkScript(recording, seeded(1)).filter((_, i, all) => i < 32 || i === all.length - 1);
    const node = new TestNode(recording, {}, heads[0]);
    const rpc = await node.listen();
    onTestFinished(() => node.close());
    const source = ["--manifest", recording.manifestPath, "--rpc", rpc, "--poll-interval", 10];
    const startRun = (state) =>
      startCli(["run", ...source, "--state", join(folder, state), "--sink", "pubsub://p/rows", "--listen", 0], { env });
    let run = startRun("first");
    await replica.whenCurrent();

    const wrongViews = [];
    let views = 0;
    const judgeViews = (consumer) =>
      consumer.on("block", () => {
        const { hash, rows } = rowsOfView(consumer);
        views++;
        if (hash)
          wrongViews.push(...differences(rows, node.blockByHash(hash).source).map((key) => `${key} at ${hash}`));
      });
    judgeViews(replica);

    const kills = [0.3, 0.7].map((share) => Math.floor(share * heads.length));
    for (const [i, head] of heads.entries()) {
      node.setHead(head);
      // The run reads no logs for a head that it has seen before, or that is lower than its own.
      const { requests } = node;
      await eventually(() => node.headWasRead || node.requests > requests + 8).toBe(true);
      if (kills.includes(i)) run = await run.kill().then(() => startRun("first"));
      if (i === kills[0]) mirror = await mirror.kill().then(startMirror);
    }

    const end = heads.at(-1);
    await eventually(() => rowsOfView(replica).hash).toBe(end.hash);
    expect(differences(rowsOfView(replica).rows, end.source)).toEqual([]);
    await eventually(() => differences(twoRules.rows(), end.source)).toEqual([]);
    await eventually(() => differences(rowsOfMirror(mirrorPath), end.source, fromSqlite)).toEqual([]);
    expect(twoRules.counts.UNDO).toBeGreaterThan(20);

    // A replica that joins now has only the snapshot to go by.
    const { url } = JSON.parse(/^.*"url".*$/m.exec(run.output.stderr)[0]);
    const late = await follow({ topic: "pubsub://p/rows", snapshot: `${url}/snapshot` });
    await late.whenCurrent();
    expect(differences(rowsOfView(late).rows, end.source)).toEqual([]);

    const [{ streamId }] = replica.streams();
    await run.kill();
    startRun("second");
    await eventually(() => replica.streams()[0].streamId > streamId && rowsOfView(replica).hash).toBe(end.hash);
    expect(differences(rowsOfView(replica).rows, end.source)).toEqual([]);
    expect(wrongViews).toEqual([]);
    expect(views).toBeGreaterThan(2);
  });
});
