import { planSinks } from "../sinks/plan.js";
import type { SinkPlan } from "../sinks/sink.js";
import { type ReplayJob, replayRange } from "../stream/replay.js";
import { BlockrowsError } from "../support/errors.js";
import { silentLog } from "../support/log.js";
import { loadProject, type ProjectOptions } from "./project.js";
import { openSource, type SourceOptions, withSource } from "./source.js";
import { openPackage, type SubstreamsOptions } from "./substreams.js";

export interface ReplayOptions
  extends ProjectOptions,
    SourceOptions,
    SubstreamsOptions,
    Pick<ReplayJob, "from" | "to" | "state" | "fromCheckpoint" | "onProgress">,
    Partial<Pick<ReplayJob, "log" | "signal">> {
  /** URIs such as `sqlite:rows.db`, or sinks of your own. */
  readonly sinks: readonly (string | SinkPlan)[];
}

/**
 * Writes the rows of a range of final blocks, both ends included.
 *
 * @example
 * await replay({ network: "mainnet", only: ["morpho"], rpc, from: 19_000_000, to: 19_100_000, sinks: ["sqlite:rows.db"] });
 */
export async function replay(options: ReplayOptions): Promise<{ rows: number }> {
  const {
    from,
    to,
    state,
    fromCheckpoint,
    onProgress,
    log = silentLog,
    signal = new AbortController().signal,
  } = options;
  const packaged = await openPackage(options, log, "task");
  const project = packaged?.project ?? loadProject(options);
  const sinks = await planSinks(options.sinks, project.tables);
  if (sinks.some((sink) => sink.from !== undefined)) {
    throw new BlockrowsError(
      "A sink's ?from= is for run: remove it, since a replay gives every sink the range of --from and --to.",
    );
  }
  return withSource(openSource(project, packaged ?? options, log, "task"), (source) =>
    replayRange({ project, source, sinks, from, to, state, fromCheckpoint, log, signal, onProgress }),
  );
}
