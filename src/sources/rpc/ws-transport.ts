import { once } from "node:events";
import type { WebSocket } from "ws";
import { until } from "../../support/clock.js";
import { MAX_RESPONSE_BYTES, OversizeError, type RpcRequest, type RpcResponse, type Transport } from "./transport.js";

const SUBSCRIPTION = { jsonrpc: "2.0", id: "heads", method: "eth_subscribe", params: ["newHeads"] };
const HANDSHAKE_TIMEOUT_MS = 10_000;

interface Waiter {
  readonly isBatch: boolean;
  settle(outcome: RpcResponse | Error): void;
}

/** One socket, which the next request opens again after a failure. */
export class WsTransport implements Transport {
  #link: Link | undefined;
  #onHead: (() => void) | undefined;

  constructor(
    private readonly url: URL,
    private readonly headers: Readonly<Record<string, string>>,
  ) {}

  async send(payload: RpcRequest | readonly RpcRequest[], maxBytes: number, signal: AbortSignal): Promise<RpcResponse> {
    const { WebSocket } = await import("ws");
    signal.throwIfAborted();
    if (!this.#link?.alive) {
      const options = { headers: this.headers, maxPayload: MAX_RESPONSE_BYTES, handshakeTimeout: HANDSHAKE_TIMEOUT_MS };
      this.#link = new Link(new WebSocket(this.url, options), () => this.#onHead?.());
    }
    const response = await this.#link.send(payload, signal, this.#onHead !== undefined);
    if (response.bytes > maxBytes) throw new OversizeError();
    return response;
  }

  onHead(listener: () => void): void {
    this.#onHead = listener;
  }

  close(): void {
    this.#link?.end(new Error("closed"));
  }
}

class Link {
  alive = true;
  readonly #waiters = new Map<unknown, Waiter>();
  readonly #opened: Promise<unknown>;
  #subscribed = false;
  #messages = 0;

  constructor(
    private readonly socket: WebSocket,
    private readonly onHead: () => void,
  ) {
    this.#opened = once(socket, "open");
    socket.on("message", (data: Buffer) => this.#receive(data));
    socket.on("close", () => this.end(new Error("closed")));
    socket.on("error", (error: NodeJS.ErrnoException) =>
      this.end(error.code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH" ? new OversizeError() : error),
    );
  }

  async send(payload: RpcRequest | readonly RpcRequest[], signal: AbortSignal, subscribe: boolean) {
    const ids = [payload].flat().map(({ id }) => id);
    const messagesBefore = this.#messages;
    let outcome!: RpcResponse | Error;
    try {
      await until(signal, (done) => {
        const settle = (value: RpcResponse | Error) => {
          outcome ??= value;
          done();
        };
        for (const id of ids) this.#waiters.set(id, { isBatch: Array.isArray(payload), settle });
        this.#opened.then(() => this.#write(payload, subscribe), settle);
        return () => {
          // A socket that has said nothing for a whole timeout is dead, though it may never close.
          if (signal.reason?.kind === "timeout" && this.#messages === messagesBefore) this.end(new Error("silent"));
        };
      });
    } finally {
      for (const id of ids) this.#waiters.delete(id);
    }
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  end(error: Error): void {
    this.alive = false;
    this.socket.terminate();
    for (const { settle } of this.#waiters.values()) settle(error);
  }

  #write(payload: unknown, subscribe: boolean): void {
    if (subscribe && !this.#subscribed) this.socket.send(JSON.stringify(SUBSCRIPTION));
    this.#subscribed ||= subscribe;
    this.socket.send(JSON.stringify(payload));
  }

  #receive(data: Buffer): void {
    this.#messages++;
    let body: unknown;
    try {
      body = JSON.parse(data.toString());
    } catch {
      this.end(new Error("not JSON"));
      return;
    }
    const { id, method, error } = (Array.isArray(body) ? body[0] : body) ?? {};
    const response = { status: 200, bytes: data.length, json: () => body };
    if (method === "eth_subscription") this.onHead();
    else if (id !== null && id !== undefined) this.#waiters.get(id)?.settle(response);
    // A batch that is refused whole gets an error with no id.
    else if (error) for (const { isBatch, settle } of this.#waiters.values()) if (isBatch) settle(response);
  }
}
