import { count, duration } from "../support/words.js";
import { log, showStatus } from "./terminal.js";

const BAR_WIDTH = 20;
const REDRAW_MS = 100;
const LOG_MS = 10_000;

/** A bar with rate and time left on a terminal, and a log line now and then elsewhere. */
export class Progress {
  readonly #startedAt = performance.now();
  #shownAt = process.stderr.isTTY ? -Infinity : this.#startedAt;

  get seconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  update({ start, block, target, rows }: { start: number; block: number; target: number; rows: number }): void {
    const now = performance.now();
    const isDue = now - this.#shownAt >= (process.stderr.isTTY ? REDRAW_MS : LOG_MS);
    if (!isDue && !(process.stderr.isTTY && block >= target)) return;
    this.#shownAt = now;
    const blocksPerSecond = Math.max(1, block - start) / this.seconds;
    const secondsLeft = Math.max(0, target - block) / blocksPerSecond;
    if (!process.stderr.isTTY) {
      log.info("Progress.", {
        block,
        target,
        rows,
        blocksPerSecond: Math.round(blocksPerSecond),
        secondsLeft: Math.round(secondsLeft),
      });
    } else if (block >= target) {
      showStatus(`at block ${count(block)}, ${count(rows)} rows`);
    } else {
      const done = Math.max(0, block - start) / (target - start);
      const bar = "█".repeat(Math.floor(done * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
      showStatus(
        `${bar} ${Math.floor(done * 100)}%  block ${count(block)}  ${count(blocksPerSecond)}/s  ${duration(secondsLeft)} left`,
      );
    }
  }

  end(): void {
    showStatus("");
  }
}
