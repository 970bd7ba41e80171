// What the tests on the model and on the real engine share.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { buildPackage } from "../../../src/spkg/build/package.js";
import { readState } from "../../../src/stream/directory/open.js";
import { readJsonLines, runCli, scratchFolder, startCli } from "../cli.js";
import { projectOf } from "../fold.js";
import { childOf, FINALITY_DEPTH, forkScript, seeded, TestNode } from "../node.js";
import { loadRecording } from "../recording.js";
import { SubstreamsServer } from "./server.js";

/** One with eras that pass, and one with none. In both, some blocks pass several marks. */
export const LAYOUTS = {
  eras: { era: 2048, eras: 5, periods: [128, 8] },
  periods: { era: 2 ** 20, eras: 0, periods: [1024, 256, 32] },
};

/** Without the wallets, which a package refuses. */
export function recordingOf(name, blockCount = Infinity) {
  const recording = loadRecording(name);
  const contracts = recording.manifest.contracts.filter(({ protocol }) => protocol !== "kuru_trading_wallet");
  return {
    ...recording,
    manifest: { ...recording.manifest, contracts },
    blocks: recording.blocks.slice(0, blockCount),
  };
}

export function packageOf({ manifest }, layout = LAYOUTS.eras) {
  return buildPackage(projectOf(manifest), { name: "test", version: "v0.0.1", layout });
}

export function saved(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export async function listening(server) {
  const url = await server.listen();
  onTestFinished(() => server.close());
  return url;
}

/** Gives the file that a replay of blocks 1 to `to` writes. */
export async function replayTo(scheme, to, source) {
  const path = join(scratchFolder(), "rows");
  const { code, stderr } = await runCli(["replay", ...source, "--from", 1, "--to", to, "--sink", `${scheme}:${path}`]);
  expect(code, stderr).toBe(0);
  return path;
}

export async function rpcSource(recording, head = undefined) {
  const url = await listening(new TestNode(recording, { allFinal: true }, head));
  return ["--rpc", url, "--manifest", saved("manifest.json", JSON.stringify(recording.manifest))];
}

/** The rows that no UNDO took back, without restores, as text. */
function standingRows(messages) {
  const standing = [];
  for (const { action, table, row, restored } of messages) {
    const text = JSON.stringify([table, row]);
    if (action === "APPLY") standing.push({ text, restored });
    else expect(standing.pop()?.text).toBe(text);
  }
  return standing.filter(({ restored }) => !restored).map(({ text }) => text);
}

async function cuttableProxy(url) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from
        .on("error", () => {})
        .on("close", () => sockets.delete(from) && to.destroy())
        .pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut: () => sockets.forEach((socket) => void socket.destroy()),
  };
}

function tipOf(state) {
  const newest = "SELECT record FROM journal ORDER BY block DESC LIMIT 1";
  const row = existsSync(state) && readState(state, (database) => database.prepare(newest).get(), { mayBeEmpty: true });
  return row ? JSON.parse(row.record).header.hash : undefined;
}

/**
 * Runs the command line on an endpoint while its chain forks, its connections are cut and the process is killed.
 * `serve(node, spkg)` gives the endpoint's URL. With `longestChain`, it follows only a branch that is longer.
 */
export async function expectRunToSurvive({ recording, output, serve, seed = 1, longestChain = false }) {
  const random = seeded(seed);
  const heads = forkScript(recording, random);
  const [node, last] = [new TestNode(recording, {}, heads[0]), heads.at(-1)];
  const spkg = saved("test.spkg", packageOf(recording).toBinary());
  const proxy = await cuttableProxy(await serve(node, spkg));
  const [state, rows, changes] = ["state", "rows.jsonl", "rows.bin"].map((name) => join(scratchFolder(), name));
  const source = ["--substreams", proxy.url, "--package", spkg, "--output-module", output];
  const sinks = ["--sink", `jsonl:${rows}`, `dbchanges:${changes}`];
  const start = () => startCli(["run", ...source, "--state", state, ...sinks, "--to", last.number]);

  let [cli, highest] = [start(), 0];
  for (const [step, head] of heads.slice(0, -1).entries()) {
    node.setHead(head);
    if (step % 4 === 2) proxy.cut();
    if (step % 9 === 4) {
      await new Promise((resolve) => setTimeout(resolve, 30 * random()));
      await cli.kill("SIGKILL");
      cli = start();
    }
    // A head below the reader's tip is no news until a block replaces one.
    if (head.number <= highest && (longestChain || step % 2 === 0)) continue;
    highest = Math.max(highest, head.number);
    await vi.waitFor(() => expect(tipOf(state), cli.output.stderr).toBe(head.hash), { timeout: 100_000, interval: 10 });
  }
  // The sink of final blocks needs the last block to be final, and the engine says so one block late.
  node.setHead(padded(last, FINALITY_DEPTH + 1));
  const { code, stderr } = await cli.exited;
  expect(code, stderr).toBe(0);

  const rpc = await rpcSource(recording, last);
  const messages = readJsonLines(rows);
  expect(messages.filter(({ action }) => action === "UNDO").length).toBeGreaterThan(0);
  expect(standingRows(messages)).toEqual(standingRows(readJsonLines(await replayTo("jsonl", last.number, rpc))));
  expect(readFileSync(changes).equals(readFileSync(await replayTo("dbchanges", last.number, rpc)))).toBe(true);
}

export async function serveModel(node) {
  return listening(new SubstreamsServer(node));
}

/** The head of a chain that goes on with empty blocks. */
export function padded(head, count) {
  return count === 0 ? head : padded(childOf(head, null, "padding"), count - 1);
}
