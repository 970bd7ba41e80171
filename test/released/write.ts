// Has a released build write the files of one folder here. See README.md.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { readStatus } from "../../src/operate/read-status.js";
import { ancestorOf, childOf, grow, straightChain, TestNode } from "../support/node.js";
import { refusal, startFakePubSub, status } from "../support/pubsub-fake.js";
import * as stored from "./stored.js";

const { CHAINS, MIRRORED, RELEASES, REPLAY, RUN, SUBSCRIPTION, TOPIC, WRITTEN_IN } = stored;
const TIMEOUT_MS = 120_000;
const [release, cli] = process.argv.slice(2);
if (!cli) throw new Error("Give a release's version and the path of its dist/cli/main.js.");

function start(args, env = {}) {
  const child = spawn(process.execPath, [resolve(cli), ...args.map(String)], {
    cwd: WRITTEN_IN,
    env: { METADATA_SERVER_DETECTION: "none", ...env },
    stdio: ["ignore", "ignore", "inherit"],
    timeout: TIMEOUT_MS,
  });
  const exited = once(child, "close").then(([code]) => {
    if (code !== 0) throw new Error(`${args[0]} exited with ${code}.`);
  });
  return { exited, stop: () => child.kill() && exited };
}

async function until(holds) {
  for (const deadline = Date.now() + TIMEOUT_MS; !holds(); await setTimeout(50)) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${holds}.`);
  }
}

/** Leaves the run on an orphaned branch, with a whole reorg that Pub/Sub has not taken. */
async function writeRun(recording, stop) {
  const main = (below) => ancestorOf(straightChain(recording), stop - below);
  const orphan = (below) => grow(recording, childOf(main(below), null, "filler"), 4, "orphan").at(-1);
  const node = new TestNode(recording, {}, main(20));
  const pubsub = await startFakePubSub();
  pubsub.createTopic(TOPIC);
  pubsub.createSubscription(SUBSCRIPTION, TOPIC);
  const source = ["--manifest", recording.manifestPath, "--rpc", await node.listen()];
  const run = start(["run", ...source, ...RUN], pubsub.env);
  const mirror = start(["consume", MIRRORED, "--into", "sqlite:mirror.db"], pubsub.env);
  const standing = () => readStatus(join(WRITTEN_IN, "state"));
  const isDelivered = ({ block, backlog }) => block === node.head.number && backlog === 0;
  async function serve(...heads) {
    for (const head of heads) {
      node.setHead(head);
      await until(() => node.headWasRead && standing().block?.hash === head.hash);
    }
  }

  await serve(main(20), orphan(20), main(12), orphan(12));
  await until(() => standing().sinks.every(isDelivered));
  pubsub.intercept = async ({ method }, proceed) => {
    if (method === "Publish") throw refusal(status.UNAVAILABLE, "The service is down.");
    return proceed();
  };
  await until(() => pubsub.subscriptions.get(SUBSCRIPTION).backlog.length === 0);
  await serve(main(5), orphan(5));
  await until(() => standing().finalized === node.finalized);
  await until(() => isDelivered(standing().sinks.find(({ name }) => name.startsWith("sqlite:"))));
  await Promise.all([run.stop(), mirror.stop()]);
  await Promise.all([node.close(), pubsub.stop()]);
}

async function writeReplay(recording, stop) {
  const node = new TestNode(recording, { allFinal: true });
  await start(["replay", "--manifest", recording.manifestPath, "--rpc", await node.listen(), ...REPLAY, "--to", stop])
    .exited;
  await node.close();
}

if (existsSync(join(RELEASES, release))) throw new Error(`${release} is there already, and must never change.`);
for (const [name, { stop }] of Object.entries(CHAINS)) {
  mkdirSync(WRITTEN_IN);
  await writeRun(stored.recordingOf(name), stop);
  await writeReplay(stored.recordingOf(name), stop);
  // SQLite makes these again, and a clean stop has left nothing in them.
  for (const file of readdirSync(WRITTEN_IN, { recursive: true })) {
    if (/-(shm|wal)$|\block$/.test(file)) rmSync(join(WRITTEN_IN, file));
  }
  stored.pack(WRITTEN_IN, join(RELEASES, release, name));
  rmSync(WRITTEN_IN, { recursive: true });
}
