import { systemClock } from "../../support/clock.js";
import { BlockrowsError } from "../../support/errors.js";
import type { Source } from "../source.js";
import { plainHeader } from "./answers.js";
import { Follower } from "./follower.js";
import { callGetters } from "./getters.js";
import { fetchHeader } from "./headers.js";
import { Heads } from "./heads.js";
import { connectHttp } from "./http-transport.js";
import type { RpcOptions } from "./options.js";
import { Pool } from "./pool.js";
import { Scope } from "./scope.js";
import { checkHeaders } from "./secrets.js";
import type { Connect } from "./transport.js";
import { WsTransport } from "./ws-transport.js";

export type { RpcOptions } from "./options.js";

const POLL_INTERVAL_MS = 500;
const GIVE_UP_AFTER_MS = 60_000;

const connect: Connect = (url, headers) =>
  url.protocol.startsWith("ws") ? new WsTransport(url, headers) : connectHttp(url, headers);

export function createPool(options: RpcOptions): Pool {
  if (options.urls.length === 0) throw new BlockrowsError("There is no RPC endpoint: give one with --rpc.");
  if (options.crossCheck && new Set(options.urls).size < 2) {
    throw new BlockrowsError("--cross-check compares two endpoints: give a second one with --rpc.");
  }
  checkHeaders(options.headers ?? {});
  return new Pool({
    ...options,
    urls: [...new Set(options.urls)],
    pollIntervalMs: options.pollIntervalMs ?? POLL_INTERVAL_MS,
    giveUpAfterMs: options.giveUpAfterMs ?? GIVE_UP_AFTER_MS,
    connect: options.connect ?? connect,
    clock: options.clock ?? systemClock,
  });
}

/** Reads a chain from one or more JSON-RPC endpoints. docs/providers.md says what it guarantees behind them. */
export function createRpcSource(options: RpcOptions): Source {
  const pool = createPool(options);
  const heads = new Heads(pool);
  const open = new Scope();

  async function scoped<T>(signal: AbortSignal, work: (scope: Scope) => Promise<T>): Promise<T> {
    const scope = new Scope(signal, open.signal);
    return work(scope).finally(scope.end);
  }

  return {
    heights: (signal, wanted) => scoped(signal, (scope) => heads.heights(scope.signal, wanted)),
    async *read(readOptions) {
      const { signal, end } = new Scope(readOptions.signal, open.signal);
      try {
        yield* new Follower(pool, heads, { ...readOptions, signal }).updates();
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        end();
      }
    },
    getters: {
      header: (block, signal) => scoped(signal, async (job) => plainHeader(await fetchHeader(pool, job, block))),
      call: (calls, signal) => scoped(signal, (job) => callGetters(pool, job, calls)),
    },
    async close() {
      open.end();
      for (const { wire } of pool.endpoints) wire.transport.close();
    },
  };
}
