const MAX_PROBE_INTERVAL = 64;

/**
 * How much an endpoint takes at once, learned from its refusals.
 * A refusal may be due to a dense stretch or an outage, so now and then one request tries for twice as much.
 */
export class Limit {
  #hard: number;
  #soft = Infinity;
  #probeInterval = 2;
  #untilProbe = 0;

  constructor(hard = Infinity) {
    this.#hard = hard;
  }

  get value(): number {
    return Math.min(this.#hard, this.#soft);
  }

  /** How much of `wanted` the next request should ask for. */
  next(wanted: number): number {
    const most = Math.min(wanted, this.#hard);
    if (most <= this.#soft || --this.#untilProbe > 0) return Math.min(most, this.#soft);
    this.#untilProbe = this.#probeInterval;
    return Math.min(most, this.#soft * 2);
  }

  accepted(size: number): void {
    if (size <= this.#soft) return;
    this.#soft = size;
    this.#probeInterval = 2;
    this.#untilProbe = 0;
  }

  /** A limit that the endpoint states is for good. */
  refused(size: number, stated?: number): void {
    if (stated && stated < size) this.#hard = Math.min(this.#hard, stated);
    else if (size <= this.#soft) this.#soft = Math.max(1, Math.floor(size / 2));
    else this.#probeInterval = Math.min(MAX_PROBE_INTERVAL, this.#probeInterval * 2);
    this.#untilProbe = this.#probeInterval;
  }
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}
