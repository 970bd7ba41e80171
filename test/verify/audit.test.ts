import { expect, test } from "vitest";
import { loadProject } from "../../src/api/project.js";
import { defineGetters, defineModule, defineReader } from "../../src/modules/kit/index.js";
import { readSnapshots } from "../../src/stream/snapshot.js";
import { systemClock } from "../../src/support/clock.js";
import { scratchFolder } from "../support/cli.js";
import { addressOf } from "../support/fold.js";
import { forkScript, RpcError, seeded } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { ToyChain, toyManifest, toyModule, toyTable, toyTruth } from "../support/toy.js";
import { eventually, keptSink, serve, startRun } from "./support.js";

const NO_PAUSES = 1e9;
const { cell } = defineGetters([
  { type: "function", name: "cell", inputs: [{ type: "uint8" }], outputs: [{ type: "uint256" }] },
]);
const reader = defineReader(toyTable, function* (entity, { state }) {
  const value = yield* cell(addressOf(1), entity.name.charCodeAt(0));
  // Wrong if the state has moved on while the call was out.
  return { value: state.of(toyTable).get(entity.name) === entity ? value : -1n };
});
const auditedModule = defineModule({ ...toyModule, readers: [reader] });

/** A toy chain with getters. `lies` overrides cells, and `before` runs ahead of each answer. */
function auditedChain(finalized) {
  const chain = new ToyChain().move({ add: [{ A: 1, B: 1 }, { A: 2 }, { C: 3 }], finalized });
  Object.assign(chain, { lies: {}, asked: [], before: async () => {} });
  const answer = async ({ data, block }) => {
    const name = String.fromCharCode(Number.parseInt(data.slice(-2), 16));
    chain.asked.push(name);
    await chain.before(name);
    const truth = toyTruth(chain.blocks.slice(0, block.number).map(({ values }) => values));
    return `0x${BigInt(chain.lies[name] ?? truth[`toy:${name}`] ?? 0)
      .toString(16)
      .padStart(64, "0")}`;
  };
  const getters = {
    header: async (number) => ({ number, hash: `${chain.blocks[number - 1].branch}${number}`, timestamp: number }),
    call: (calls) => Promise.all(calls.map(answer)),
  };
  const [state, sink] = [scratchFolder(), keptSink([toyTable])];
  const start = (options = {}) =>
    startRun({
      ...{ manifest: toyManifest, modules: [auditedModule], state, sinks: [sink.plan] },
      source: (project) => ({ ...chain.source(project), getters }),
      auditCallsPerMinute: NO_PAUSES,
      ...options,
    });
  const afterCalls = (count) => {
    const wanted = chain.asked.length + count;
    return eventually(() => expect(chain.asked.length).toBeGreaterThan(wanted));
  };
  return { chain, sink, start, afterCalls, distrusted: () => readSnapshots(state)[0].head.distrusted };
}

test("a difference distrusts its key alone, alerts once, and rows keep flowing", async () => {
  const { chain, sink, start, afterCalls } = auditedChain(3);
  chain.lies.B = 9;
  const { logged } = start();
  await eventually(() => expect(sink.head?.distrusted).toEqual(["toy:B"]));
  chain.move({ add: [{ A: 5 }] });
  await eventually(() => expect(sink.messages.at(-1).row.value).toBe("5"));
  await afterCalls(20);
  expect(logged.error).toMatchObject([{ key: "toy:B", column: "value", folded: '"1"', chain: '"9"', block: 3 }]);
});

test("a key stays distrusted over a restart, until it is right at a block that has become final", async () => {
  const { chain, start, afterCalls, distrusted } = auditedChain(3);
  chain.lies.B = 9;
  const first = start();
  await eventually(() => expect(distrusted()).toEqual(["toy:B"]));
  await first.stop();
  start();
  chain.move({ add: [{ B: 9 }] });
  await afterCalls(30);
  expect(distrusted()).toEqual(["toy:B"]);
  chain.move({ keep: 3, add: [{}], branch: "b", finalized: 4 });
  await afterCalls(30);
  expect(distrusted()).toEqual(["toy:B"]);
  chain.move({ add: [{ B: 9 }], branch: "b", finalized: 5 });
  await eventually(() => expect(distrusted()).toEqual([]));
});

test("a key leaves the list with its entity", async () => {
  const { chain, start, distrusted } = auditedChain(3);
  chain.lies.B = 9;
  start();
  await eventually(() => expect(distrusted()).toEqual(["toy:B"]));
  chain.move({ add: [{ B: 0 }], finalized: 4 });
  await eventually(() => expect(distrusted()).toEqual([]));
});

test.each([
  ["a new block", (turn) => ({ add: [{ A: turn, B: turn, C: turn }] })],
  ["a reorg", (turn) => ({ keep: 2, add: [{ A: turn, B: turn, C: turn }], branch: `b${turn}.` })],
])("%s during every call is no difference", async (_, moveOf) => {
  const { chain, sink, start, afterCalls } = auditedChain(1);
  chain.before = async () => {
    const turn = 10 + chain.asked.length;
    chain.move(moveOf(turn));
    await eventually(() => expect(sink.messages.at(-1).row.value).toBe(`${turn}`));
  };
  const { logged } = start();
  await afterCalls(12);
  chain.before = async () => {};
  await afterCalls(3);
  expect(logged.error).toEqual([]);
});

test("one wrong answer is no difference", async () => {
  const { chain, start, afterCalls } = auditedChain(3);
  chain.before = async (name) => Object.assign(chain, { lies: chain.asked.length === 1 ? { [name]: 9 } : {} });
  const { logged } = start();
  await afterCalls(10);
  expect(chain.asked[1]).toBe(chain.asked[0]);
  expect(logged.error).toEqual([]);
});

test("a node that cannot answer is no difference, and is mentioned once", async () => {
  const { chain, start, afterCalls, distrusted } = auditedChain(3);
  chain.before = () => Promise.reject(new Error("missing trie node"));
  const { logged, stop } = start();
  await afterCalls(10);
  await stop();
  expect([distrusted(), logged.error, logged.warn.length]).toEqual([[], [], 1]);
});

test("it visits every entity in turn, pausing for each call as its budget says", async () => {
  const { chain, start, afterCalls } = auditedChain(3);
  const pauses = [];
  // Only the pause after a single call is cut short, and the first.
  const after = (ms, callback) => {
    pauses.push(ms);
    return systemClock.after([500, 5000].includes(ms) ? 1 : ms, callback);
  };
  start({ auditCallsPerMinute: undefined, clock: { ...systemClock, after } });
  await afterCalls(6);
  expect(chain.asked.slice(0, 6).sort()).toEqual(["A", "A", "B", "B", "C", "C"]);
  expect(pauses.filter((ms) => ms === 500).length).toBeGreaterThanOrEqual(6);
});

test.each(["compound-v3", "spot-d"])("through the forks of %s, it finds nothing wrong", async (name) => {
  const recording = loadRecording(name);
  const heads = forkScript(recording, seeded(3)).slice(0, 25);
  const { node, chain } = await serve(recording, {}, heads[0]);
  const sinks = [keptSink(loadProject(chain).tables).plan];
  const { logged } = startRun({ ...chain, sinks, auditCallsPerMinute: NO_PAUSES });
  for (const head of heads) {
    node.setHead(head);
    const before = node.calls.eth_call ?? 0;
    await eventually(() => expect(node.calls.eth_call).toBeGreaterThan(before + 20));
  }
  expect(logged.info.some(({ message }) => message === "The chain reorganised.")).toBe(true);
  expect(logged.error).toEqual([]);
});

test("the metrics count looks that agree, and those that a pruned node leaves unanswered", async () => {
  const { node, chain } = await serve(loadRecording("aave-v4"));
  const sinks = [keptSink(loadProject(chain).tables).plan];
  const { logged } = startRun({ ...chain, sinks, listen: "0", auditCallsPerMinute: NO_PAUSES });
  const metrics = async () => (await fetch(`${logged.info.find(({ url }) => url).url}/metrics`)).text();
  const counted = (kind) =>
    eventually(async () => expect(await metrics()).toMatch(new RegExp(`audit_looks_total{.*kind="${kind}"} [1-9]`)));
  await counted("agreed");
  node.faults.onCall = ({ method }, answer) => {
    if (method === "eth_call") throw new RpcError(-32000, "missing trie node");
    return answer();
  };
  await counted("unanswered");
  expect(logged.error).toEqual([]);
  expect(await metrics()).toMatch(/distrusted_keys{.*} 0/);
});
