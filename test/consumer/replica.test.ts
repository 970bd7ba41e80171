// The replica, the command and the example, against the strict fake.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStore, Replica, startReplica, TABLES } from "../../src/consumer/index.js";
import { runCli, scratchFolder, startCli } from "../support/cli.js";
import { ROLES, refusal, startFakePubSub, status } from "../support/pubsub-fake.js";
import { apply, delivery, feeOf, head, MARKETS, snapshotText, undo } from "./messages.js";

const [TOPIC, SUBSCRIPTION] = ["projects/p/topics/rows", "projects/p/subscriptions/gate"];
const [topic, subscription] = ["pubsub://p/rows", "pubsub://p/gate"];
const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 20 });

async function server(config = {}) {
  const fake = await startFakePubSub();
  onTestFinished(fake.stop);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", fake.host);
  fake.createTopic(TOPIC);
  fake.createSubscription(SUBSCRIPTION, TOPIC, config);
  return Object.assign(fake, { send: (...messages) => fake.publish(TOPIC, messages.map(delivery)) });
}

async function follow(options) {
  const replica = await Replica.follow({ maxAgeSeconds: Infinity, ...options });
  onTestFinished(() => replica.close());
  return replica;
}

function snapshotFile(...parts) {
  const path = join(scratchFolder(), "snapshot.jsonl");
  writeFileSync(path, snapshotText(...parts));
  return path;
}

test("one call subscribes, loads a snapshot and resolves when current, and closing deletes the subscription", async () => {
  const fake = await server();
  const snapshot = snapshotFile(head(5), [apply(2, "a", { fee: "2" }), apply(5, "b", { fee: "5" })]);
  const starting = startReplica({ topic, snapshot, maxAgeSeconds: Infinity });
  await eventually(() => fake.subscriptions.size).toBe(2);
  fake.send(apply(4, "b", { fee: "4" }), apply(6, "c", { fee: "6" }), head(6));
  const replica = await starting;
  await eventually(() => [..."abc"].map((key) => feeOf(replica, key))).toEqual(["2", "5", "6"]);
  const { config } = [...fake.subscriptions.values()][1];
  expect(config).toMatchObject({ enableMessageOrdering: true, expirationPolicy: { ttl: { seconds: 86_400 } } });
  await replica.close();
  expect(fake.subscriptions.size).toBe(1);
});

test("on a topic that retains messages, it seeks back to a minute before its snapshot", async () => {
  const fake = await server();
  const seeks = [];
  fake.intercept = async ({ method, request }, proceed) => {
    if (method === "Seek") return seeks.push(request.time.seconds) && {};
    const reply = await proceed();
    return method === "CreateSubscription" ? { ...reply, topicMessageRetentionDuration: { seconds: 600 } } : reply;
  };
  await follow({ topic, snapshot: snapshotFile(head(0, { sent_at: 1_700_000_060_000 }), []) });
  expect(seeks).toEqual([1_700_000_000]);
  await follow({ topic, snapshot: snapshotFile(head(0, { sent_at: 4e12 }), []) });
  expect(seeks[1]).toBeLessThan(Date.now() / 1000);
});

test("a replica that cannot become current says why, and leaves nothing behind", async () => {
  const fake = await server();
  await expect(startReplica({ topic, timeoutMs: 0 })).rejects.toThrow("no HEAD has arrived");
  await expect(startReplica({ topic, snapshot: join(scratchFolder(), "none") })).rejects.toThrow(
    "Cannot use the snapshot",
  );
  await expect(startReplica({ topic: "pubsub://p/none" })).rejects.toThrow("create the topic with `blockrows setup`");
  expect(fake.subscriptions.size).toBe(1);
  const replica = await follow({ subscription });
  fake.send(head(9));
  await eventually(() => replica.streams()).toHaveLength(1);
  await expect(replica.whenCurrent(0)).rejects.toThrow("offset 1 has not arrived, so give it a snapshot");
});

test("it comes through a held-up key, failed pulls and acknowledgements, and late duplicates", async () => {
  const fake = await server();
  fake.permissions = ROLES.subscriber;
  const failures = { Acknowledge: 1, Pull: 0 };
  fake.intercept = ({ method }, proceed) => {
    if (failures[method]-- > 0) throw refusal(status.UNAVAILABLE, "Try again.");
    return proceed();
  };
  const replica = await follow({ subscription });
  const orphan = apply(2, "a", { fee: "2" });
  fake.send(apply(1, "a", { fee: "1" }), orphan);
  await eventually(() => replica.streams()[0]?.offset).toBe(2);
  const release = fake.hold(SUBSCRIPTION, "a");
  fake.send(undo(3, 4, orphan), apply(4, "a", { fee: "1" }, { block: 2 }), head(4));
  await eventually(() => feeOf(replica, "a")).toBe("behind");
  failures.Pull = 12;
  release();
  fake.send(orphan, undo(3, 4, orphan), apply(5, "b", { fee: "5" }));
  await eventually(() => [feeOf(replica, "a"), feeOf(replica, "b")]).toEqual(["1", "5"]);
});

test("a message is acknowledged only once it is stored", async () => {
  const fake = await server();
  fake.send(apply(1, "a", { fee: "1" }));
  const failing = await follow({
    subscription,
    store: { ...memoryStore(), save: () => Promise.reject(new Error("disk full")) },
  });
  await expect(failing.stopped).rejects.toThrow("disk full");
  const replica = await follow({ subscription });
  fake.send(head(1));
  await eventually(() => feeOf(replica, "a")).toBe("1");
});

test("a filtered subscription has to ask for the per-key guarantee", async () => {
  const fake = await server({ filter: `attributes.table = "${MARKETS}" OR attributes.action = "HEAD"` });
  await expect(follow({ subscription })).rejects.toThrow("ask for the per-key guarantee");
  const replica = await follow({ subscription, guarantee: "per-key" });
  fake.send(apply(1, "x", {}, { table: "other" }), apply(2, "a", { fee: "2" }), head(2));
  await eventually(() => feeOf(replica, "a")).toBe("2");
});

test("with a snapshot it has to name its tables too, or rows that it never hears of would stay current", async () => {
  const fake = await server({ filter: `attributes.table = "${MARKETS}" OR attributes.action = "HEAD"` });
  const snapshot = snapshotFile(head(1), [apply(1, "a", { fee: "1" })]);
  const options = { subscription, snapshot, guarantee: "per-key" };
  await expect(follow(options)).rejects.toThrow("name those that it lets through");
  const replica = await follow({ ...options, tables: TABLES.filter(({ name }) => name === MARKETS) });
  fake.send(head(2));
  await eventually(() => feeOf(replica, "a")).toBe("1");
});

test("consume prints JSON lines that a terminal will not obey, and stops cleanly", async () => {
  const fake = await server();
  const row = apply(1, "a", { oracle: "\u001b[2J\u009b\u202e" });
  fake.send(row);
  fake.publish(TOPIC, [
    { data: Buffer.from("noise"), orderingKey: "a" },
    { ...delivery(head(1)), orderingKey: "a" },
  ]);
  const { output, kill } = startCli(["consume", subscription], { env: fake.env });
  await eventually(() => output.stdout).toContain("HEAD");
  const { code, stdout, stderr } = await kill("SIGTERM");
  expect(stdout.trim().split("\n").map(JSON.parse)).toEqual([row, head(1)]);
  expect(stdout).toMatch(/^[ -~\n]+$/);
  expect([code, stderr]).toEqual([0, expect.stringContaining("A message cannot be decoded.")]);
});

test("a closed pipe is no error, and loses no message", async () => {
  const fake = await server();
  const { child, exited } = startCli(["consume", subscription], { env: fake.env });
  child.stdout.destroy();
  fake.send(apply(1, "a", { fee: "1" }), head(1));
  expect((await exited).code).toBe(0);
  const replica = await follow({ subscription });
  await eventually(() => feeOf(replica, "a")).toBe("1");
});

test.each(["sqlite:~/m.db", "sqlite://m.db"])("consume --into and book both read %s as a sink would", async (file) => {
  const fake = await server();
  const folder = scratchFolder();
  const options = { cwd: folder, env: { ...fake.env, HOME: folder } };
  const { output, kill } = startCli(["consume", subscription, "--into", file], options);
  await eventually(() => output.stderr).not.toBe("");
  expect(await kill("SIGTERM")).toMatchObject({ stderr: expect.stringContaining("Consuming.") });
  expect(readdirSync(folder)).toContain("m.db");
  expect((await runCli(["book", file], options)).stderr).toContain(
    `${join(realpathSync(folder), "m.db")} has no spot market`,
  );
});

test("consume --listen answers over HTTP, and fails when its subscription is deleted", async () => {
  const fake = await server();
  fake.send(apply(1, "a", { fee: "1" }), head(1));
  const { output, exited } = startCli(
    ["consume", subscription, "--listen", "0", "--max-age", 9999, "--table", MARKETS],
    { env: fake.env },
  );
  await eventually(() => output.stderr).toContain("http://");
  const { url } = JSON.parse(output.stderr.split("\n")[0]);
  await eventually(async () => (await (await fetch(`${url}/rows/1/${MARKETS}/a`)).json()).row?.fee).toBe("1");
  await fake.answer("DeleteSubscription", { subscription: SUBSCRIPTION });
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringContaining("error: Could not read") });
});

test.each([
  [["gate"], "write it as pubsub://PROJECT/SUBSCRIPTION."],
  [["pubsub://p/none"], "create it with `blockrows setup --subscription`."],
  [[subscription, "--into", "mirror.db"], "write it as sqlite:FILE."],
  [[subscription, "--listen", "127.0.0.1:99999"], "give a port such as 8080, or HOST:PORT."],
  [[subscription, "--snapshot", "s.jsonl"], "add --into or --listen."],
  [[subscription, "--listen", "0", "--table", "trades"], "`blockrows tables` lists them."],
])("consume %j is refused in one sentence", async (args, remedy) => {
  const { env } = await server();
  const { code, stderr } = await runCli(["consume", ...args], { env });
  expect([code, stderr.trim().split("\n")]).toEqual([1, [expect.stringContaining(remedy)]]);
});

test("the example gate allows only what a current row covers", async () => {
  const fake = await server();
  const fresh = () => ({ timestamp: Math.floor(Date.now() / 1000), sent_at: Date.now() });
  const market = apply(1, "morpho_blue:0x01", { total_supply_assets: "100", total_borrow_assets: "70" });
  const args = ["examples/gate.mjs", topic, snapshotFile(head(1, fresh()), [market]), "1"];
  const gate = spawn(process.execPath, args, { env: { ...fake.env, METADATA_SERVER_DETECTION: "none" } });
  const announcing = setInterval(() => fake.send(head(1, fresh())), 200);
  onTestFinished(() => clearInterval(announcing));
  onTestFinished(() => gate.kill());
  const lines = createInterface({ input: gate.stdout });
  const ask = async (line) => {
    gate.stdin.write(`${line}\n`);
    return (await once(lines, "line"))[0];
  };
  expect([await ask("0x01 30"), await ask("0x01 31"), await ask("0x02 1")]).toEqual([
    "allow",
    "deny: only 30 can be borrowed",
    "deny: the market is unknown",
  ]);
  fake.send(undo(2, 3, market));
  await eventually(() => ask("0x01 1")).toBe("deny: the row is stale (undone)");
});
