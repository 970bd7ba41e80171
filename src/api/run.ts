import type { Project } from "../manifest/project.js";
import { Monitor } from "../operate/monitor.js";
import { planSinks } from "../sinks/plan.js";
import type { PlannedSink, SinkPlan } from "../sinks/sink.js";
import type { AuditSettings } from "../stream/audit.js";
import type { CheckpointSettings } from "../stream/checkpoints/schedule.js";
import { Meta } from "../stream/directory/meta.js";
import { readState } from "../stream/directory/open.js";
import { Pipeline, type RunJob } from "../stream/pipeline.js";
import { BlockrowsError } from "../support/errors.js";
import { type Log, silentLog } from "../support/log.js";
import { loadProject, type ProjectOptions, recordedProject } from "./project.js";
import { openSource, type SourceOptions, withSource } from "./source.js";
import { takeBaseline, takeCheckpoint } from "./start.js";
import { openPackage, type SubstreamsOptions } from "./substreams.js";

export interface RunOptions
  extends ProjectOptions,
    SourceOptions,
    AuditSettings,
    CheckpointSettings,
    SubstreamsOptions,
    Pick<RunJob, "to" | "newStream" | "maxBacklog" | "onProgress">,
    Partial<Pick<RunJob, "log" | "signal">> {
  /** The state directory, on a local disk. */
  readonly state: string;
  /** URIs such as `pubsub://PROJECT/TOPIC`, or sinks of your own. */
  readonly sinks: readonly (string | SinkPlan)[];
  /** Where a sink's stream begins when the directory first sees it. */
  readonly from?: PlannedSink["from"];
  /** `HOST:PORT`, or a port on loopback, for health, metrics, the snapshot and the page. */
  readonly listen?: string;
  /** How old the newest block may be while the run counts as ready. */
  readonly maxAgeSeconds?: number;
  /** Starts a new state directory from getters at this final block, in place of history. */
  readonly baseline?: number | "latest";
}

/**
 * Follows the chain until the signal aborts, or until every sink has block `to`.
 *
 * @example
 * await run({ network: "mainnet", rpc, state: "state", sinks: ["pubsub://my-project/rows"], signal });
 */
export async function run(options: RunOptions): Promise<void> {
  const { state: directory, listen, log = silentLog, signal = new AbortController().signal } = options;
  const packaged = await openPackage(options, log, "run");
  const { project: listed, network } = packaged
    ? { project: packaged.project, network: undefined }
    : projectOfRun(options);
  const sinks = await planSinks(options.sinks, listed.tables, options.from);
  checkStart(options, sinks, packaged !== undefined);
  const monitor = new Monitor(directory, listed.manifest.chainId, options.maxAgeSeconds);
  const onProgress: RunJob["onProgress"] = (progress) => {
    monitor.onProgress(progress);
    options.onProgress?.(progress);
  };
  const job = { ...options, sinks, directory, network, log, signal, onProgress };
  // The server comes first, and a served run waits for its provider, so that an outage causes no restarts.
  const server = listen === undefined ? undefined : await serve(listen, monitor, log);
  const service = { observer: monitor.rpc, awaitsFirstContact: server !== undefined };
  const open = (project: Project) => openSource(project, packaged ?? options, log, "run", service);
  try {
    const { project, start: baseline } = await takeBaseline(listed, open, job);
    await withSource(open(project), async (source) => {
      // A wrong endpoint is refused before the directory is touched.
      await source.heights(signal);
      const start = baseline ?? (await takeCheckpoint(project, source, job));
      await monitor.run(Pipeline.open({ ...job, project, source, start }));
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await server?.close();
  }
}

function checkStart({ to = Infinity, baseline }: RunOptions, sinks: readonly PlannedSink[], isPackaged: boolean): void {
  const late = sinks.find(({ from }) => typeof from === "number" && from > to);
  if (late) throw new BlockrowsError(`--from ${late.from} is above --to ${to}: give the earlier block first.`);
  if (isPackaged && baseline !== undefined) {
    throw new BlockrowsError(
      "--baseline calls getters, which Substreams cannot: give --rpc URL, or --from-checkpoint.",
    );
  }
}

async function serve(address: string, monitor: Monitor, log: Log) {
  const { serveRun } = await import("../operate/server.js");
  const server = await serveRun(address, monitor);
  log.info("Listening.", { url: server.url });
  return server;
}

/** A shipped network that a later release changes stays as the directory recorded it. */
function projectOfRun(options: RunOptions): { project: Project; network?: string } {
  const project = loadProject(options);
  if (options.network === undefined) return { project };
  const network = [
    options.network.toLowerCase(),
    ...(options.only ? project.modules.map(({ module }) => module.name) : []),
  ].join(" ");
  const owner = readState(options.state, (database) => new Meta(database).get("owner"), { mayBeEmpty: true });
  if (owner?.network !== network) return { project, network };
  return { project: recordedProject(owner.manifest, options), network };
}
