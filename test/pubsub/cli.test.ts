import { join } from "node:path";
import { PubSub, v1 } from "@google-cloud/pubsub";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Event } from "../../src/gen/events_pb.js";
import { pubsubOptions } from "../../src/support/pubsub.js";
import { runCli, scratchFolder, startCli } from "../support/cli.js";
import { forkScript, seeded, TestNode } from "../support/node.js";
import { lacksEmulator, startEmulator } from "../support/pubsub-emulator.js";
import { ROLES, refusal, startFakePubSub, status } from "../support/pubsub-fake.js";
import { asTruth, loadRecording, truthAt } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

const morpho = loadRecording("morpho");
const MANIFEST = ["--manifest", morpho.manifestPath];
const LAST_BLOCK = morpho.blocks.at(-1).number;
const PATIENTLY = { timeout: 90_000, interval: 20 };

async function serve(faults, head = undefined) {
  const node = new TestNode(morpho, faults, head);
  const rpc = await node.listen();
  onTestFinished(() => node.close());
  return { node, source: [...MANIFEST, "--rpc", rpc] };
}

async function startFake() {
  const fake = await startFakePubSub();
  onTestFinished(fake.stop);
  return fake;
}

const setup = ({ env }, ...flags) => runCli(["setup", ...MANIFEST, ...flags], { env });

/** All that a subscription has, as JSON lines parse. The fake is read directly, since it gives one message a key and pull. */
async function drain({ host, subscriptions }, id) {
  const subscription = `projects/p/subscriptions/${id}`;
  if (subscriptions) return subscriptions.get(subscription).backlog.map(decode);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", host);
  const client = new v1.SubscriberClient(await new PubSub(pubsubOptions("p")).getClientConfig());
  onTestFinished(() => client.close());
  const received = [];
  for (;;) {
    const [{ receivedMessages }] = await client.pull({ subscription, maxMessages: 1000, returnImmediately: true });
    if (receivedMessages.length === 0) return received;
    received.push(...receivedMessages.map(({ message }) => decode(message)));
    await client.acknowledge({ subscription, ackIds: receivedMessages.map(({ ackId }) => ackId) });
  }
}

function decode({ data, attributes }) {
  if (attributes.encoding === "json") return JSON.parse(data);
  const event = Event.fromBinary(data).toJson({ useProtoFieldName: true });
  const unwrap = ([name, value]) => [name, typeof value === "object" ? (value.values ?? []) : value];
  return { ...event, row: Object.fromEntries(Object.entries(event[event.table] ?? {}).map(unwrap)) };
}

/** A consumer that knows nothing of offsets: a greater sequence wins, and an UNDO makes a later row stale. */
function applyTwoRules(messages) {
  const held = new Map();
  for (const { action, row, reorg_context } of messages) {
    const sequence = held.get(row?.ordering_key)?.sequence ?? "";
    const lastValid = reorg_context?.last_valid_global_sequence;
    if (action === "APPLY" && row.global_sequence > sequence) {
      held.set(row.ordering_key, { sequence: row.global_sequence, row });
    }
    if (action === "UNDO" && sequence > lastValid) held.set(row.ordering_key, { sequence: lastValid, stale: true });
  }
  return held;
}

function expectFinalTruth(messages) {
  const [held, truth] = [applyTwoRules(messages), truthAt(morpho)];
  expect([...held].filter(([, { stale }]) => stale)).toEqual([]);
  expect([...held.keys()].filter((key) => !held.get(key).row.deleted).sort()).toEqual([...truth.keys()].sort());
  for (const [key, { fields }] of truth) expect(asTruth(held.get(key).row, fields), key).toEqual(fields);
}

for (const [name, start, missing] of [
  ["the strict fake", startFakePubSub, false],
  ["Google's emulator", startEmulator, lacksEmulator()],
]) {
  describe.skipIf(missing)(`on ${name}`, () => {
    let server;
    beforeAll(async () => {
      server = await start();
    });
    afterAll(() => server.stop());

    test("a missing topic is reported, setup makes it, and a replay publishes the truth", async () => {
      const { source } = await serve({ allFinal: true });
      const sink = ["--sink", "pubsub://p/history?encoding=json"];
      const replay = () => runCli(["replay", ...source, "--from", 0, "--to", LAST_BLOCK, ...sink], server);
      const refused = await replay();
      expect(refused.code).toBe(1);
      expect(refused.stderr).toMatch(
        /^error: Could not publish to pubsub:\/\/p\/history \(NOT_FOUND.*blockrows setup/m,
      );

      for (const verb of ["Created", "Found"]) {
        expect(await setup(server, ...sink, "--subscription", "archive")).toEqual({
          code: 0,
          stdout: `${verb} the topic pubsub://p/history.\n${verb} the ordered subscription pubsub://p/archive.\n`,
          stderr: "",
        });
      }
      expect(await replay()).toMatchObject({ code: 0 });
      const messages = await drain(server, "archive");
      expectFinalTruth(messages);
      expectRowsToEqualTruth(
        messages.toSorted((a, b) => (a.row.global_sequence < b.row.global_sequence ? -1 : 1)),
        morpho,
      );
    });

    test("through forks and a kill -9, every offset arrives and a subscriber ends with the truth", async () => {
      const heads = forkScript(morpho, seeded(3));
      // Eight forks, then the rest of the chain at once.
      const script = [...heads.slice(0, 25), heads.at(-1)];
      const { node, source } = await serve({}, script[0]);
      const sink = ["--sink", "pubsub://p/live"];
      await setup(server, ...sink, "--subscription", "gate");
      const flags = ["--state", join(scratchFolder(), "state"), "--poll-interval", 5, "--to", script.at(-1).number];
      const startRun = () => startCli(["run", ...source, ...sink, ...flags], server);

      let running = startRun();
      for (const [i, head] of script.entries()) {
        node.setHead(head);
        if (i < script.length - 1) await expect.poll(() => node.headWasRead, PATIENTLY).toBe(true);
        if (i === 13) running = await running.kill().then(startRun);
      }
      expect(await running.exited).toMatchObject({ code: 0 });

      const messages = await drain(server, "gate");
      const rows = messages.filter(({ action }) => action !== "HEAD");
      const offsets = [...new Set(rows.map(({ offset }) => Number(offset)))].sort((a, b) => a - b);
      const { head } = messages.findLast(({ action }) => action === "HEAD");
      expect(offsets).toEqual(Array.from({ length: head.last_offset }, (_, i) => i + 1));
      expect(head.block_hash).toBe(script.at(-1).hash);
      expect(rows.some(({ action }) => action === "UNDO")).toBe(true);
      expectFinalTruth(rows);
    });
  });
}

describe("a run", () => {
  const startRun = (source, sink, fake, ...flags) =>
    startCli(["run", ...source, "--state", join(scratchFolder(), "state"), "--sink", sink, ...flags], fake);

  test("with only the publisher role gives each table its topic and stream, through an outage", async () => {
    const [fake, { source }] = [await startFake(), await serve({})];
    const sink = "pubsub://p/rows.{table}";
    await setup(fake, "--sink", sink, "--subscription", "gate.{table}");
    fake.permissions = ROLES.publisher;
    fake.intercept = ({ method }, proceed) => {
      if (method === "Publish") throw refusal(status.UNAVAILABLE, "Down.");
      return proceed();
    };
    const { output, exited } = startRun(source, sink, fake, "--to", LAST_BLOCK);
    await expect.poll(() => output.stderr, PATIENTLY).toContain("A sink failed and is tried again.");
    fake.intercept = undefined;
    expect(await exited).toMatchObject({ code: 0 });

    const topics = [...fake.topics.values()];
    for (const { config, messages } of topics) {
      const tables = new Set(messages.flatMap(({ attributes }) => attributes.table ?? []));
      expect([...tables].map((table) => `projects/p/topics/rows.${table}`)).toEqual([config.name]);
    }
    const messages = topics.flatMap((topic) => topic.messages.map(decode));
    expect(new Set(messages.map(({ stream_id }) => stream_id)).size).toBe(3);
    expectFinalTruth(messages);
  });

  test("stops at SIGTERM while Pub/Sub does not answer", async () => {
    const [fake, { source }] = [await startFake(), await serve({})];
    fake.createTopic("projects/p/topics/rows");
    let stalled = 0;
    fake.intercept = ({ method }, proceed) => (method === "Publish" ? new Promise(() => stalled++) : proceed());
    const { kill } = startRun(source, "pubsub://p/rows?timeout=600", fake);
    await expect.poll(() => stalled, PATIENTLY).toBeGreaterThan(0);
    const { code, stderr } = await kill("SIGTERM");
    expect([code, stderr.includes("Stopped.")]).toEqual([0, true]);
  });

  const GRANT = "grant this account roles/pubsub.publisher on the topic";
  const LOGIN = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a key file";

  test.each([
    ["rows", ["topics.get"], `This account may not publish to pubsub://p/rows: ${GRANT}.`],
    [
      "typo",
      ROLES.publisher,
      `pubsub://p/typo does not exist, or this account may not publish to it: create the topic with \`blockrows setup\` and the same --sink, or ${GRANT}.`,
    ],
  ])("to %s with %j is refused at start", async (topic, permissions, message) => {
    const [fake, { source }] = [await startFake(), await serve({})];
    fake.createTopic("projects/p/topics/rows");
    fake.permissions = permissions;
    const { exited } = startRun(source, `pubsub://p/${topic}`, fake);
    expect(await exited).toMatchObject({ code: 1, stderr: `error: ${message}\n` });
  });

  test("whose credentials are rejected is refused at start", async () => {
    const [fake, { source }] = [await startFake(), await serve({})];
    fake.intercept = () => Promise.reject(refusal(status.UNAUTHENTICATED, "The token has expired."));
    const stderr = `error: Pub/Sub needs valid Google credentials (16 UNAUTHENTICATED: The token has expired): ${LOGIN}.\n`;
    expect(await startRun(source, "pubsub://p/rows", fake).exited).toMatchObject({ code: 1, stderr });
  });
});

describe("setup", () => {
  test("--print gives gcloud commands and calls nothing", async () => {
    const fake = await startFake();
    fake.intercept = vi.fn();
    const { stdout } = await setup(fake, "--sink", "pubsub://p/rows", "--subscription", "gate", "--print");
    expect(stdout.split("\n")).toEqual([
      "gcloud pubsub topics create projects/p/topics/rows",
      "gcloud pubsub subscriptions create projects/p/subscriptions/gate --topic=projects/p/topics/rows --enable-message-ordering --expiration-period=never",
      "",
    ]);
    expect(fake.intercept).not.toHaveBeenCalled();
  });
});
