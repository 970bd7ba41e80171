// When a row may be called current.
import type { BlockHeader } from "../rows/row.js";
import type { LedgerOptions } from "./ledger.js";
import type { AnyRow, EntityMessage, StreamHead } from "./messages.js";
import type { Stream } from "./stream.js";
import type { Fault, TableState } from "./table-state.js";

/**
 * Besides a row's own faults: `no-head` when no stream has announced itself, `behind` while messages are missing,
 * `old` when the stream's block is too old, and `split` when a view's tables stand at different blocks.
 */
export type StaleReason = Fault | "no-head" | "behind" | "old" | "split";

export interface Stale {
  readonly status: "stale";
  readonly reason: StaleReason;
}

/** Only a current answer has a row. `unknown` means that none is held: never seen, deleted, or finished and evicted. */
export type Answer<Row = AnyRow> =
  { readonly status: "current"; readonly row: Row } | Stale | { readonly status: "unknown" };

export interface Freshness extends Pick<LedgerOptions, "guarantee" | "now"> {
  readonly maxAgeSeconds: number;
}

const UNKNOWN = { status: "unknown" } as const;

const stale = (reason: StaleReason): Stale => ({ status: "stale", reason });

/** Why a stream's rows cannot be called current, or nothing if they can. */
export function doubtAbout(stream: Stream | undefined, freshness: Freshness): StaleReason | undefined {
  if (!stream) return "no-head";
  const { head, vouching, rewound } = stream.state;
  // A block's time can lie ahead of the clock, and must not keep a dead sink's rows current.
  const isRecent = (candidate: StreamHead | undefined) =>
    candidate !== undefined &&
    freshness.now() - Math.min(candidate.timestamp * 1000, candidate.sent_at) <= freshness.maxAgeSeconds * 1000;
  if (rewound) return "rewound";
  const isVouchedFor =
    freshness.guarantee === "per-key" ? isRecent(head ?? vouching) : isRecent(vouching) && !stream.untracked;
  if (isVouchedFor) return undefined;
  if (!head && !vouching) return "no-head";
  return freshness.guarantee === "complete" && stream.missingOffset !== undefined ? "behind" : "old";
}

function answerFrom(state: TableState, key: string, message: EntityMessage | undefined): Answer {
  const fault = state.faultOf(key, message);
  if (fault) return stale(fault);
  return message?.action === "APPLY" && !message.row.deleted ? { status: "current", row: message.row } : UNKNOWN;
}

/** From the key's last message, whether or not the rest of its block has arrived. */
export function latestAnswer(state: TableState | undefined, key: string, freshness: Freshness): Answer {
  if (!state) return UNKNOWN;
  const latest = state.entries.get(key)?.latest;
  const answer = answerFrom(state, key, latest);
  if (answer.status !== "current") return answer;
  if (state.owner?.staging.orphans(latest?.commit_offset ?? 0, answer.row.global_sequence)) return stale("undone");
  const doubt = doubtAbout(state.owner, freshness);
  return doubt ? stale(doubt) : answer;
}

/** From the key's last message in a whole block. Ask `commonBlock` first. */
export function promotedAnswer(state: TableState, key: string): Answer {
  return answerFrom(state, key, state.entries.get(key)?.promoted);
}

/** The recent block at whose end all these tables stand. */
export function commonBlock(states: readonly TableState[], freshness: Freshness): BlockHeader | Stale {
  let common: BlockHeader | undefined;
  for (const { owner } of states) {
    const doubt = doubtAbout(owner, freshness);
    if (doubt) return stale(doubt);
    const block = owner?.state.block;
    if (!block) return stale("unreadable");
    if (common && common.hash !== block.hash) return stale("split");
    common = block;
  }
  return common ?? stale("no-head");
}
