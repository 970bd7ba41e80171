// A clock and a network for running the RPC source with no real time and no sockets.
import { setImmediate as turn } from "node:timers/promises";
import { OversizeError } from "../../src/sources/rpc/transport.js";
import { until } from "../../src/support/clock.js";
import { seeded } from "./node.js";

/** Time moves only in `run`, to the next timer, once everything else has come to rest. */
export class VirtualClock {
  #now = 2_000_000_000_000;
  #timers = [];

  constructor(seed = 1) {
    this.random = seeded(seed);
  }

  now = () => Math.floor(this.#now);
  steadyNow = () => this.#now;

  after(ms, callback) {
    const timer = { at: this.#now + ms, callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      this.#timers = this.#timers.filter((other) => other !== timer);
    };
  }

  get pendingTimers() {
    return this.#timers.length;
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Gives the promise's outcome, and throws if it is stuck or takes longer than `limitMs`. */
  async run(promise, limitMs = 3_600_000) {
    const deadline = this.#now + limitMs;
    let settled = false;
    const settle = () => {
      settled = true;
    };
    promise.then(settle, settle);
    for (await turn(); !settled; await turn()) {
      const timer = this.#timers.shift();
      if (!timer || timer.at > deadline)
        throw new Error(timer ? `Not done after ${limitMs} ms.` : "Stuck with no timer.");
      this.#now = timer.at;
      timer.callback();
    }
    return promise;
  }
}

/**
 * The source's `connect` option, for `TestNode`s by host name. A `ws://` URL pushes heads.
 * A node's faults may add `latencyMs` (a number, or a function of the payload; `Infinity` hangs) and `down`.
 */
export function connectTo(nodes, clock) {
  return (url) => {
    const node = nodes[url.hostname];
    let onHead;
    return {
      async send(payload, maxBytes, signal) {
        const { latencyMs = 10 } = node.faults;
        const oneWayMs = (typeof latencyMs === "function" ? latencyMs(payload) : latencyMs) / 2;
        const travel = () => until(signal, (done) => clock.after(oneWayMs, done));
        await travel();
        const reply = node.faults.down ? null : node.respond(JSON.parse(JSON.stringify(payload)));
        await travel();
        if (!reply)
          throw Object.assign(new Error("failed"), { code: node.faults.down ? "ECONNREFUSED" : "ECONNRESET" });
        const { status, body, headers } = reply;
        if (body.length > maxBytes) throw new OversizeError();
        return { status, retryAfter: headers?.["retry-after"], bytes: body.length, json: () => JSON.parse(body) };
      },
      onHead(listener) {
        onHead = listener;
        if (url.protocol === "ws:") node.listeners.add(listener);
      },
      close: () => node.listeners.delete(onHead),
    };
  };
}
