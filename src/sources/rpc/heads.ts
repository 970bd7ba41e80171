import { sleep, until } from "../../support/clock.js";
import type { Heights } from "../source.js";
import { headerCall, type LinkedHeader, orFailure, readHeader } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { asFailure, Failure, type FailureKind } from "./failure.js";
import type { Job, Pool } from "./pool.js";
import type { RpcCall } from "./wire.js";

/** Finality where neither the manifest nor any node states one. */
const FALLBACK_DEPTH = 64;
/** So many refusals of the `finalized` tag, over so long, tell a node without it from a brief failure. */
const TAG_REFUSALS = { count: 5, ms: 2000 };
const NOT_ABOUT_THE_TAG: readonly FailureKind[] = ["rate_limit", "transport", "timeout", "unreachable"];
const SURVEY_INTERVAL_MS = 2000;
const SURVEY_GRACE_MS = 2000;
/** Further looks before the chain is believed to be lower than a caller needs. */
const SECOND_OPINIONS = 12;

export interface View {
  readonly head: LinkedHeader;
  readonly finalized: number;
}

/** The call by which a backend shows how far its own chain is final. */
export interface FinalityProof {
  readonly call: RpcCall;
  read(reply: unknown): number;
}

/** Watches the endpoints' heads and finality, and chooses which of them leads. */
export class Heads {
  readonly #tagRefusals = new Map<Endpoint, number[]>();
  readonly #sleepers = new Set<() => void>();
  #surveyedAt = -Infinity;
  /** The count of pushed heads. */
  pushes = 0;

  constructor(private readonly pool: Pool) {}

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

  finalityProof(endpoint: Endpoint): FinalityProof {
    const depth = this.#depthOf(endpoint);
    const tag = depth === undefined ? "finalized" : "latest";
    return { call: headerCall(tag), read: (reply) => Math.max(0, readHeader(reply, tag).number - (depth ?? 0)) };
  }

  readonly #wake = () => {
    this.pushes++;
    for (const wake of this.#sleepers) wake();
  };

  #depthOf(endpoint: Endpoint): number | undefined {
    const { finality } = this.pool.settings.project.manifest;
    return finality ?? (endpoint.knowsFinalizedTag === false ? FALLBACK_DEPTH : undefined);
  }

  #survey(job: Job): void {
    const { endpoints, lead, settings } = this.pool;
    if (settings.clock.steadyNow() - this.#surveyedAt < SURVEY_INTERVAL_MS) return;
    this.#surveyedAt = settings.clock.steadyNow();
    for (const endpoint of endpoints) {
      if (endpoint !== lead) this.pool.inBackground(endpoint, job, () => this.#ask(endpoint, job));
    }
  }

  async #ask(endpoint: Endpoint, job: Job): Promise<View> {
    const byTag = this.pool.settings.project.manifest.finality === undefined;
    const calls = byTag ? [headerCall("finalized"), headerCall("latest")] : [headerCall("latest")];
    const { results } = await endpoint.send(calls, job);
    const head = readHeader(results.at(-1), "latest");
    const tagged = byTag ? this.#readTag(endpoint, results[0]) : undefined;
    const depth = this.#depthOf(endpoint);
    endpoint.head = head.number;
    if (tagged !== undefined) endpoint.finalized = Math.min(tagged, head.number);
    else if (depth !== undefined) endpoint.finalized = Math.max(0, head.number - depth);
    // A guess gives way to any node that knows.
    const knowing = this.pool.endpoints.filter(({ knowsFinalizedTag }) => knowsFinalizedTag);
    const trusted = tagged === undefined && knowing.length > 0 ? knowing : [endpoint];
    return { head, finalized: Math.min(head.number, Math.max(...trusted.map(({ finalized }) => finalized))) };
  }

  #readTag(endpoint: Endpoint, reply: unknown): number | undefined {
    const header = orFailure(() => readHeader(reply, "finalized"));
    if (!(header instanceof Failure)) {
      endpoint.knowsFinalizedTag = true;
      return header.number;
    }
    if (endpoint.knowsFinalizedTag !== undefined) return undefined;
    if (NOT_ABOUT_THE_TAG.includes(header.kind)) throw header;
    const now = this.pool.settings.clock.steadyNow();
    const times = [...(this.#tagRefusals.get(endpoint) ?? []), now];
    this.#tagRefusals.set(endpoint, times);
    if (times.length < TAG_REFUSALS.count || now - (times[0] as number) < TAG_REFUSALS.ms) throw header;
    endpoint.knowsFinalizedTag = false;
    this.pool.settings.log.warn(
      'The node has no finalized tag, so a depth stands in: set "finality" in the manifest.',
      {
        endpoint: endpoint.label,
        depth: FALLBACK_DEPTH,
      },
    );
    return undefined;
  }
}
