import type { BlockHeader } from "../../rows/row.js";
import type { Clock } from "../../support/clock.js";

/** A node may announce a block some 500 ms before it has all its logs. */
export const SETTLE_MS = 600;
/** A block this far below the head has settled, whenever we first heard of it. */
const SETTLED_DEPTH = 128;
/** So has one whose timestamp is this old when a read starts. */
const SETTLED_AGE_MS = 30_000;

/** Says up to which height blocks have existed long enough for their logs to be whole. */
export class Settling {
  #settled: number | undefined;
  readonly #sightings: { number: number; at: number }[] = [];

  constructor(private readonly clock: Clock) {}

  /** The blocks above this one have been replaced by new ones. */
  restart(keep: number): void {
    this.#settled = Math.min(this.#settled ?? keep, keep);
    this.#sightings.length = 0;
  }

  upTo({ number, timestamp }: BlockHeader): number {
    const now = this.clock.steadyNow();
    this.#settled ??= now - timestamp * 1000 > SETTLED_AGE_MS ? number : -1;
    this.#settled = Math.max(this.#settled, number - SETTLED_DEPTH);
    if (number > (this.#sightings.at(-1)?.number ?? this.#settled)) this.#sightings.push({ number, at: now });
    for (let [oldest] = this.#sightings; oldest && now - oldest.at >= SETTLE_MS; [oldest] = this.#sightings) {
      this.#settled = Math.max(this.#settled, oldest.number);
      this.#sightings.shift();
    }
    return this.#settled;
  }
}
