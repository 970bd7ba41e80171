// A Substreams endpoint on loopback that runs the modules it is sent, on the chain of a `TestNode`.
import { once } from "node:events";
import { createServer } from "node:http2";
import { Code, ConnectError } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { Stream } from "@substreams/core/proto";
import { pad, toHex } from "viem";
import { ancestorOf } from "../node.js";
import { Engine, ModulePanic } from "./engine.js";

const GET_CHAIN_ID = "0x3408e470";

/** A getter's answer at a served block. */
export function answerAt({ recording }, block) {
  return (to, data) =>
    data === GET_CHAIN_ID
      ? pad(toHex(recording.manifest.chainId))
      : (recording.answer?.(to, data, block.source) ?? null);
}

/** Results by modules and block hash. They are the same on every server, as the engine's cache would be. */
const caches = new Map();

function runnerOf({ modules, outputModule }) {
  const key = `${outputModule} ${Buffer.from(modules.toBinary()).toString("latin1")}`;
  if (!caches.has(key)) caches.set(key, { engine: new Engine(modules, outputModule), results: new Map() });
  const { engine, results } = caches.get(key);
  const hasStores = modules.modules.some(({ kind }) => kind.case === "kindStore");
  return (node, block) => {
    if (!hasStores) return engine.run(block, undefined, answerAt(node, block)).output;
    const missing = [];
    for (let one = block; one && !results.has(one.hash); one = one.parent) missing.unshift(one);
    for (const one of missing)
      results.set(one.hash, engine.run(one, results.get(one.parent?.hash)?.stores, answerAt(node, one)));
    return results.get(block.hash).output;
  };
}

/**
 * Options, which may be changed while it serves:
 * - `outputOf(block)`: gives the package's outputs, in place of its code.
 * - `intercept(responses, request, context)`: a generator that stands between a package's stream and the client.
 */
export class SubstreamsServer {
  /** Those for the package, without the client's probes. */
  requests = [];
  /** The last block sent for the package. */
  sent = undefined;
  #sockets = new Set();
  #server;

  constructor(node, options = {}) {
    this.node = node;
    this.options = options;
  }

  async listen() {
    const routes = (router) => router.service(Stream, { blocks: (request, context) => this.#serve(request, context) });
    this.#server = createServer(connectNodeAdapter({ routes, acceptCompression: [] }));
    this.#server.on("connection", (socket) =>
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket))),
    );
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  get connections() {
    return this.#sockets.size;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  async close() {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  async *#serve(request, context) {
    const isProbe = request.outputModule === "map_probe";
    const { outputOf, intercept = (responses) => responses } = isProbe ? {} : this.options;
    const run = outputOf ? (_, block) => outputOf(block) : runnerOf(request);
    if (!isProbe) this.requests.push(Object.assign(request, { headers: context.requestHeader }));
    try {
      yield* intercept(this.#responses(request, run, context.signal), request, context);
    } catch (error) {
      throw error instanceof ModulePanic ? new ConnectError(error.message, Code.InvalidArgument) : error;
    }
  }

  async *#responses(request, run, signal) {
    const { node } = this;
    const { startBlockNum, startCursor, finalBlocksOnly, productionMode } = request;
    const stop = Number(request.stopBlockNum) || Infinity;
    let last = startCursor ? node.blockByHash(startCursor) : undefined;
    let next = last ? last.number + 1 : Number(startBlockNum) + (startBlockNum < 0 ? node.head.number : 0);
    if (startCursor && !last) throw new ConnectError("invalid StartCursor", Code.InvalidArgument);
    if (next >= stop) throw new ConnectError("start block and stop block are the same", Code.InvalidArgument);
    const handoff = productionMode ? node.finalized : 0;
    yield { message: { case: "session", value: { resolvedStartBlock: BigInt(next) } } };

    while (!signal.aborted) {
      const { head } = node;
      if (last && ancestorOf(head, last.number) !== last) {
        while (ancestorOf(head, last.number) !== last) last = last.parent;
        next = last.number + 1;
        const lastValidBlock = { id: last.hash.slice(2), number: BigInt(last.number) };
        yield { message: { case: "blockUndoSignal", value: { lastValidBlock, lastValidCursor: last.hash } } };
      }
      const branch = [];
      const newest = Math.min(finalBlocksOnly ? node.finalized : head.number, stop - 1);
      for (let block = ancestorOf(head, newest); block?.number >= next; block = block.parent) branch.push(block);
      const { finalized } = node;
      for (const block of branch.reverse()) {
        const value = run(node, block);
        [last, next] = [block, block.number + 1];
        if (value === undefined && block.number < handoff) continue;
        if (productionMode) this.sent = block;
        yield dataOf(block, value, Math.min(block.number, finalized), request.outputModule);
      }
      if (next >= stop) return;
      if (node.head === head) await newHead(node, signal);
    }
  }
}

export function dataOf({ number, hash, timestamp }, value, finalized, name) {
  const clock = { id: hash.slice(2), number: BigInt(number), timestamp: { seconds: BigInt(timestamp) } };
  const output = value ? { name, mapOutput: { value } } : { mapOutput: {} };
  return {
    message: { case: "blockScopedData", value: { output, clock, cursor: hash, finalBlockHeight: BigInt(finalized) } },
  };
}

function newHead(node, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      node.listeners.delete(wake);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    node.listeners.add(wake);
    signal.addEventListener("abort", wake);
  });
}
