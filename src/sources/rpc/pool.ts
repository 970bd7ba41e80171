import { Endpoint, MAX_BATCH } from "./endpoint.js";
import { asFailure, Failure } from "./failure.js";
import { chunks } from "./limit.js";
import type { RpcSettings } from "./options.js";
import { Health, Patience } from "./patience.js";
import { MAX_CONCURRENCY } from "./throttle.js";

/** Tries at the tip, before the follower looks at the head again. */
export const TIP_TRIES = 4;
const LEAD_TRIES = 2;
/** Being unwell counts against an endpoint as much as this many failures of the work in hand. */
const UNWELL_RANK = 2.5;

export interface Job {
  readonly signal: AbortSignal;
  /**
   * The follower's patience, for work on blocks that may be orphaned.
   * Such work goes to the leading endpoint, and soon throws its `Failure`.
   */
  readonly atTip?: Patience;
}

/** The endpoints, and the loop that tries work on them. */
export class Pool {
  readonly endpoints: readonly Endpoint[];
  readonly health: Health;
  /** Whose view of the tip is followed. */
  lead: Endpoint;
  readonly #busyInBackground = new Set<Endpoint>();
  #fatal: unknown;

  constructor(readonly settings: RpcSettings) {
    this.endpoints = settings.urls.map((url, i) => new Endpoint(url, i + (settings.firstPosition ?? 1), settings));
    this.lead = this.endpoints[0] as Endpoint;
    this.health = new Health(settings, () => this.endpoints.some(({ contacted }) => contacted));
  }

  /** Tries a task until it passes. The first try starts before this returns. */
  async run<T>({ signal, atTip }: Job, task: (endpoint: Endpoint, failures: number) => Promise<T>): Promise<T> {
    const patience = atTip ?? new Patience(this.health);
    const tried: Endpoint[] = [];
    try {
      for (;;) {
        if (this.#fatal) throw this.#fatal;
        const keepsLead = atTip && tried.length < LEAD_TRIES && this.lead.well;
        const endpoint = keepsLead ? this.lead : this.#pick(tried);
        if (endpoint.well) this.#revive({ signal });
        try {
          const result = await endpoint.attempt(() => task(endpoint, tried.length));
          if (!atTip) patience.reset();
          return result;
        } catch (error) {
          const failure = asFailure(error);
          if (failure.adapted) continue;
          tried.push(endpoint);
          const spent = tried.length >= TIP_TRIES + this.endpoints.length - 1;
          if (atTip && spent && failure.kind !== "rate_limit") throw failure;
          await patience.endure(failure, tried.length, signal);
        }
      }
    } finally {
      if (!atTip) patience.reset(false);
    }
  }

  /**
   * Gets a value for each item, in concurrent batches. `ask` gives a value or a `Failure` for each of its items.
   * What has passed is kept, and a batch that keeps failing whole is asked for in ever smaller parts.
   */
  async each<Item, Value>(
    job: Job,
    items: readonly Item[],
    ask: (endpoint: Endpoint, items: Item[], failures: number) => Promise<(Value | Failure)[]>,
  ): Promise<Value[]> {
    const values = Array<Value>(items.length);
    const finish = async (batch: number[]) => {
      let size = MAX_BATCH;
      for (let open = batch; open.length > 0; open = open.filter((i) => !(i in values))) {
        await this.run(job, async (endpoint, failures) => {
          if (failures >= TIP_TRIES - 1) size = Math.ceil(Math.min(size, open.length) / 2);
          const asked = open.slice(0, size);
          const answers = await ask(
            endpoint,
            asked.map((i) => items[i] as Item),
            failures,
          );
          if (answers.every((answer) => answer instanceof Failure)) throw answers[0];
          for (const [k, answer] of answers.entries())
            if (!(answer instanceof Failure)) values[asked[k] as number] = answer;
        });
        size = Math.min(MAX_BATCH, size + Math.ceil(size / 4));
      }
    };
    const batches = chunks([...items.keys()], MAX_BATCH).values();
    const work = async () => {
      for (const batch of batches) await finish(batch);
    };
    const workers = Math.min(Math.ceil(items.length / MAX_BATCH), MAX_CONCURRENCY * this.endpoints.length);
    await Promise.all(Array.from({ length: workers }, work));
    return values;
  }

  /** Tries a task once and waits for nothing, so that an endpoint that hangs delays no work. */
  inBackground(endpoint: Endpoint, { signal }: Job, task: () => Promise<unknown>): void {
    if (endpoint.resting || this.#busyInBackground.has(endpoint)) return;
    this.#busyInBackground.add(endpoint);
    endpoint
      .attempt(task)
      .catch((error) => {
        if (!(error instanceof Failure || signal.aborted)) this.#fatal = error;
      })
      .finally(() => this.#busyInBackground.delete(endpoint));
  }

  /** An endpoint that is down gets work again only after it has answered a trivial call. */
  #revive(job: Job): void {
    for (const endpoint of this.endpoints) {
      if (!endpoint.well) this.inBackground(endpoint, job, () => endpoint.send([["eth_chainId"]], job));
    }
  }

  /** The endpoint that is well and has failed this work least, then the least busy. */
  #pick(tried: readonly Endpoint[]): Endpoint {
    const failuresOf = (endpoint: Endpoint) => tried.filter((other) => other === endpoint).length;
    const rank = (endpoint: Endpoint) => failuresOf(endpoint) + (endpoint.well ? 0 : UNWELL_RANK);
    return this.endpoints.reduce((a, b) => ((rank(a) - rank(b) || a.load - b.load) <= 0 ? a : b));
  }
}
