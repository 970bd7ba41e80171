import type { Project } from "../../manifest/project.js";
import type { Clock } from "../../support/clock.js";
import type { Log } from "../../support/log.js";
import type { FailureKind } from "./failure.js";
import type { Connect } from "./transport.js";

export interface RpcObserver {
  /** Once for each call sent, so a batch counts many times. */
  onCall(method: string): void;
  onError(kind: FailureKind): void;
  /** Called when health changes. It starts as good. */
  onHealth(ok: boolean, reason?: string): void;
}

export interface RpcOptions {
  readonly project: Project;
  /** `http(s)://` or `ws(s)://`. The first leads at the tip until it fails or falls behind. */
  readonly urls: readonly string[];
  /** The number that messages call the first by, where these are only some of the user's. */
  readonly firstPosition?: number;
  /** Sent to every endpoint. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Requests a second to each endpoint. A batch is one request. */
  readonly maxRps?: number;
  readonly pollIntervalMs?: number;
  /** Logs count as final only once two endpoints agree on them. */
  readonly crossCheck?: boolean;
  /** How long one piece of work may keep failing: a minute, unless given. A run passes `Infinity`. */
  readonly giveUpAfterMs?: number;
  /** An endpoint that has never answered counts as an outage, not as a mistake. */
  readonly awaitsFirstContact?: boolean;
  readonly log: Log;
  readonly observer?: RpcObserver;
  readonly connect?: Connect;
  readonly clock?: Clock;
}

export interface RpcSettings extends RpcOptions {
  readonly pollIntervalMs: number;
  readonly giveUpAfterMs: number;
  readonly connect: Connect;
  readonly clock: Clock;
}
