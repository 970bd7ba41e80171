import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadProject } from "../../src/api/project.js";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { readSnapshots, snapshotLines } from "../../src/stream/snapshot.js";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { childOf, grow } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { ToyChain, toyManifest, toyModule, toyTable } from "../support/toy.js";
import { eventually, keptSink, lastBlockOf, MARGIN, serve, startRun } from "./support.js";

const morpho = loadRecording("morpho");
const filesOf = (state) => readdirSync(join(state, "checkpoints")).map((name) => join(state, "checkpoints", name));
const blocksOf = (state) => filesOf(state).map((path) => Number(/-(\d+)\.checkpoint$/.exec(path)[1]));

async function bytesOf(options) {
  const path = join(scratchFolder(), "rows.jsonl");
  await replay({ ...options, sinks: [`jsonl:${path}`] });
  return readFileSync(path, "utf8");
}

/** Gives a function that says the lowest block whose logs were asked for since it last did. */
function watchLogs(node) {
  const blocks = [];
  node.faults.onCall = ({ method, params }, answer) => {
    if (method === "eth_getLogs") blocks.push(Number(params[0].fromBlock));
    return answer();
  };
  return () => Math.min(...blocks.splice(0));
}

test.each([...MARGIN, "spot-c", "spot-d"])(
  "replays of %s from checkpoints equal those from deployment",
  async (name) => {
    const recording = loadRecording(name);
    const [{ node, chain }, ofReplay, ofRun] = [await serve(recording), scratchFolder(), scratchFolder()];
    const [to, lowestRead] = [lastBlockOf(recording), watchLogs(node)];
    const [early, from] = [Math.round(to / 3), Math.round(to / 2)];
    const expected = await bytesOf({ ...chain, from, to });
    await bytesOf({ ...chain, from: early, to: early, state: ofReplay });
    await run({ ...chain, state: ofRun, to: from, sinks: [keptSink(loadProject(chain).tables).plan] });
    lowestRead();
    expect((await bytesOf({ ...chain, from, to, state: ofReplay })) === expected).toBe(true);
    expect(lowestRead()).toBe(early + 1);
    expect((await bytesOf({ ...chain, from, to, fromCheckpoint: filesOf(ofRun)[0] })) === expected).toBe(true);
    expect(lowestRead()).toBe(from + 1);
  },
);

test("a replay passes over checkpoints that are ahead of its range", async () => {
  const [{ chain }, state] = [await serve(morpho), scratchFolder()];
  await bytesOf({ ...chain, from: 300, to: 400, state });
  expect(blocksOf(state)).toEqual([299, 400]);
  expect(await bytesOf({ ...chain, from: 200, to: 350, state })).toBe(await bytesOf({ ...chain, from: 200, to: 350 }));
});

describe("a checkpoint is refused by name", () => {
  const flip = (bytes, at) => Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);

  test("if it is cut short or altered anywhere", async () => {
    const [{ chain }, state] = [await serve(morpho), scratchFolder()];
    await bytesOf({ ...chain, from: 0, to: 100, state });
    const [path] = filesOf(state);
    const bytes = readFileSync(path);
    const places = [0, 10, 24, 40, 200, 500, bytes.length >> 1, bytes.length - 73, bytes.length - 5, bytes.length - 1];
    for (const damaged of places.flatMap((at) => [bytes.subarray(0, at), flip(bytes, at)])) {
      writeFileSync(path, damaged);
      await expect(bytesOf({ ...chain, from: 200, to: 200, fromCheckpoint: path })).rejects.toThrow(
        `The checkpoint ${path} `,
      );
    }
    await expect(bytesOf({ ...chain, from: 200, to: 200, state })).rejects.toThrow(`${path} is truncated or altered`);
  });

  test("if it is of another manifest, release or chain, or too late", async () => {
    const [{ chain, flags }, state] = [await serve(morpho), scratchFolder()];
    await bytesOf({ ...chain, from: 0, to: 100, state });
    const [path] = filesOf(state);
    const refused = (more) => expect(bytesOf({ ...chain, from: 200, to: 200, fromCheckpoint: path, ...more })).rejects;
    const manifest = { ...morpho.manifest, contracts: morpho.manifest.contracts.slice(0, 2) };
    await refused({ manifest }).toThrow(`${path} was written with a manifest that differs in meta_morpho_factory`);
    await refused({ manifest, fromCheckpoint: undefined, state }).toThrow(`${path} was written with a manifest`);
    const modules = [{ ...loadProject(chain).modules[0].module, version: 99 }];
    await refused({ modules }).toThrow(/of the morpho module, not 99.*docs\/recovery.md/);
    const fork = grow(morpho, childOf(null, morpho.blocks[0]), 300, "fork").at(-1);
    const { rpc } = await serve(morpho, { allFinal: true }, fork);
    await refused({ rpc }).toThrow(`${path} is of a block 100 that this node's chain lacks`);
    await refused({ from: 99 }).toThrow(`${path} is of block 100, and block 99 is needed`);
    await refused({ fromCheckpoint: join(state, "nowhere") }).toThrow("Cannot look for checkpoints in");
    const start = ["--state", scratchFolder(), "--from-checkpoint", morpho.manifestPath, "--sink", "-"];
    expect(await runCli(["run", ...flags, ...start])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${morpho.manifestPath} is not a file that blockrows wrote`),
    });
  });
});

test("an interrupted backfill resumes, and no sink loses or repeats a row", async () => {
  const [{ node, chain }, folder] = [await serve(morpho, { allFinal: true, maxRange: 10 }), scratchFolder()];
  const [lines, database, whole] = ["rows.jsonl", "rows.db", "whole.db"].map((name) => join(folder, name));
  const topic = keptSink(loadProject(chain).tables, "topic", { flush: async () => {} });
  const job = { ...chain, from: 30, to: 519, state: folder };
  const interrupt = async (sinks) => {
    const stop = new AbortController();
    const onProgress = ({ block }) => block >= 60 && block < 519 && stop.abort();
    await expect(replay({ ...job, sinks, signal: stop.signal, onProgress })).rejects.toThrow();
  };
  const sinks = [`sqlite:${database}`, topic.plan];
  await interrupt(sinks);
  const [reached, lowestRead] = [blocksOf(folder).at(-1), watchLogs(node)];
  expect(reached).toBeGreaterThanOrEqual(60);
  await replay({ ...job, sinks });
  expect(lowestRead()).toBe(reached + 1);

  await replay({ ...job, state: undefined, sinks: [`sqlite:${whole}`] });
  const expected = await bytesOf({ ...job, state: undefined });
  const rowsOf = (path) => {
    const file = openDatabaseToRead(path);
    const all = ({ name }) => file.prepare(`SELECT * FROM ${name} ORDER BY global_sequence`).all();
    const rows = loadProject(chain).tables.flatMap(all);
    file.close();
    return rows;
  };
  expect(rowsOf(database)).toEqual(rowsOf(whole));
  expect(topic.messages.map((message) => `${JSON.stringify(message)}\n`).join("") === expected).toBe(true);

  // A file of lines starts over, and so does a database that has been removed.
  await interrupt([`jsonl:${lines}`]);
  expect(existsSync(lines)).toBe(false);
  for (const ending of ["", "-wal", "-shm"]) rmSync(database + ending, { force: true });
  await replay({ ...job, sinks: [`jsonl:${lines}`, `sqlite:${database}`] });
  expect(readFileSync(lines, "utf8") === expected).toBe(true);
  expect(rowsOf(database)).toEqual(rowsOf(whole));
});

test("a run from a checkpoint gives each stream what a run from deployment does, whenever it begins", async () => {
  const [{ chain }, kept] = [await serve(morpho), scratchFolder()];
  await bytesOf({ ...chain, from: 0, to: 200, state: kept });
  const outcome = async (options) => {
    const sinks = [undefined, 100, 200, 201, 300].map((from) => {
      const sink = keptSink(loadProject(chain).tables, `from ${from}`);
      return Object.assign(sink, { plan: { ...sink.plan, from } });
    });
    const state = scratchFolder();
    for (const to of [350, 400]) await run({ ...chain, ...options, state, to, sinks: sinks.map(({ plan }) => plan) });
    return {
      streams: sinks.map(({ messages }) => messages.map(({ stream_id, ...message }) => JSON.stringify(message))),
      snapshot: [...snapshotLines(readSnapshots(state).slice(0, 1))].slice(1),
    };
  };
  expect(await outcome({ fromCheckpoint: join(kept, "checkpoints") })).toEqual(await outcome({}));
});

describe("a run", () => {
  const toy = (chain, state) => ({ manifest: toyManifest, modules: [toyModule], source: chain.source, state });

  test("writes checkpoints on a schedule, and keeps eight that spread over history", async () => {
    const [chain, state] = [new ToyChain(), scratchFolder()];
    startRun({ ...toy(chain, state), sinks: [keptSink([toyTable]).plan], checkpointIntervalSeconds: 0.001 });
    const written = () => readdirSync(join(state, "checkpoints")).join();
    for (let block = 1; block <= 14; block++) {
      chain.move({ add: [{ A: block }], finalized: block });
      await eventually(() => expect(written()).toMatch(new RegExp(`0${block}\\.checkpoint$`)));
    }
    await eventually(() => expect(blocksOf(state)).toHaveLength(8));
    const blocks = blocksOf(state);
    expect([blocks[0], ...blocks.slice(-2)]).toEqual([1, 13, 14]);
    expect(Math.max(...blocks.slice(1).map((block, i) => block - blocks[i]))).toBeLessThanOrEqual(4);
  });

  test("fills a gap from its checkpoints, and passes over one that is damaged", async () => {
    const [chain, state] = [
      new ToyChain().move({ add: [{ A: 1 }, { B: 2 }, { A: 3 }, {}], finalized: 4 }),
      scratchFolder(),
    ];
    const first = keptSink([toyTable]).plan;
    for (const to of [1, 2, 4]) await run({ ...toy(chain, state), to, sinks: [first] });
    const [one, two] = filesOf(state);
    writeFileSync(two, readFileSync(two).subarray(0, -1));
    const late = keptSink([toyTable], "late");
    const { done, logged } = startRun({ ...toy(chain, state), to: 4, sinks: [first, { ...late.plan, from: 3 }] });
    await done;
    expect(logged.warn).toMatchObject([{ cause: expect.stringContaining(basename(two)) }]);
    expect(logged.info).toContainEqual(expect.objectContaining({ file: one }));
    expect(late.messages.map(({ row }) => `${row.block_num} ${row.name}=${row.value}`)).toEqual(["3 A=3", "3 B=2"]);
  });
});
