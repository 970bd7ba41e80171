import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readSnapshots } from "../../src/consumer/snapshot.js";
import { readStatus } from "../../src/operate/read-status.js";
import { Failure } from "../../src/sources/rpc/failure.js";
import { Health, Patience } from "../../src/sources/rpc/patience.js";
import { systemClock } from "../../src/support/clock.js";
import { BlockrowsError, TransientError } from "../../src/support/errors.js";
import { parseListen } from "../../src/support/listen.js";
import { silentLog } from "../../src/support/log.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { RpcError, TestNode } from "../support/node.js";
import { lacks } from "../support/programs.js";
import { loadRecording, truthAt } from "../support/recording.js";
import { ToyChain } from "../support/toy.js";
import { ANY_AGE, eventually, get, serveToy, stall, startServing, toySink } from "./served.js";

const PROMTOOL = "node_modules/.cache/deploy/promtool";
const noPromtool = lacks(
  "promtool",
  spawnSync(PROMTOOL, ["--version"]).status === 0,
  "run .ci/install/deploy-checkers.sh",
);

const threeBlocks = (finalized = 1) => new ToyChain().move({ add: [{ A: 1, B: 1 }, { A: 2 }, { C: 3 }], finalized });
const untilReady = (url) => eventually(async () => expect((await get(`${url}/readyz`)).code).toBe(200));
const metricLines = async (url) =>
  (await get(`${url}/metrics`)).body
    .replace(/chain_id="\d+",?/g, "")
    .replaceAll("{}", "")
    .split("\n");

test("a run lives through an outage at its start, becomes ready, and shows no key anywhere", async () => {
  const [recording, folder] = [loadRecording("morpho"), scratchFolder()];
  const node = new TestNode(recording);
  const rpc = await node.listen();
  await node.close();
  const state = join(folder, "state");
  const flags = ["--manifest", recording.manifestPath, "--rpc", `${rpc}/v2/SECRETKEY`, "--max-age", ANY_AGE];
  const { url, kill } = await startServing(["run", ...flags, "--state", state, "--sink", `sqlite:${folder}/rows.db`]);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect((await get(`${url}/healthz`)).code).toBe(200);
  expect(await get(`${url}/readyz`)).toMatchObject({
    code: 503,
    json: { problems: ["Waiting for the source."] },
  });
  expect(await get(`${url}/snapshot`)).toMatchObject({ code: 503, json: { error: expect.stringMatching(/no state/) } });

  await node.listen(Number(new URL(rpc).port));
  onTestFinished(() => node.close());
  await eventually(async () => expect((await get(`${url}/status`)).json.sinks[0]?.block).toBe(node.head.number));
  await untilReady(url);
  expect(await metricLines(url)).toEqual(
    expect.arrayContaining([
      `blockrows_block ${node.head.number}`,
      "blockrows_head_lag_blocks 0",
      "blockrows_finality_lag_blocks 24",
    ]),
  );
  await eventually(async () =>
    expect(await metricLines(url)).toContain(`blockrows_rpc_calls_total{method="eth_call"} ${node.calls.eth_call}`),
  );
  const [snapshot] = await readSnapshots(`${url}/snapshot`);
  const truth = truthAt(recording);
  expect(snapshot.rows).toHaveLength(truth.size);
  const { tables } = (await get(`${url}/api/tables`)).json;
  expect(tables.reduce((sum, { entities }) => sum + entities, 0)).toBe(truth.size);

  node.faults.onCall = () => {
    throw new RpcError(-32000, "the key SECRETKEY has expired");
  };
  await eventually(() => expect(readStatus(state).warnings.join()).toContain("the key *** has expired"));
  const shown = await Promise.all(["", "readyz", "status", "metrics"].map((path) => get(`${url}/${path}`)));
  const status = await runCli(["status", "--state", state]);
  expect(status).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Ready, on chain \d+\.\n/) });
  const { code, stderr } = await kill("SIGTERM");
  expect(code).toBe(0);
  expect(JSON.stringify([shown, status, stderr])).not.toContain("SECRETKEY");
  const stopped = await runCli(["status", "--state", state, "--json"]);
  expect(stopped.code).toBe(2);
  expect(JSON.parse(stopped.stdout)).toMatchObject({ running: false, block: { number: node.head.number } });
});

test("only a served run outlasts an endpoint that has never answered", async () => {
  const endureAnHour = async (awaitsFirstContact) => {
    let now = 0;
    const clock = { ...systemClock, steadyNow: () => now };
    const patience = new Patience(
      new Health({ clock, giveUpAfterMs: Infinity, log: silentLog, awaitsFirstContact }, () => false),
    );
    for (now of [0, 3_600_000])
      await patience.endure(new Failure("unreachable", "is down"), 1, new AbortController().signal);
    return "still waiting";
  };
  await expect(endureAnHour(true)).resolves.toBe("still waiting");
  await expect(endureAnHour(false)).rejects.toThrow("after 3600 s of trying");
});

describe("readiness", () => {
  test("needs a recent block", async () => {
    const { url } = await serveToy(threeBlocks(), [toySink("one")], { maxAgeSeconds: 60 });
    await eventually(async () =>
      expect((await get(`${url}/readyz`)).json.problems).toEqual([expect.stringMatching(/^Block 3 is .* old/)]),
    );
  });

  test("follows a sink that fails, recovers and stops", async () => {
    const [chain, sink] = [threeBlocks(), toySink("flaky")];
    const { url, status } = await serveToy(chain, [sink, toySink("steady")]);
    const hasProblems = (...problems) => eventually(async () => expect((await status()).problems).toEqual(problems));
    await untilReady(url);
    sink.before = () => Promise.reject(new TransientError("It is busy."));
    chain.move({ add: [{ A: 4, B: 4 }] });
    await hasProblems("flaky fails and is tried again: It is busy.");
    expect(await metricLines(url)).toContain('blockrows_sink_backlog_messages{sink="flaky"} 2');
    sink.before = async () => {};
    await hasProblems();
    sink.before = () => Promise.reject(new BlockrowsError("It is gone."));
    chain.move({ add: [{ A: 5 }] });
    await hasProblems("flaky has stopped: It is gone.");
    expect(await metricLines(url)).toContain('blockrows_sink_state{sink="flaky",state="stopped"} 1');
    expect((await get(`${url}/healthz`)).code).toBe(200);
  });

  test("names a sink that is set aside, and the snapshot of another stays reachable", async () => {
    const [chain, stuck] = [threeBlocks(3), toySink("stuck", { finalOnly: true })];
    stuck.before = stall;
    const { url, status } = await serveToy(chain, [stuck, toySink("steady")], { maxBacklog: 4 });
    await eventually(async () => expect((await status()).sinks[0]?.backlog).toBe(4));
    expect((await get(`${url}/snapshot?stream=stuck`)).body).toContain('"rows":3');
    chain.move({ add: [{ A: 4 }], finalized: 4 });
    await eventually(async () => expect((await status()).sinks[0].state).toBe("set-aside"));
    expect((await get(`${url}/snapshot?stream=steady`)).body).toContain('"block_num":4');
  });
});

test("distrusted keys are a warning and a metric", async () => {
  const { url, state } = await serveToy(threeBlocks(), [toySink("one")]);
  await untilReady(url);
  const database = openDatabase(join(state, "state.db"));
  database.exec(`REPLACE INTO meta VALUES ('distrusted', '["toy:A"]')`);
  database.close();
  expect(await metricLines(url)).toContain("blockrows_distrusted_keys 1");
  expect(readStatus(state).warnings).toContain("Keys whose rows differ from the chain's getters: 1.");
});

test("every reorg is counted, the last twenty are kept, and the rows are those of the new branch", async () => {
  const chain = threeBlocks();
  const { url, state, status, stop } = await serveToy(chain, [toySink("one")]);
  await untilReady(url);
  chain.move({ keep: 1, branch: "b", add: [{ B: 2 }, {}] });
  await eventually(async () => expect((await status()).recentReorgs).toHaveLength(1));
  expect((await status()).recentReorgs[0]).toMatchObject({
    ...{ block: 2, depth: 2, undone: 2, restored: 2 },
    samples: [
      { action: "UNDO", key: "toy:C", block: 3 },
      { action: "UNDO", key: "toy:A", block: 2 },
      { action: "restore", key: "toy:A", block: 2 },
      { action: "restore", key: "toy:C", block: 2 },
    ],
  });
  const [table] = (await get(`${url}/api/tables`)).json.tables;
  const { entities } = (await get(`${url}/api/rows?table=${table.name}`)).json;
  expect(entities.map(({ key, cells }) => `${key}=${cells[1][1]}`)).toEqual(["toy:A=1", "toy:B=2"]);
  for (let i = 1; i <= 24; i++) {
    chain.move({ keep: 2, branch: `c${i}-`, add: [{ D: i }] });
    await eventually(async () => expect((await status()).reorgDepths[1]).toBe(i));
  }
  expect(await metricLines(url)).toEqual(
    expect.arrayContaining(["blockrows_reorg_depth_blocks_count 25", "blockrows_reorg_depth_blocks_sum 26"]),
  );
  await stop();
  expect(readStatus(state).recentReorgs).toHaveLength(20);
});

test("a run that was killed counts as running only until its pulse is missed", async () => {
  const { url, state } = await serveToy(threeBlocks(), [toySink("one")]);
  await untilReady(url);
  expect(readStatus(state).running).toBe(true);
  expect(readStatus(state, Date.now() + 20_000)).toMatchObject({ running: false, ready: false });
});

test("the server is read-only, and refuses a foreign Host", async () => {
  const { url } = await serveToy(threeBlocks(), [toySink("one")]);
  await untilReady(url);
  for (const host of ["evil.example", "127.0.0.1.evil.example:80", "localhost.evil.example"])
    expect((await get(`${url}/status`, { headers: { host } })).code).toBe(403);
  for (const host of ["localhost:9", "[::1]:9"]) expect((await get(url, { headers: { host } })).code).toBe(200);
  expect((await get(`${url}/status`, { method: "POST" })).code).toBe(405);
  expect((await get(`${url}/constructor`)).code).toBe(404);
  expect((await get(`${url}/api/rows?table=meta`)).code).toBe(400);
  expect((await get(`${url}/snapshot?stream=--help`)).json.error).toMatch(/^No open stream has that name/);
});

test("clients that never read their snapshots hold back neither the run nor the probes", async () => {
  const entities = Object.fromEntries(Array.from({ length: 4000 }, (_, i) => [`${i}`.padEnd(2000, "k"), 1]));
  const chain = new ToyChain().move({ add: [entities], finalized: 1 });
  const { url, status } = await serveToy(chain, [toySink("one")]);
  await untilReady(url);
  const clients = Array.from({ length: 4 }, () => request(`${url}/snapshot`, { agent: false }).end());
  await Promise.all(clients.map((client) => once(client, "response")));
  expect(await get(`${url}/snapshot`)).toMatchObject({ code: 503, headers: { "retry-after": "5" } });
  chain.move({ add: [{ A: 1 }] });
  await eventually(async () => expect((await status()).sinks[0].block).toBe(2));
  for (const client of clients) client.destroy();
  await eventually(async () => expect((await get(`${url}/snapshot`)).body.split("\n")).toHaveLength(4003));
});

test.skipIf(noPromtool)("promtool accepts the metrics", async () => {
  const { url } = await serveToy(threeBlocks(), [toySink('a "name"\nof two lines')]);
  await untilReady(url);
  const { body } = await get(`${url}/metrics`);
  expect(spawnSync(PROMTOOL, ["check", "metrics"], { input: body, encoding: "utf8" })).toMatchObject({
    status: 0,
    stderr: "",
  });
});

test("an address means loopback unless it names a host", () => {
  expect(["8080", ":8080", "0.0.0.0:80", "[::]:80"].map(parseListen)).toEqual([
    { host: "127.0.0.1", port: 8080 },
    { host: "127.0.0.1", port: 8080 },
    { host: "0.0.0.0", port: 80 },
    { host: "[::]", port: 80 },
  ]);
  for (const text of ["", "localhost", "70000", "https://node.example/KEY"])
    expect(() => parseListen(text)).toThrow("--listen is not an address: give a port such as 8080, or HOST:PORT.");
});
