import type { Snapshot } from "./snapshot.js";
import type { StreamStatus } from "./types.js";

const FIRST_PATIENCE_MS = 15_000;
const LONGEST_PATIENCE_MS = 300_000;

interface Mended {
  streams(): StreamStatus[];
  restore(snapshot: Snapshot): Promise<void>;
}

/** Fills with a snapshot what a subscription will never deliver: what came before it, or what it has lost. */
export class GapMender {
  /** A snapshot may also hold other sinks' streams, and a newer one would displace ours. So each waits for its stream. */
  #waiting: readonly Snapshot[];
  #patienceMs = FIRST_PATIENCE_MS;
  #waitingSince: number;
  /** Since when each stream has lacked one and the same offset. */
  #gaps = new Map<string, number>();

  constructor(
    private readonly consumer: Mended,
    first: readonly Snapshot[],
    private readonly read: () => Promise<readonly Snapshot[]>,
    private readonly now: () => number = Date.now,
  ) {
    this.#waiting = first;
    this.#waitingSince = now();
  }

  /** Call it every so often. It reads the snapshot again, less and less often, while a stream stays stuck. */
  async mend(): Promise<void> {
    await this.#restoreWaiting();
    if (!this.#isStuck()) return;
    this.#gaps.clear();
    this.#patienceMs = Math.min(2 * this.#patienceMs, LONGEST_PATIENCE_MS);
    this.#waiting = await this.read();
    this.#waitingSince = this.now();
  }

  async #restoreWaiting(): Promise<void> {
    const streams = this.consumer.streams();
    const due = this.#waiting.filter(({ stream_id }) => streams.some(({ streamId }) => streamId === stream_id));
    const expired = streams.length > 0 && this.now() - this.#waitingSince > LONGEST_PATIENCE_MS;
    this.#waiting = expired ? [] : this.#waiting.filter((snapshot) => !due.includes(snapshot));
    for (const snapshot of due) await this.consumer.restore(snapshot);
  }

  /** Notes the gaps that there are now, and says whether one has lasted too long. */
  #isStuck(): boolean {
    const lacking = this.consumer.streams().filter(({ missingOffset }) => missingOffset !== undefined);
    const gaps = lacking.map(({ streamId, missingOffset }) => `${streamId} ${missingOffset}`);
    this.#gaps = new Map(gaps.map((gap) => [gap, this.#gaps.get(gap) ?? this.now()]));
    if (gaps.length === 0) this.#patienceMs = FIRST_PATIENCE_MS;
    return [...this.#gaps.values()].some((since) => this.now() - since >= this.#patienceMs);
  }
}
