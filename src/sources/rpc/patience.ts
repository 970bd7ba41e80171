import { sleep } from "../../support/clock.js";
import { BlockrowsError } from "../../support/errors.js";
import type { Failure, FailureKind } from "./failure.js";
import type { RpcSettings } from "./options.js";

const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 5000;
const UNHEALTHY_AFTER_MS = 5000;
const REMINDER_MS = 60_000;
/** An address that has never been reached is more likely a mistake than an outage. */
const FIRST_CONTACT_MS = { replay: 5000, run: 30_000 };
/** Long enough to reach any archive node behind a load balancer, and for a new block's state to appear. */
const MISSING_STATE_MS = 10_000;

/** Waiting seldom mends a malformed answer. */
const BAD_ANSWER_MS = 10_000;

const REMEDIES: Partial<Record<FailureKind, string>> = {
  unreachable: "check the URL and its key, and that the node is up",
  missing_state: "it has pruned blocks that are needed, so use an archive node",
  rate_limit: "lower --max-rps, or add another endpoint",
  disagreement: "replace the endpoint that is wrong, or add a third",
};

/** Unhealthy while any piece of work is stuck. */
export class Health {
  readonly #stuck = new Set<Patience>();
  #ok = true;
  #warnedAt = 0;

  constructor(
    readonly settings: RpcSettings,
    /** Whether any endpoint has ever answered. */
    readonly contacted: () => boolean,
  ) {}

  stuck(work: Patience, reason: string): void {
    const { clock, log, observer } = this.settings;
    if (this.#ok) observer?.onHealth(false, reason);
    if (this.#ok || clock.steadyNow() - this.#warnedAt >= REMINDER_MS) {
      log.warn("RPC requests keep failing, and are tried again.", { reason });
      this.#warnedAt = clock.steadyNow();
    }
    this.#ok = false;
    this.#stuck.add(work);
  }

  release(work: Patience, recovered: boolean): void {
    this.#stuck.delete(work);
    if (this.#ok || this.#stuck.size > 0 || !recovered) return;
    this.#ok = true;
    this.settings.log.info("RPC requests succeed again.");
    this.settings.observer?.onHealth(true);
  }
}

/** The failures of one piece of work: how long to wait after each, and when to give up. */
export class Patience {
  #since: number | undefined;
  #stateMissingSince: number | undefined;

  constructor(private readonly health: Health) {}

  /** Waits before the next try, longer after more `failures`, or throws the error that ends the work. */
  async endure(failure: Failure, failures: number, signal: AbortSignal): Promise<void> {
    const { clock, giveUpAfterMs, awaitsFirstContact } = this.health.settings;
    const now = clock.steadyNow();
    this.#since ??= now;
    if (failure.kind === "missing_state") this.#stateMissingSince ??= now;
    const firstContactMs = FIRST_CONTACT_MS[giveUpAfterMs === Infinity ? "run" : "replay"];
    const neverReached = failure.kind === "unreachable" && !awaitsFirstContact && !this.health.contacted();
    const leftMs = Math.min(
      this.#since + giveUpAfterMs - now,
      failure.kind === "bad_answer" && giveUpAfterMs < Infinity ? this.#since + BAD_ANSWER_MS - now : Infinity,
      neverReached ? this.#since + firstContactMs - now : Infinity,
      failure.kind === "missing_state" ? (this.#stateMissingSince ?? now) + MISSING_STATE_MS - now : Infinity,
    );
    const reason = `${failure.endpoint ?? "The node"} ${failure.message}`;
    if (leftMs <= 0) {
      const remedy = REMEDIES[failure.kind] ?? "try again later, or use another provider";
      throw new BlockrowsError(`${reason}, after ${Math.round((now - this.#since) / 1000)} s of trying: ${remedy}.`);
    }
    if (now - this.#since >= UNHEALTHY_AFTER_MS) this.health.stuck(this, reason);
    const backoffMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 1.6 ** (failures - 1));
    await sleep(clock, Math.ceil(Math.min(leftMs, backoffMs * (0.5 + clock.random() / 2))), signal);
  }

  /** The work moved on, or was dropped. */
  reset(recovered = true): void {
    this.#since = this.#stateMissingSince = undefined;
    this.health.release(this, recovered);
  }
}
