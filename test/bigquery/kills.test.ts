// Whole runs on a forking chain, killed again and again around their calls to BigQuery.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { bigqueryScheme } from "../../src/sinks/bigquery/index.js";
import { storedMessages } from "../support/bigquery.js";
import { readJsonLines, scratchFolder, startCli } from "../support/cli.js";
import { projectOf } from "../support/fold.js";
import { forkScript, seeded, TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { never, startFake } from "./fake.js";

const RUNS = Number(process.env.BIGQUERY_KILL_RUNS ?? 4);
const KILLS_A_RUN = 4;
const POINTS = ["before a send", "after a send", "with a send in flight", "before the acknowledgement is saved"];

const recordings = ["morpho", "compound-v3", "aave-v3"]
  .map((name) => loadRecording(name))
  .map((recording) => ({ ...recording, blocks: recording.blocks.slice(0, 160) }));

/** The chain moves on whenever its head has been read, and its last head is final. */
async function forkingNode(recording, random) {
  const { deploymentBlock } = projectOf(recording.manifest);
  const heads = forkScript(recording, random);
  const last = heads.at(-1).number;
  const node = new TestNode(recording, {}, heads.shift());
  node.faults.onRequest = (_, respond) => {
    // Nobody reads the logs of a head that is below every contract.
    if (node.headWasRead || node.head.number < deploymentBlock) {
      if (heads.length > 0) node.setHead(heads.shift());
      else node.finalized = last;
    }
    return respond();
  };
  onTestFinished(() => node.close());
  return { rpc: await node.listen(), last };
}

function startProcess({ fake, recording, rpc, last, state }) {
  const flags = { manifest: recording.manifestPath, rpc, state, sink: fake.uri(), to: last, "poll-interval": 1 };
  const cli = startCli(["run", ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value])]);
  const ended = cli.exited.then(({ code, stderr }) => expect(code ?? 0, stderr).toBe(0));
  return { ended, kill: () => cli.kill(), killOnReply: () => setImmediate(cli.kill) };
}

/** Far cheaper than a process. The state directory is left as a kill would leave it, and the fake hears no more. */
function startInProcess({ address, recording, rpc, last, state, tables, goDeaf }) {
  const stop = new AbortController();
  const kill = () => {
    goDeaf();
    stop.abort();
  };
  let diesOnReply = false;
  const [plan] = bigqueryScheme.plan(address, tables);
  const open = async (context) => {
    const sink = await plan.open(context);
    const write = async (batch) => {
      await sink.write(batch);
      if (diesOnReply) kill();
      stop.signal.throwIfAborted();
    };
    return { write, close: () => sink.close() };
  };
  const source = { manifest: recording.manifestPath, rpc: [rpc], pollIntervalMs: 1 };
  const ended = run({ ...source, state, sinks: [{ ...plan, open }], to: last, signal: stop.signal });
  return { ended, kill, killOnReply: () => (diesOnReply = true) };
}

test.each([...Array(RUNS).keys()])("a run that is killed while the chain forks equals a replay: %i", async (seed) => {
  const random = seeded(seed);
  const recording = recordings[seed % recordings.length];
  const { tables } = projectOf(recording.manifest);
  const [{ fake, address }, { rpc, last }] = [await startFake(), await forkingNode(recording, random)];
  const start = seed % 10 === 1 ? startProcess : startInProcess;
  const inFlight = [];
  let [state, kills] = [scratchFolder(), 0];

  for (let life = 0; life <= KILLS_A_RUN; life++) {
    const point = POINTS[Math.floor(random() * POINTS.length)];
    // Half of the kills come at an append, and the rest at any call that changes something.
    const counted = random() < 0.5 ? /append/ : /append|create|patch|finalize|query/;
    // Every run makes at least two appends, so its first life always ends in a kill.
    let callsLeft = life === KILLS_A_RUN ? Infinity : Math.floor(random() * (life === 0 ? 2 : 6));
    let isDeaf = false;
    if (random() < 0.15) state = scratchFolder();
    const victim = start({ fake, address, recording, rpc, last, state, tables, goDeaf: () => (isDeaf = true) });
    fake.intercept = async ({ kind }, perform) => {
      if (isDeaf) throw new Error("The caller is dead.");
      if (random() < 0.1) await Promise.allSettled(inFlight.splice(0).map(async (land) => land()));
      if (!counted.test(kind) || callsLeft-- !== 0) return perform();
      kills++;
      if (point === "before the acknowledgement is saved") {
        victim.killOnReply();
        return perform();
      }
      if (point === "after a send") await Promise.allSettled([(async () => perform())()]);
      if (point === "with a send in flight") inFlight.push(perform);
      victim.kill();
      return never();
    };
    await victim.ended;
  }
  await Promise.allSettled(inFlight.map(async (land) => land()));

  const file = join(scratchFolder(), "replay.jsonl");
  await replay({ manifest: recording.manifestPath, rpc: [rpc], from: 0, to: last, sinks: [`jsonl:${file}`] });
  const replayed = readJsonLines(file).map(({ table, row }) => ({ table, row }));
  expect([kills > 0, replayed.length > 0]).toEqual([true, true]);
  expect(storedMessages(fake, tables)).toEqual(replayed);
});
