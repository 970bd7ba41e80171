import { sleep, until } from "../../support/clock.js";
import type { Heights } from "../source.js";
import { headerCall, type LinkedHeader, readHeader } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { asFailure, Failure } from "./failure.js";
import { Finality } from "./finality.js";
import type { Job, Pool } from "./pool.js";

const SURVEY_INTERVAL_MS = 2000;
const SURVEY_GRACE_MS = 2000;
/** Further looks before the chain is believed to be lower than a caller needs. */
const SECOND_OPINIONS = 12;

export interface View {
  readonly head: LinkedHeader;
  readonly finalized: number;
}

/** Watches the endpoints' heads and finality, and chooses which of them leads. */
export class Heads {
  readonly finality: Finality;
  readonly #sleepers = new Set<() => void>();
  #surveyedAt = -Infinity;
  /** The count of pushed heads. */
  pushes = 0;

  constructor(private readonly pool: Pool) {
    this.finality = new Finality(pool);
  }

  /** The highest that several answers give, since any one may come from a backend that is behind. */
  async heights(signal: AbortSignal, wanted = 0): Promise<Heights> {
    const { clock } = this.pool.settings;
    const best = { head: 0, finalized: 0 };
    const note = ({ head, finalized }: View) => {
      best.head = Math.max(best.head, head.number);
      best.finalized = Math.max(best.finalized, finalized);
    };
    const look = async () => note(await this.pool.run({ signal }, (endpoint) => this.#ask(endpoint, { signal })));
    const others = this.pool.endpoints.length > 1 ? this.pool.endpoints : [];
    const survey = Promise.all(others.map((other) => this.#ask(other, { signal }).then(note, asFailure)));
    const looks = Promise.all([look(), look(), look()]);
    await Promise.all([looks, Promise.race([survey, looks.then(() => sleep(clock, SURVEY_GRACE_MS, signal))])]);
    for (let i = 0; i < SECOND_OPINIONS && best.finalized < wanted; i++) {
      await sleep(clock, 10 * i, signal);
      await look();
    }
    return best;
  }

  /** The leading endpoint's view. Another takes the lead when it fails or falls behind. */
  async look(job: Job): Promise<View> {
    const { pool } = this;
    for (const { wire } of pool.endpoints) wire.transport.onHead?.(this.#wake);
    this.#survey(job);
    const view = await pool.run(job, async (endpoint) => {
      const answer = await this.#ask(endpoint, job);
      pool.lead = endpoint;
      return answer;
    });
    const ahead = pool.endpoints.find(({ head, well }) => head > view.head.number && well);
    if (!ahead) return view;
    const other = await ahead.attempt(() => this.#ask(ahead, job)).catch(asFailure);
    if (other instanceof Failure) ahead.head = -1;
    if (other instanceof Failure || other.head.number <= view.head.number) return view;
    pool.lead = ahead;
    return other;
  }

  /** Waits for the time to pass, or for a head beyond the first `pushes` to be pushed. */
  async wait(ms: number, pushes: number, signal: AbortSignal): Promise<void> {
    await until(signal, (done) => {
      const cancel = () => {
        cancelTimer();
        this.#sleepers.delete(wake);
      };
      const wake = () => {
        cancel();
        done();
      };
      const cancelTimer = this.pool.settings.clock.after(pushes === this.pushes ? ms : 0, wake);
      this.#sleepers.add(wake);
      return cancel;
    });
  }

  readonly #wake = () => {
    this.pushes++;
    for (const wake of this.#sleepers) wake();
  };

  #survey(job: Job): void {
    const { endpoints, lead, settings } = this.pool;
    if (settings.clock.steadyNow() - this.#surveyedAt < SURVEY_INTERVAL_MS) return;
    this.#surveyedAt = settings.clock.steadyNow();
    for (const endpoint of endpoints) {
      if (endpoint !== lead) this.pool.inBackground(endpoint, job, () => this.#ask(endpoint, job));
    }
  }

  async #ask(endpoint: Endpoint, job: Job): Promise<View> {
    const tags = this.finality.goesByTag ? (["finalized", "latest"] as const) : (["latest"] as const);
    const { results } = await endpoint.send(tags.map(headerCall), job);
    const head = readHeader(results.at(-1), "latest");
    return { head, finalized: this.finality.note(endpoint, head.number, results[0]) };
  }
}
