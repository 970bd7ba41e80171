import { setMaxListeners } from "node:events";
import type { ClientConfig } from "@google-cloud/pubsub";
import type { Call, Channels } from "./channels.js";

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
  #channels: Promise<Channels> | undefined;
  #sessions = 0;

  constructor(options: ClientConfig, timeoutMs: number) {
    this.#options = options;
    this.#timeoutMs = timeoutMs;
  }

  async openSession(stopping: AbortSignal): Promise<Session> {
    this.#sessions++;
    this.#channels ??= import("./channels.js").then(({ openChannels }) => openChannels(this.#options));
    const channels = await this.#channels.catch((error) => {
      this.#leave();
      throw error;
    });
    const closed = new AbortController();
    const signal = AbortSignal.any([stopping, closed.signal]);
    // Every call in flight listens to it.
    setMaxListeners(0, signal);
    closed.signal.addEventListener("abort", () => this.#leave(channels));
    return {
      call: (call, timeoutMs = this.#timeoutMs) => channels.call(call, timeoutMs, signal),
      signal,
      close: () => closed.abort(),
    };
  }

  #leave(channels?: Channels): void {
    if (--this.#sessions > 0) return;
    this.#channels = undefined;
    channels?.close();
  }
}
