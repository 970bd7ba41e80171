import { setMaxListeners } from "node:events";
import type { ClientConfig } from "@google-cloud/pubsub";
import type { Call, PubSubClient } from "../../support/pubsub-client.js";

const CHANNELS = 4;
/** Google serves 100 calls at a time on a channel. The rest of them are left for HEADs. */
export const CALLS_IN_FLIGHT = CHANNELS * 96;

/** The publisher decides what is sent again, and when. */
const NO_RETRIES = { "grpc.enable_retries": 0 };

/** One user's share of a connection. */
export interface Session {
  /** Gives the encoded reply, or rejects with a gRPC status. `timeoutMs` replaces the connection's own. */
  call(call: Call, timeoutMs?: number): Promise<Buffer>;
  /** Aborted when the process is stopping or the session is closed. Pending calls end with it. */
  readonly signal: AbortSignal;
  close(): void;
}

/** The client that all topics of one `--sink` share. It is open while any of them is. */
export class Connection {
  readonly #options: ClientConfig;
  readonly #timeoutMs: number;
  #client: Promise<PubSubClient> | undefined;
  #sessions = 0;

  constructor(options: ClientConfig, timeoutMs: number) {
    this.#options = { ...options, ...NO_RETRIES };
    this.#timeoutMs = timeoutMs;
  }

  async openSession(stopping: AbortSignal): Promise<Session> {
    this.#sessions++;
    this.#client ??= import("../../support/pubsub-client.js").then(({ openClient }) =>
      openClient(this.#options, CHANNELS),
    );
    const client = await this.#client.catch((error) => {
      this.#leave();
      throw error;
    });
    const closed = new AbortController();
    const signal = AbortSignal.any([stopping, closed.signal]);
    // Every request that waits to be sent again listens to it.
    setMaxListeners(0, signal);
    closed.signal.addEventListener("abort", () => this.#leave(client));
    return {
      call: (call, timeoutMs = this.#timeoutMs) => client.call(call, { timeoutMs, signal }),
      signal,
      close: () => closed.abort(),
    };
  }

  #leave(client?: PubSubClient): void {
    if (--this.#sessions > 0) return;
    this.#client = undefined;
    client?.close();
  }
}
