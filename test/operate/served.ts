// A run that serves, and a plain HTTP client for it.
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { scratchFolder, startCli } from "../support/cli.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { toyManifest, toyModule, toyTable } from "../support/toy.js";

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

/** The test chains' blocks are years old. */
export const ANY_AGE = 10 ** 10;

/** Unlike fetch, it can set the Host. */
export async function get(url, options = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(), "response");
  const body = await text(response);
  const json = response.headers["content-type"] === "application/json" && body ? JSON.parse(body) : undefined;
  return { code: response.statusCode, headers: response.headers, body, json };
}

export async function startServing(args) {
  const cli = startCli([...args, "--listen", "0"]);
  const url = await eventually(() => JSON.parse(/^.*"url".*$/m.exec(cli.output.stderr)?.[0] ?? cli.output.stderr).url);
  return { ...cli, url };
}

/** `before` runs ahead of each write, to fail or stall it. */
export function toySink(name, { finalOnly = false } = {}) {
  const sink = { before: async (_signal) => {} };
  const open = async ({ signal }) => ({ write: () => sink.before(signal), close: async () => {} });
  return Object.assign(sink, { plan: { name, tables: [toyTable], finalOnly, defaultFrom: "deployment", open } });
}

export const stall = (signal) => once(signal, "abort").then(() => signal.throwIfAborted());

export async function serveToy(chain, sinks, options = {}) {
  const [controller, state] = [new AbortController(), scratchFolder()];
  let url;
  const done = run({
    ...{ manifest: toyManifest, modules: [toyModule], source: chain.source, sinks: sinks.map(({ plan }) => plan) },
    ...{ state, listen: "0", maxAgeSeconds: ANY_AGE, signal: controller.signal, ...options },
    log: { info: (_, fields) => (url ??= fields?.url), warn() {}, error() {} },
  }).catch(() => {});
  const stop = () => {
    controller.abort();
    return done;
  };
  onTestFinished(stop);
  await vi.waitUntil(() => url, { timeout: 60_000 });
  return { url, state, stop, status: async () => (await get(`${url}/status`)).json };
}

/** The URI of a SQLite file that holds a whole recording. */
export async function replayed(name) {
  const [recording, sink] = [loadRecording(name), `sqlite:${scratchFolder()}/rows.db`];
  const node = new TestNode(recording, { allFinal: true });
  const range = { from: 0, to: node.head.number };
  await replay({ manifest: recording.manifestPath, rpc: await node.listen(), sinks: [sink], ...range });
  await node.close();
  return sink;
}
