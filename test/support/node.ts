// An Ethereum JSON-RPC node that serves a recording, with forks and provider faults on request.
// `listen` serves it on loopback over HTTP and WebSocket; `respond` answers without a socket.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

export const FINALITY_DEPTH = 24;

const hex = (n) => `0x${n.toString(16)}`;

/** A generator of numbers in [0, 1): mulberry32. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let t = Math.imul(state ^ (state >>> 15), 1 | state);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  };
}

/**
 * A served block, with the logs of `recorded`, or none if that is null. `source` is the number of the recorded block
 * whose end state it has. Without a salt it keeps the recorded hash.
 */
export function childOf(parent, recorded, salt = undefined) {
  const number = parent ? parent.number + 1 : recorded.number;
  const hash =
    salt === undefined ? recorded.hash : `0x${createHash("sha256").update(`${parent?.hash}:${salt}`).digest("hex")}`;
  const timestamp = recorded?.timestamp ?? parent.timestamp;
  const place = { blockNumber: hex(number), blockHash: hash, blockTimestamp: hex(timestamp) };
  const logs = (recorded?.logs ?? []).map((log) => ({ ...log, ...place }));
  return { number, hash, parent, timestamp, logs, source: recorded?.number ?? parent.source };
}

/** The head of the chain as it was recorded. */
export function straightChain(recording) {
  return recording.blocks.reduce((parent, block) => childOf(parent, block), null);
}

export function ancestorOf(head, number) {
  let block = head;
  while (block.number > number) block = block.parent;
  return block;
}

/** Up to `count` blocks on top of `parent`, with the next recorded blocks' logs. */
export function grow(recording, parent, count, salt) {
  const branch = [];
  const nextOf = (tip) => recording.blocks[tip.source + 1 - recording.blocks[0].number];
  for (let tip = parent; branch.length < count && nextOf(tip); branch.push(tip)) tip = childOf(tip, nextOf(tip), salt);
  return branch;
}

/** Heads to serve in order, through forks up to 12 deep. An orphan branch has the next recorded blocks; the winner has them later. */
export function forkScript(recording, random) {
  const { blocks } = recording;
  const below = (n) => Math.floor(random() * n);
  let tip = grow(recording, childOf(null, blocks[0]), Math.ceil(blocks.length / 20), "main").at(-1);
  const heads = [tip];
  for (let fork = 0; tip.source < blocks.at(-1).number - 40; fork++) {
    const orphans = grow(recording, tip, 1 + Math.floor(random() ** 2 * 12), `orphan ${fork}`);
    const winners = [];
    for (let fillers = below(4); fillers > 0; fillers--) winners.push(childOf(winners.at(-1) ?? tip, null, "filler"));
    winners.push(...grow(recording, winners.at(-1) ?? tip, orphans.length + 1, "main"));
    if (random() < 0.3) heads.push(winners[0]); // The winner is seen, lost and seen again.
    heads.push(orphans.at(-1), winners[Math.max(0, orphans.length - 1 - below(2))]);
    tip = grow(recording, winners.at(-1), 1 + below(16), "main").at(-1);
    heads.push(tip);
  }
  return [...heads, grow(recording, tip, Infinity, "main").at(-1) ?? tip];
}

/** The logs of some blocks that pass a filter of `eth_getLogs`. */
export function matchingLogs(blocks, { address, topics = [] }) {
  const [addresses, firstTopics] = [address, topics[0]].map((wanted) => wanted && new Set([wanted].flat()));
  return blocks
    .flatMap((block) => block?.logs ?? [])
    .filter((log) => (addresses?.has(log.address) ?? true) && (firstTopics?.has(log.topics[0]) ?? true));
}

export class RpcError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * Faults, all optional, which may be changed while it serves:
 * - `allFinal`, `finalityDepth`: where the `finalized` tag stands.
 * - `maxRange`, `maxLogs`, `maxAddresses`, `maxBatch`: limits. A `maxBatch` of 0 takes no batches.
 * - `failureRate`, `seed`: the share of requests that get a reset, a 429, a 502 or half a body.
 * - `lagRate`, `lagBlocks`: the share of requests that reach a backend so far behind. It cuts ranges short with no error.
 * - `noLogTimestamps`, `noFinalizedTag`, `noHashPins`: what older nodes lack.
 * - `onCall(call, answer)`: gives a call's result, or throws an `RpcError`. `answer()` is the honest result.
 * - `onRequest(payload, respond)`: gives a request's `{ status, body, headers? }`, or null for a reset.
 */
export class TestNode {
  /** Calls by method. */
  calls = {};
  requests = 0;
  /** The head's logs have been asked for since it was set. */
  headWasRead = false;
  finalized = 0;
  /** Called with each new head. */
  listeners = new Set();
  #byHash = new Map();
  #canonical = [];
  #lag = 0;
  #random;
  #server;
  #sockets;

  constructor(recording, faults = {}, head = straightChain(recording)) {
    this.recording = recording;
    this.faults = faults;
    this.#random = seeded(faults.seed ?? 7);
    this.setHead(head);
  }

  get head() {
    return this.#canonical.at(-1);
  }

  blockByHash(hash) {
    return this.#byHash.get(hash);
  }

  setHead(head) {
    this.#canonical.length = head.number + 1;
    for (let block = head; block && this.#canonical[block.number] !== block; block = block.parent) {
      this.#canonical[block.number] = block;
      this.#byHash.set(block.hash, block);
    }
    const { allFinal, finalityDepth = allFinal ? 0 : FINALITY_DEPTH } = this.faults;
    this.finalized = Math.max(this.finalized, head.number - finalityDepth);
    this.headWasRead = false;
    for (const listener of this.listeners) listener(head);
  }

  /** Answers a parsed request with `{ status, body, headers? }`, or with null for a connection reset. */
  respond(payload) {
    this.requests++;
    const respond = () => this.#respond(payload);
    return this.faults.onRequest ? this.faults.onRequest(payload, respond) : respond();
  }

  /** Gives the HTTP URL. The same port speaks WebSocket. */
  async listen(port = 0) {
    this.#server = createServer(async (request, response) => {
      const chunks = await request.toArray().catch(() => undefined);
      const reply = chunks && this.respond(JSON.parse(Buffer.concat(chunks).toString()));
      if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
      else request.socket.destroy();
    });
    this.#sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) =>
      this.#serveSocket(socket),
    );
    await once(this.#server.listen(port, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  async close() {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #serveSocket(socket) {
    const send = (message) => socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const push = (head) =>
      send({ method: "eth_subscription", params: { subscription: "0x1", result: headerOf(head) } });
    socket.on("close", () => this.listeners.delete(push));
    socket.on("message", (data) => {
      const payload = JSON.parse(data.toString());
      if (payload.method === "eth_subscribe") {
        this.listeners.add(push);
        return send({ id: payload.id, result: "0x1" });
      }
      const reply = this.respond(payload);
      return reply?.status === 200 ? socket.send(reply.body) : socket.terminate();
    });
  }

  #respond(payload) {
    const { failureRate, lagRate, lagBlocks = 20, maxBatch } = this.faults;
    const failure = this.#random() < failureRate ? Math.floor(this.#random() * 4) : undefined;
    if (failure === 0) return null;
    if (failure === 1) return { status: 429, body: "Too Many Requests" };
    if (failure === 2) return { status: 502, body: "<html>Bad Gateway</html>" };
    this.#lag = this.#random() < lagRate ? Math.min(lagBlocks, this.head.number) : 0;
    let reply;
    if (!Array.isArray(payload)) reply = this.#reply(payload);
    else if (payload.length > maxBatch)
      reply = { jsonrpc: "2.0", id: null, error: { code: -32600, message: "batch too large" } };
    else reply = payload.map((call) => this.#reply(call)).reverse(); // JSON-RPC leaves the order of replies open.
    const body = JSON.stringify(reply);
    return { status: 200, body: failure === 3 ? body.slice(0, body.length / 2) : body };
  }

  #reply(call) {
    const { id, method, params = [] } = call;
    this.calls[method] = (this.calls[method] ?? 0) + 1;
    const answer = () => this.#answer(method, params);
    try {
      return { jsonrpc: "2.0", id, result: this.faults.onCall ? this.faults.onCall(call, answer) : answer() };
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      return { jsonrpc: "2.0", id, error: { code: error.code, message: error.message } };
    }
  }

  #answer(method, [first, second]) {
    switch (method) {
      case "eth_chainId":
        return hex(this.recording.manifest.chainId);
      case "eth_blockNumber":
        return hex(this.#height("latest"));
      case "eth_getBlockByNumber":
      case "eth_getBlockByHash":
        return headerOf(this.#block(first));
      case "eth_getLogs":
        return this.#logs(first);
      case "eth_call":
        return this.#getter(first.to, first.data, second);
      case "eth_getCode":
        return this.#getter(first, "code", second);
      default:
        throw new RpcError(-32601, `the method ${method} does not exist/is not available`);
    }
  }

  #height(tag) {
    if (tag === "latest") return this.head.number - this.#lag;
    if (tag !== "finalized") return Number(tag);
    if (this.faults.noFinalizedTag) throw new RpcError(-39001, "finalized block not found");
    return Math.max(0, this.finalized - this.#lag);
  }

  #block(tag) {
    const block = tag.length === 66 ? this.#byHash.get(tag) : this.#canonical[this.#height(tag)];
    return this.#lag > 0 && block?.number > this.#height("latest") ? undefined : block;
  }

  /** As Monad does, it answers for blocks that it lacks with no logs and no error. */
  #logs({ blockHash, fromBlock, toBlock, address, topics }) {
    const { maxRange, maxLogs, maxAddresses, noLogTimestamps } = this.faults;
    const [from, to] = [Number(fromBlock), Number(toBlock)];
    if (to - from + 1 > maxRange) throw new RpcError(-32614, `eth_getLogs is limited to a ${maxRange} range`);
    if (address?.length > maxAddresses)
      throw new RpcError(-32000, "exceed max addresses or topics per search position");
    const blocks = blockHash
      ? [this.#block(blockHash)]
      : this.#canonical.slice(from, Math.min(to, this.#height("latest")) + 1);
    const logs = matchingLogs(blocks, { address, topics });
    if (to > from && logs.length > maxLogs) throw new RpcError(-32005, `query returned more than ${maxLogs} results`);
    if (blocks.includes(this.head)) this.headWasRead = true;
    return noLogTimestamps ? logs.map(({ blockTimestamp: _, ...log }) => log) : logs;
  }

  #getter(to, data, pin) {
    if (pin.blockHash && this.faults.noHashPins) {
      throw new RpcError(-32602, "invalid argument 1: json: cannot unmarshal object into Go value of type string");
    }
    const block = this.#block(pin.blockHash ?? pin);
    if (!block) throw new RpcError(-32000, "header not found");
    const result = this.recording.answer?.(to, data, block.source);
    if (typeof result !== "string") throw new RpcError(3, "execution reverted");
    return result;
  }
}

function headerOf(block) {
  if (!block) return null;
  return {
    number: hex(block.number),
    hash: block.hash,
    parentHash: block.parent?.hash ?? `0x${"00".repeat(32)}`,
    timestamp: hex(block.timestamp),
  };
}
