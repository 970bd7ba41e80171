import { setMaxListeners } from "node:events";
import { TransientError } from "../../support/errors.js";

/** Stops waiting, but recalls nothing: the work may still take effect later. */
export function withDeadline<T>(work: Promise<T>, timeoutMs: number, signal: AbortSignal): Promise<T> {
  // Every table may have a call under way, which is no leak.
  setMaxListeners(0, signal);
  return new Promise((resolve, reject) => {
    const stop = (reason: unknown) => {
      release();
      reject(reason);
    };
    const abort = () => stop(signal.reason);
    const timer = setTimeout(() => stop(new TransientError(`No answer came in ${timeoutMs / 1000} s.`)), timeoutMs);
    const release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    };
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(release);
  });
}
