import { sleep } from "../../support/clock.js";
import { BlockrowsError } from "../../support/errors.js";
import { quantity, resultOf } from "./answers.js";
import { asFailure, Failure, type FailureKind } from "./failure.js";
import { chunks, Limit } from "./limit.js";
import type { RpcSettings } from "./options.js";
import { labelOf, parseUrl } from "./secrets.js";
import { type RpcCall, type SendOptions, Wire } from "./wire.js";

export const MAX_BATCH = 100;
/** The default of geth. */
const MAX_ADDRESSES = 1000;
const MAX_REST_MS = 30_000;
/** Failures in a row. */
const DOWN_AFTER = 8;
const LATENCY_NOISE_MS = 100;
/** Failures of a whole batch in a row, after which its size is suspected whatever the words. */
const BATCH_SUSPICION = 3;
const VAGUE: readonly FailureKind[] = ["refused", "invalid_params", "transport"];
/** A larger batch may be more than a rate limit ever lets through at once. */
const SMALL_BATCH = 4;
const STRAY: readonly FailureKind[] = ["transport", "rate_limit", "missing_block"];
const INSISTENCE = 6;
const INSISTENCE_BACKOFF_MS = 10;

export interface Replies {
  /** A result or a `Failure` for each call. */
  readonly results: unknown[];
  /** They came in one request, and so from one backend. */
  readonly together: boolean;
}

/** One URL, and what has been learned of it. */
export class Endpoint {
  readonly label: string;
  readonly wire: Wire;
  readonly blocks = new Limit();
  readonly addresses = new Limit(MAX_ADDRESSES);
  readonly batch = new Limit(MAX_BATCH);
  /** Its last answers for both. */
  head = -1;
  finalized = -1;
  /** Unknown until it has answered for the tag, or has refused often enough. */
  knowsFinalizedTag: boolean | undefined;
  /** Whether getters can be pinned to a hash (EIP-1898). */
  pinsByHash = true;
  /** It has lacked blocks that it should have had, so some of its backends are behind. */
  uneven = false;
  /** It has shown that it serves the project's chain. */
  contacted = false;
  #chainCheck: Promise<void> | undefined;
  #tasks = 0;
  #failures = 0;
  #timedOut = false;
  #batchFailures = 0;
  #restsUntil = 0;

  constructor(
    text: string,
    position: number,
    private readonly settings: RpcSettings,
  ) {
    const url = parseUrl(text, position);
    this.label = labelOf(url, position);
    this.wire = new Wire(url, this.label, settings);
  }

  /** It has been failing, so others go first. */
  get resting(): boolean {
    return this.wire.throttle.paused || this.#restsUntil > this.settings.clock.steadyNow();
  }

  /** It is not worth waiting for. */
  get down(): boolean {
    return this.#failures >= DOWN_AFTER || (this.#failures > 0 && this.#timedOut);
  }

  get well(): boolean {
    return this.contacted && !this.down && !this.resting;
  }

  /** Roughly how long a further request would take. Small differences of latency are noise. */
  get load(): number {
    return (1 + this.#tasks / this.wire.throttle.width) * (this.wire.latencyMs + LATENCY_NOISE_MS);
  }

  /** Runs one try of a task, and keeps the score. */
  async attempt<T>(task: () => Promise<T>): Promise<T> {
    this.#tasks++;
    try {
      const result = await task();
      this.#failures = 0;
      return result;
    } catch (error) {
      const failure = asFailure(error);
      if (failure.endpoint) throw failure;
      failure.endpoint = this.label;
      this.settings.observer?.onError(failure.kind);
      if (failure.kind === "missing_block") this.uneven = true;
      this.#timedOut = failure.kind === "timeout";
      // Another node may be at the address when it comes back.
      if (failure.kind === "unreachable") this.#chainCheck = undefined;
      if (!failure.adapted && ++this.#failures > 1) {
        this.#restsUntil = this.settings.clock.steadyNow() + Math.min(MAX_REST_MS, 100 * 2 ** this.#failures);
      }
      throw failure;
    } finally {
      this.#tasks--;
    }
  }

  /** Sends the calls in as few requests as the endpoint takes. */
  async send(calls: readonly RpcCall[], options: SendOptions): Promise<Replies> {
    await this.#checkChain(options.signal);
    const size = this.batch.next(calls.length);
    if (size === calls.length) return this.#sendBatch(calls, options);
    const sendParts = async (some: readonly RpcCall[]) => {
      const parts = chunks(some, size).map((part) =>
        this.insist(options.signal, () => this.#sendPart(part, options)).catch((error) =>
          Array(part.length).fill(asFailure(error)),
        ),
      );
      return (await Promise.all(parts)).flat();
    };
    const { witnesses = 0 } = options;
    const proofs = await sendParts(calls.slice(0, witnesses));
    return { results: proofs.concat(await sendParts(calls.slice(witnesses))), together: false };
  }

  /** For one of many requests that must all pass. Starting the whole again at each stray failure would never end. */
  async insist<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    for (let failures = 1; ; failures++) {
      try {
        return await request();
      } catch (error) {
        const { kind } = asFailure(error);
        if (!STRAY.includes(kind) || failures >= INSISTENCE) throw error;
        this.settings.observer?.onError(kind);
        await sleep(this.settings.clock, INSISTENCE_BACKOFF_MS * failures, signal);
      }
    }
  }

  async #sendPart(calls: readonly RpcCall[], options: SendOptions): Promise<unknown[]> {
    const { results } = await this.#sendBatch(calls, options);
    if (results.every((result) => result instanceof Failure && result.kind === "rate_limit")) throw results[0];
    return results;
  }

  async #sendBatch(calls: readonly RpcCall[], options: SendOptions): Promise<Replies> {
    if (calls.length === 1) return { results: await this.wire.send(calls, options), together: true };
    const outcome = await this.wire.send(calls, options).catch(asFailure);
    const failures = [outcome].flat().filter((result) => result instanceof Failure);
    const whole = outcome instanceof Failure || failures.length === calls.length;
    if (!whole) this.#batchFailures = 0;
    const tooMany = failures.some(({ kind }) => kind === "too_many_calls");
    if (tooMany || (whole && (await this.#batchIsToBlame(failures[0] as Failure, calls.length, options)))) {
      this.batch.refused(calls.length);
      return this.send(calls, options);
    }
    if (outcome instanceof Failure) throw outcome;
    if (!whole) this.batch.accepted(calls.length);
    return { results: outcome, together: true };
  }

  /** Batches keep failing for no stated reason. Their size is the cause if trivial calls pass alone and fail as a batch. */
  async #batchIsToBlame({ kind }: Failure, size: number, { signal }: SendOptions): Promise<boolean> {
    if (!VAGUE.includes(kind) && !(kind === "rate_limit" && size > SMALL_BATCH)) return false;
    if (size > this.batch.value) return true;
    if (++this.#batchFailures % BATCH_SUSPICION !== 0) return false;
    const passes = async (count: number) => {
      const outcome = await this.wire.send(Array(count).fill(["eth_chainId"]), { signal }).catch(asFailure);
      return ![outcome].flat().some((result) => result instanceof Failure);
    };
    return (await passes(1)) && !(await passes(size)) && (await passes(1)) && !(await passes(size));
  }

  /** Requests share one check, but none depends on another's signal. */
  async #checkChain(signal: AbortSignal): Promise<void> {
    for (let check = this.#chainCheck; check; check = this.#chainCheck) {
      try {
        return await check;
      } catch (error) {
        if (error instanceof BlockrowsError) throw error;
      }
    }
    this.#chainCheck = this.#askChain(signal).catch((error) => {
      this.#chainCheck = undefined;
      throw error;
    });
    return this.#chainCheck;
  }

  async #askChain(signal: AbortSignal): Promise<void> {
    const [result] = await this.wire.send([["eth_chainId"]], { signal });
    const found = quantity(resultOf(result), "chain id");
    const wanted = this.settings.project.manifest.chainId;
    if (found !== wanted) {
      throw new BlockrowsError(
        `${this.label} serves chain ${found}, but the manifest is for chain ${wanted}: check --rpc and the manifest's chainId.`,
      );
    }
    this.contacted = true;
  }
}
