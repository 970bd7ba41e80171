// What a release stored opens whole with today's code, which goes on from it to the right rows.
import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Replica, sqliteStore } from "../../src/consumer/index.js";
import { readStatus } from "../../src/operate/read-status.js";
import { openDatabase, openDatabaseToRead } from "../../src/support/sqlite.js";
import { readJsonLines, runCli, scratchFolder, startCli } from "../support/cli.js";
import { FINALITY_DEPTH, TestNode } from "../support/node.js";
import { startFakePubSub } from "../support/pubsub-fake.js";
import { asTruth, truthAt } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";
import * as stored from "./stored.js";

const { CHAINS, MIRRORED, RELEASES, REPLAY, RUN, SUBSCRIPTION, TOPIC, WRITTEN_IN } = stored;
const eventually = (read) => expect.poll(read, { timeout: 90_000, interval: 20 });

const CASES = readdirSync(RELEASES)
  .filter((name) => /^\d/.test(name))
  .flatMap((release) => readdirSync(join(RELEASES, release)).map((chain) => ({ release, chain })));

/** The files in a scratch folder. The one edit points the run's SQLite stream at the file's new place. */
function restore({ release, chain }) {
  const folder = realpathSync(scratchFolder());
  stored.unpack(join(RELEASES, release, chain), folder);
  const state = openDatabase(join(folder, "state/state.db"));
  state.prepare("UPDATE streams SET record = replace(record, ?, ?)").run(WRITTEN_IN, folder);
  state.close();
  return folder;
}

/** `firstRead` gives the lowest block whose logs were asked for. */
async function serve(recording, faults = {}) {
  let lowest = Infinity;
  const onCall = ({ method, params }, answer) => {
    if (method === "eth_getLogs" && params[0].fromBlock) lowest = Math.min(lowest, Number(params[0].fromBlock));
    return answer();
  };
  const node = new TestNode(recording, { ...faults, onCall });
  const source = ["--manifest", recording.manifestPath, "--rpc", await node.listen()];
  onTestFinished(() => node.close());
  return { node, source, firstRead: () => lowest };
}

async function succeed(args, cwd) {
  const { code, stdout, stderr } = await runCli(args, { cwd });
  expect(code, stderr).toBe(0);
  return stdout;
}

/** Every row of the entity tables and their `_latest` views, by name. */
function contentsOf(path) {
  const database = openDatabaseToRead(path);
  const views = database.prepare("SELECT name FROM sqlite_schema WHERE name GLOB '*_latest'").all();
  const names = views.flatMap(({ name }) => [name, name.replace(/_latest$/, "")]);
  const rowsOf = (name) => database.prepare(`SELECT * FROM ${name} ORDER BY global_sequence`).all();
  const contents = Object.fromEntries(names.map((name) => [name, rowsOf(name)]));
  database.close();
  return contents;
}

const freshReplays = new Map();

/** A replay from deployment by today's code, checked against the recording's truth. */
async function freshReplay(chain) {
  if (!freshReplays.has(chain)) {
    const [recording, folder] = [stored.recordingOf(chain), scratchFolder()];
    const { source } = await serve(recording, { allFinal: true });
    const range = ["--from", 0, "--to", CHAINS[chain].end];
    await succeed(["replay", ...source, ...range, "--sink", "sqlite:rows.db", "jsonl:rows.jsonl"], folder);
    const [messages, contents] = [readJsonLines(join(folder, "rows.jsonl")), contentsOf(join(folder, "rows.db"))];
    expectRowsToEqualTruth(messages, recording);
    const history = Object.entries(contents).flatMap(([name, rows]) => (name.endsWith("_latest") ? [] : rows));
    expect(history).toHaveLength(messages.length);
    freshReplays.set(chain, { messages, contents });
  }
  return freshReplays.get(chain);
}

/** A replica of a topic that holds nothing of what the mirror has already. */
async function followWithMirror(path) {
  const pubsub = await startFakePubSub();
  onTestFinished(pubsub.stop);
  pubsub.createTopic(TOPIC);
  pubsub.createSubscription(SUBSCRIPTION, TOPIC);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", pubsub.host);
  const store = await sqliteStore(path);
  const replica = await Replica.follow({ subscription: MIRRORED, store, maxAgeSeconds: Infinity });
  onTestFinished(() => replica.close());
  return { pubsub, replica };
}

function expectReplicaToHoldTruth(replica, recording) {
  const truth = [...truthAt(recording).values()];
  const tables = [...new Set(truth.map(({ table }) => table))];
  const view = replica.view({ chainId: recording.manifest.chainId, tables });
  const rows = new Map(tables.flatMap((table) => [...view.list(table)]).map(([key, { row }]) => [key, row]));
  expect([...rows.keys()].sort()).toEqual(truth.map(({ key }) => key).sort());
  for (const { key, fields } of truth) expect(asTruth(rows.get(key), fields), key).toEqual(fields);
}

test("every chain has files of the first release", () => {
  expect(CASES).toEqual(expect.arrayContaining(Object.keys(CHAINS).map((chain) => ({ release: "0.1.0", chain }))));
});

describe.each(CASES)("what $release stored of $chain", (written) => {
  const [recording, { stop, end }] = [stored.recordingOf(written.chain), CHAINS[written.chain]];

  test("a run leaves its orphaned branch, sends its outbox to the mirror, and completes its SQLite file", async () => {
    const folder = restore(written);
    const standing = () => readStatus(join(folder, "state"));
    const streamIds = ({ sinks }) => sinks.map(({ streamId }) => streamId);
    const before = standing();
    expect(before).toMatchObject({ block: { number: stop }, finalized: stop - FINALITY_DEPTH });
    expect(before.block.hash).not.toBe(recording.blocks[stop].hash);
    expect(before.sinks.find(({ name }) => name.startsWith("pubsub:")).backlog).toBeGreaterThan(0);

    const { pubsub, replica } = await followWithMirror(join(folder, "mirror.db"));
    const { node, source, firstRead } = await serve(recording);
    const run = startCli(["run", ...source, ...RUN], { cwd: folder, env: pubsub.env });
    const mirrored = () => replica.isCurrent() && replica.streams()[0].block.hash === node.head.hash;
    const delivered = () => standing().sinks.every(({ block, backlog }) => block === end && backlog === 0);
    await eventually(() => run.child.exitCode !== null || (mirrored() && delivered())).toBe(true);
    const { code, stderr } = await run.kill("SIGTERM");
    expect(code, stderr).toBe(0);

    expect(streamIds(standing())).toEqual(streamIds(before));
    expect(firstRead()).toBeGreaterThanOrEqual(before.finalized);
    expectReplicaToHoldTruth(replica, recording);
    expect(contentsOf(join(folder, "run.db"))).toEqual((await freshReplay(written.chain)).contents);
  });

  test("a replay resumes from its checkpoint, and completes its SQLite file", async () => {
    const folder = restore(written);
    const { source, firstRead } = await serve(recording, { allFinal: true });
    await succeed(["replay", ...source, ...REPLAY, "--to", end], folder);
    expect(firstRead()).toBeGreaterThanOrEqual(stop);
    expect(contentsOf(join(folder, "replay.db"))).toEqual((await freshReplay(written.chain)).contents);
  });

  test("a run's checkpoint gives the messages of a replay from deployment", async () => {
    const { source, firstRead } = await serve(recording, { allFinal: true });
    const [folder, from] = [restore(written), stop - FINALITY_DEPTH + 1];
    const range = ["--from-checkpoint", "state/checkpoints", "--from", from, "--to", end];
    await succeed(["replay", ...source, ...range, "--sink", "jsonl:rest.jsonl"], folder);
    expect(firstRead()).toBeGreaterThanOrEqual(from - 1);
    const { messages } = await freshReplay(written.chain);
    expect(readJsonLines(join(folder, "rest.jsonl"))).toEqual(messages.filter(({ row }) => row.block_num >= from));
  });
});
