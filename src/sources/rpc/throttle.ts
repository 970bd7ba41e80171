import { type Clock, sleep, until } from "../../support/clock.js";
import { Failure } from "./failure.js";

export const MAX_CONCURRENCY = 16;
const MAX_RETRY_AFTER_MS = 300_000;

/** A longer pause fails a request instead of holding it, so that another endpoint can take the work. */
const MAX_HOLD_MS = 1000;
const GAP_MS = { least: 10, most: 2000 };

/**
 * Admits requests in order. Their number at once falls by a quarter on a rate limit, and creeps back with each answer.
 * Where one at a time is still too many, a gap opens between them.
 */
export class Throttle {
  #width: number;
  #active = 0;
  #pausedUntil = 0;
  #nextStart = 0;
  #gapMs = 0;
  #narrowedAt = -Infinity;
  readonly #queue = new Set<() => void>();

  constructor(
    private readonly clock: Clock,
    private readonly maxWidth: number,
    private readonly maxRps = Infinity,
  ) {
    this.#width = maxWidth;
  }

  /** Requests allowed at once. */
  get width(): number {
    return this.#width;
  }

  get paused(): boolean {
    return this.#pausedUntil > this.clock.steadyNow();
  }

  async run<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    await until(signal, (admit) => {
      this.#queue.add(admit);
      this.#admit();
      return () => this.#queue.delete(admit);
    });
    try {
      for (let ms = this.#delay(); ms > 0; ms = this.#delay()) await sleep(this.clock, ms, signal);
      this.#nextStart = this.clock.steadyNow() + Math.max(this.#gapMs, 1000 / this.maxRps);
      return await request();
    } finally {
      this.#active--;
      this.#admit();
    }
  }

  succeeded(): void {
    this.#gapMs = this.#gapMs > GAP_MS.least ? this.#gapMs * 0.92 : 0;
    if (this.#gapMs === 0) this.#width = Math.min(this.maxWidth, this.#width + Math.min(0.25, 2 / this.#width));
  }

  /** Requests that were already under way when the width last fell do not lower it again. */
  limited(startedAt: number, waitingHelps: boolean): void {
    if (startedAt < this.#narrowedAt) return;
    if (this.#width < 2 && waitingHelps) this.#gapMs = Math.min(GAP_MS.most, Math.max(GAP_MS.least, this.#gapMs) * 1.5);
    this.#width = Math.max(1, this.#width * 0.75);
    this.#narrowedAt = this.clock.steadyNow();
  }

  /** Takes a `Retry-After` header: seconds, or a date. */
  pause(retryAfter: string): void {
    const now = this.clock.steadyNow();
    const ms = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - now;
    if (ms > 0) this.#pausedUntil = Math.max(this.#pausedUntil, now + Math.min(ms, MAX_RETRY_AFTER_MS));
  }

  #delay(): number {
    if (this.#pausedUntil - this.clock.steadyNow() > MAX_HOLD_MS)
      throw new Failure("rate_limit", "has asked for a pause");
    return Math.ceil(Math.max(this.#pausedUntil, this.#nextStart) - this.clock.steadyNow());
  }

  #admit(): void {
    for (const admit of this.#queue) {
      if (this.#active + 1 > this.#width) return;
      this.#queue.delete(admit);
      this.#active++;
      admit();
    }
  }
}
