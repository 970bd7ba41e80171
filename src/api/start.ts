// Where a run's fold begins: at deployment, at a baseline, or at a checkpoint.
import { type Project, withBaseline } from "../manifest/project.js";
import type { PlannedSink } from "../sinks/sink.js";
import type { Source } from "../sources/source.js";
import { checkTakesBaseline, readBaseline } from "../stream/baseline.js";
import type { Checkpoint } from "../stream/checkpoints/checkpoint.js";
import { findCheckpoint } from "../stream/checkpoints/find.js";
import { isUnused } from "../stream/directory/claim.js";
import { Meta } from "../stream/directory/meta.js";
import { readState } from "../stream/directory/open.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { withSource } from "./source.js";

interface StartOptions {
  readonly sinks: readonly PlannedSink[];
  readonly state: string;
  readonly baseline?: number | "latest";
  readonly fromCheckpoint?: string;
  readonly to?: number;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** Gives the project that goes on from the baseline, if one is asked for, and for a new directory its state there. */
export async function takeBaseline(
  listed: Project,
  open: (project: Project) => Promise<Source>,
  options: StartOptions,
): Promise<{ project: Project; start?: Checkpoint }> {
  const { baseline: at, sinks, log, signal } = options;
  if (at === undefined) return { project: listed };
  checkTakesBaseline(listed);
  if (options.fromCheckpoint !== undefined)
    throw new BlockrowsError("Both --baseline and --from-checkpoint say where to start: give one of them.");
  const from = (block: number) => {
    checkBounds(block, sinks, options.to);
    return withBaseline(listed, block);
  };
  const owner = readState(options.state, (database) => new Meta(database).get("owner"), { mayBeEmpty: true });
  // A directory of full history is refused when it is claimed, whatever the block.
  if (owner) return { project: from(at === "latest" ? (owner.identity.baseline ?? 0) : at) };
  if (at !== "latest") checkBounds(at, sinks, options.to);
  const start = await withSource(open(listed), (source) =>
    readBaseline({ project: listed, source, openSource: open, at, log, signal }),
  );
  return { project: from(start.block.number), start };
}

/** A directory that is in use goes on from its own state, so a restart can keep the flag. */
export async function takeCheckpoint(project: Project, source: Source, options: StartOptions) {
  const { state, fromCheckpoint: given, to: atMost = Infinity, log, signal } = options;
  if (given === undefined || readState(state, isUnused, { mayBeEmpty: true }) === false) return undefined;
  const checkpoint = await findCheckpoint({ project, source, given, atMost, log, signal });
  if (!checkpoint) log.warn("No checkpoint will do, so folding starts at deployment.", { folder: given });
  return checkpoint;
}

function checkBounds(baseline: number, sinks: readonly PlannedSink[], to = Infinity): void {
  if (to < baseline) throw new BlockrowsError(`--to ${to} is below the baseline, block ${baseline}: raise it.`);
  const early = sinks.find(({ from }) => typeof from === "number" && from < baseline);
  if (!early) return;
  throw new BlockrowsError(
    `--from ${early.from} is below the baseline, block ${baseline}, before which nothing is known: raise it, or leave it out.`,
  );
}
