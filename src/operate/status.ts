// The one value behind /readyz, /metrics, the page and `blockrows status`.
import type { BlockHeader } from "../rows/row.js";
import { backlogOf, type StreamRecord } from "../stream/directory/outbox.js";
import type { ChainView } from "../stream/head.js";
import { count, duration, gibibytes } from "../support/words.js";
import type { Activity, Reorg, SinkActivity } from "./activity.js";

export const DEFAULT_MAX_AGE_SECONDS = 60;
/** Beyond this a run is catching up, whatever its blocks' timestamps say. */
const MAX_LAG_BLOCKS = 64;
/** A sink of final blocks gets them in bursts, and may gather them before it writes. */
const FINAL_SINK_DELAY_SECONDS = 900;
const LOW_DISK_SHARE = 0.1;

export const SINK_STATES = ["following", "waiting", "late", "retrying", "set-aside", "stopped", "dormant"] as const;

/** What a state directory holds. */
export interface Standing extends ChainView {
  readonly head: number | undefined;
  readonly streams: readonly StreamRecord[];
}

export interface SinkStatus {
  readonly name: string;
  readonly streamId: string;
  readonly state: (typeof SINK_STATES)[number];
  readonly cause?: string;
  /** The last block and offset that the sink has acknowledged. */
  readonly block?: number;
  readonly offset: number;
  readonly backlog: number;
  /** How long the oldest message of the backlog has waited. */
  readonly delaySeconds: number;
}

export interface Status {
  /** Unix milliseconds. */
  readonly at: number;
  readonly running: boolean;
  readonly ready: boolean;
  /** The chain's half of being ready: it has caught up, and the chain moves. */
  readonly atTip: boolean;
  /** Why it is not ready. */
  readonly problems: readonly string[];
  /** What needs a look though it is. */
  readonly warnings: readonly string[];
  readonly chainId: number;
  readonly block?: BlockHeader;
  readonly blockAgeSeconds?: number;
  readonly finalized?: number;
  readonly head?: number;
  readonly sinks: readonly SinkStatus[];
  readonly distrusted: readonly string[];
  readonly disk?: { readonly freeBytes: number; readonly totalBytes: number };
  /** These count from the start of the process. */
  readonly rows: Activity["rows"];
  readonly reorgDepths: Activity["reorgDepths"];
  readonly rpc: Activity["rpc"];
  readonly audit?: Activity["audit"];
  readonly checkpoint?: Activity["checkpoint"];
  /** Newest first. */
  readonly recentReorgs: readonly Reorg[];
}

interface Readings {
  readonly standing: Standing;
  readonly activity: Activity;
  readonly running: boolean;
  readonly disk: Status["disk"];
  readonly now: number;
}

export function statusOf(readings: Readings): Status {
  const { standing, activity, running, disk, now } = readings;
  const { chainId, tip, anchor, head, distrusted } = standing;
  const sinks = standing.streams.map((stream) => sinkStatus(stream, activity.sinks[stream.id], readings));
  const ofChain = chainProblem(readings);
  const problems = running
    ? [ofChain, ...sinks.map(sinkProblem)].filter((problem) => problem !== undefined)
    : ["No run is using this state directory."];
  return {
    at: now,
    running,
    ready: problems.length === 0,
    atTip: running && !ofChain,
    problems,
    warnings: warningsOf(readings),
    chainId,
    block: tip,
    blockAgeSeconds: tip && ageOf(tip, now),
    finalized: anchor?.number,
    head,
    sinks,
    distrusted,
    disk,
    rows: activity.rows,
    reorgDepths: activity.reorgDepths,
    rpc: activity.rpc,
    audit: activity.audit,
    checkpoint: activity.checkpoint,
    recentReorgs: activity.recentReorgs,
  };
}

function warningsOf({ standing: { distrusted }, activity: { rpc }, running, disk }: Readings): string[] {
  return [
    running && rpc.trouble && `RPC requests keep failing: ${rpc.trouble}.`,
    distrusted.length > 0 && `Keys whose rows differ from the chain's getters: ${count(distrusted.length)}.`,
    disk && disk.freeBytes < disk.totalBytes * LOW_DISK_SHARE && `The disk has ${gibibytes(disk.freeBytes)} left.`,
  ].filter((warning) => typeof warning === "string");
}

const ageOf = ({ timestamp }: BlockHeader, now: number) => Math.max(0, now / 1000 - timestamp);

function chainProblem({ standing: { tip, head = 0 }, activity, now }: Readings): string | undefined {
  if (!tip || activity.advancedAt === undefined) return "Waiting for the source.";
  const lag = head - tip.number;
  // The second clock is for a chain whose timestamps run ahead.
  const age = Math.max(ageOf(tip, now), (now - activity.advancedAt) / 1000);
  if (lag > MAX_LAG_BLOCKS) return `Catching up: ${count(lag)} blocks behind the head.`;
  if (age <= activity.maxAgeSeconds) return undefined;
  return `Block ${count(tip.number)} is ${duration(age)} old: the chain, the source or the run has stalled.`;
}

function sinkStatus(stream: StreamRecord, sink: SinkActivity | undefined, readings: Readings): SinkStatus {
  const { activity, running, now } = readings;
  const { name, id, phase, finalOnly, acknowledged } = stream;
  const backlog = backlogOf(stream);
  const delaySeconds = running && backlog > 0 ? Math.max(0, now - (sink?.waitingSince ?? now)) / 1000 : 0;
  const maxDelay = Math.max(activity.maxAgeSeconds, finalOnly ? FINAL_SINK_DELAY_SECONDS : 0);
  // The first of these that holds is the state.
  const conditions = [
    ["dormant", !sink],
    ["stopped", sink?.stopped],
    ["set-aside", phase === "behind" && stream.setAside],
    ["retrying", sink?.cause !== undefined],
    ["waiting", phase !== "following"],
    ["late", delaySeconds > maxDelay],
  ] as const;
  return {
    name,
    streamId: id,
    state: conditions.find(([, holds]) => holds)?.[0] ?? "following",
    cause: sink?.cause,
    block: acknowledged.through < 0 ? undefined : acknowledged.through,
    offset: acknowledged.offset,
    backlog,
    delaySeconds,
  };
}

function sinkProblem({ name, state, cause, delaySeconds }: SinkStatus): string | undefined {
  return {
    following: undefined,
    dormant: undefined,
    waiting: `The stream of ${name} has not reached the chain's tip.`,
    late: `${name} is ${duration(delaySeconds)} behind.`,
    retrying: `${name} fails and is tried again: ${cause}`,
    "set-aside": `${name} fell too far behind and is set aside.`,
    stopped: `${name} has stopped: ${cause}`,
  }[state];
}
