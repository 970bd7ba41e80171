/** Time and chance, so that a simulation can replace both. */
export interface Clock {
  /** Unix milliseconds, whole. */
  now(): number;
  /** Like `now`, but it never jumps when the machine's time is set, so it suits durations. */
  steadyNow(): number;
  /** Calls back once, unless the function that it returns is called first. */
  after(ms: number, callback: () => void): () => void;
  /** In [0, 1). */
  random(): number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  steadyNow: () => performance.timeOrigin + performance.now(),
  after(ms, callback) {
    if (ms <= 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
  random: Math.random,
};

/** Waits for a callback. `start` gives the function that cancels it. Rejects once the signal aborts. */
export function until(signal: AbortSignal, start: (done: () => void) => () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      cancel();
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort, { once: true });
    const cancel = start(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    });
  });
}

export function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return until(signal, (done) => clock.after(ms, done));
}

/** Like `sleep`, but the signal only ends it early. */
export function pause(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return sleep(clock, ms, signal).catch(() => {});
}
