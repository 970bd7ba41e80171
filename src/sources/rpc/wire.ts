import { BlockrowsError } from "../../support/errors.js";
import { Failure } from "./failure.js";
import type { RpcSettings } from "./options.js";
import { classify } from "./refusals.js";
import { quoter } from "./secrets.js";
import { MAX_CONCURRENCY, Throttle } from "./throttle.js";
import { MAX_RESPONSE_BYTES, OversizeError, type RpcRequest, type RpcResponse, type Transport } from "./transport.js";

/** Past this an answer is dropped, and asked for again in parts or alone. So few large answers are ever in memory. */
const USUAL_RESPONSE_BYTES = 8 * 2 ** 20;
const MIN_TIMEOUT_MS = 5000;
const MAX_TIMEOUT_MS = 120_000;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|EPROTO)$|CERT|SSL|TLS|SIGNATURE/;

export type RpcCall = readonly [method: string, ...params: unknown[]];

export interface SendOptions {
  readonly signal: AbortSignal;
  /** The caller can ask for less, so a large answer is a refusal. */
  readonly divisible?: boolean;
  /** So many calls at the start vouch for the rest. In a split batch they go first, or the node could catch up between. */
  readonly witnesses?: number;
  /** Told the size of an answer, which is not parsed until this resolves. */
  readonly onArrival?: (bytes: number) => Promise<void> | undefined;
}

/** Single requests to one endpoint: paced, timed and bounded, with whatever goes wrong turned into a `Failure`. */
export class Wire {
  readonly transport: Transport;
  readonly throttle: Throttle;
  readonly #largeAnswers: Throttle;
  readonly #quote: (text: string) => string;
  /** A moving average. */
  latencyMs = 0;
  #lastId = 0;
  #largestPassed = 1;
  #timeoutMs = 2 * MIN_TIMEOUT_MS;

  constructor(
    url: URL,
    private readonly label: string,
    private readonly settings: RpcSettings,
  ) {
    const { connect, clock, maxRps, headers = {} } = settings;
    this.transport = connect(url, headers);
    this.throttle = new Throttle(clock, MAX_CONCURRENCY, maxRps);
    this.#largeAnswers = new Throttle(clock, 1);
    this.#quote = quoter(url, headers);
  }

  /** Gives each call's result or `Failure`, and throws if the request fails whole. */
  async send(calls: readonly RpcCall[], { signal, divisible, onArrival }: SendOptions): Promise<unknown[]> {
    const requests = calls.map(
      ([method, ...params]): RpcRequest => ({ jsonrpc: "2.0", id: ++this.#lastId, method, params }),
    );
    let startedAt = 0;
    const exchange = (maxBytes: number) =>
      this.throttle.run(signal, () => {
        startedAt = this.settings.clock.steadyNow();
        return this.#exchange(requests, maxBytes, signal);
      });
    let response = await exchange(USUAL_RESPONSE_BYTES);
    if (!response && divisible) throw new Failure("too_many_results", "sent too large an answer");
    response ??= await this.#largeAnswers.run(signal, () => exchange(MAX_RESPONSE_BYTES));
    if (!response) {
      throw new BlockrowsError(
        `${this.label} answered ${calls.at(-1)?.[0]} with more than the limit of ${MAX_RESPONSE_BYTES / 2 ** 20} MiB: check the URL, or use another provider.`,
      );
    }
    if (response.retryAfter) this.throttle.pause(response.retryAfter);
    await onArrival?.(response.bytes);
    const replies = this.#replies(requests, response);
    const limited = [replies].flat().some((reply) => reply instanceof Failure && reply.kind === "rate_limit");
    // A batch larger than any that has passed may never fit the rate limit, however long the wait.
    if (limited) this.throttle.limited(startedAt, calls.length <= this.#largestPassed);
    else if (Array.isArray(replies)) {
      this.#largestPassed = Math.max(this.#largestPassed, calls.length);
      this.throttle.succeeded();
    }
    if (replies instanceof Failure) throw replies;
    return replies;
  }

  /** Gives nothing if the answer is too large. */
  async #exchange(requests: RpcRequest[], maxBytes: number, signal: AbortSignal): Promise<RpcResponse | undefined> {
    signal.throwIfAborted();
    const { clock, observer } = this.settings;
    for (const { method } of requests) observer?.onCall(method);
    const startedAt = clock.steadyNow();
    const timeoutMs = this.#timeoutMs;
    const request = new AbortController();
    const abort = () => request.abort();
    signal.addEventListener("abort", abort);
    const cancelTimeout = clock.after(timeoutMs, () =>
      request.abort(new Failure("timeout", `did not answer in ${Math.round(timeoutMs / 1000)} s`)),
    );
    try {
      const payload = requests.length === 1 ? (requests[0] as RpcRequest) : requests;
      const response = await this.transport.send(payload, maxBytes, request.signal);
      const tookMs = clock.steadyNow() - startedAt;
      this.latencyMs += (tookMs - this.latencyMs) / 4;
      this.#allow(Math.max(this.#timeoutMs * 0.9, 4 * tookMs));
      return response;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof OversizeError) return undefined;
      if (request.signal.aborted) {
        this.#allow(2 * timeoutMs);
        throw request.signal.reason;
      }
      const { code, message } = error as NodeJS.ErrnoException;
      if (UNREACHABLE.test(code ?? "")) throw new Failure("unreachable", `cannot be reached (${code})`);
      throw new Failure("transport", `lost the connection (${code ?? this.#quote(message)})`);
    } finally {
      cancelTimeout();
      signal.removeEventListener("abort", abort);
    }
  }

  /** The timeout follows the endpoint's pace, so that a hung request costs little and a slow node still works. */
  #allow(ms: number): void {
    this.#timeoutMs = Math.min(MAX_TIMEOUT_MS, Math.max(MIN_TIMEOUT_MS, ms));
  }

  #replies(requests: readonly RpcRequest[], response: RpcResponse): unknown[] | Failure {
    const { status } = response;
    let replies: { id?: unknown; result?: unknown; error?: unknown }[] = [];
    try {
      replies = [response.json()].flat().filter((reply) => typeof reply === "object" && reply !== null);
    } catch {
      // The status says what is wrong.
    }
    const byId = new Map(replies.map((reply) => [Number(reply.id), reply]));
    if (status !== 429 && requests.every(({ id }) => byId.has(id))) {
      return requests.map(({ id, method }) => {
        const { result = null, error } = byId.get(id) ?? {};
        return error ? this.#refusal(method, error) : result;
      });
    }
    const error = replies.find((reply) => reply.error)?.error;
    const refusal = error ? this.#refusal("a request", error) : undefined;
    const http = `answered HTTP ${status}`;
    if (status === 429) return new Failure("rate_limit", refusal?.message ?? http);
    if (refusal && refusal.kind !== "refused" && refusal.kind !== "reverted") return refusal;
    if ([301, 302, 307, 308, 401, 403, 404].includes(status))
      return new Failure("unreachable", refusal?.message ?? http);
    if (refusal || status === 400 || status === 413) return new Failure("refused", refusal?.message ?? http);
    return new Failure("transport", status === 200 ? "sent an answer that is cut off or is not JSON-RPC" : http);
  }

  #refusal(what: string, error: NonNullable<unknown>): Failure {
    const { code, message = error, data } = error as { code?: unknown; message?: unknown; data?: unknown };
    const text = [message, data].filter((part) => typeof part === "string").join(" ");
    const { kind, limit } = classify(code, text.slice(0, 1000));
    return new Failure(kind, `refused ${what} with "${this.#quote(text)}"`, limit);
  }
}
