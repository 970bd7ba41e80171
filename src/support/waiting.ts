import { type Clock, sleep, systemClock } from "./clock.js";
import { TransientError } from "./errors.js";

/** Lets tasks wait for a condition that other tasks bring about. Everything stops waiting when the signal aborts. */
export class Changes {
  readonly #signal: AbortSignal;
  #waiters: (() => void)[] = [];

  constructor(signal: AbortSignal) {
    this.#signal = signal;
    signal.addEventListener("abort", () => this.announce(), { once: true });
  }

  announce(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }

  /** False if it was the signal that ended the wait. */
  async until(condition: () => boolean): Promise<boolean> {
    while (!this.#signal.aborted && !condition()) await new Promise<void>((wake) => this.#waiters.push(wake));
    return !this.#signal.aborted;
  }
}

interface RetryOptions {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly giveUpAfterMs?: number;
  readonly onRetry: (error: TransientError) => void;
}

const [FIRST_DELAY_MS, LONGEST_DELAY_MS] = [100, 10_000];

/** Repeats work for as long as it fails with a `TransientError`. */
export async function retrying<T>(work: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { clock, signal, giveUpAfterMs = Infinity, onRetry } = options;
  const deadline = clock.steadyNow() + giveUpAfterMs;
  for (let delayMs = FIRST_DELAY_MS; ; delayMs = Math.min(2 * delayMs, LONGEST_DELAY_MS)) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof TransientError) || signal.aborted || clock.steadyNow() >= deadline) throw error;
      onRetry(error);
    }
    await sleep(clock, delayMs, signal);
  }
}

/** `retrying`, on the system's clock and with nothing logged. */
export function retryingQuietly<T>(work: () => Promise<T>, signal: AbortSignal, giveUpAfterMs = Infinity): Promise<T> {
  return retrying(work, { clock: systemClock, signal, giveUpAfterMs, onRetry() {} });
}
