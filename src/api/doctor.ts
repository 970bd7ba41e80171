import { identityOf, type Project } from "../manifest/project.js";
import { checkContracts } from "../operate/doctor/contracts.js";
import { estimate } from "../operate/doctor/estimate.js";
import { type Finding, failure } from "../operate/doctor/finding.js";
import { diskOf } from "../operate/read-status.js";
import { checkFolder } from "../sinks/local-file.js";
import { planSinks } from "../sinks/plan.js";
import type { SinkPlan } from "../sinks/sink.js";
import { Probe } from "../sources/rpc/probe.js";
import { explainStorageError } from "../stream/directory/open.js";
import { BlockrowsError } from "../support/errors.js";
import { type Log, silentLog } from "../support/log.js";
import { retryingQuietly } from "../support/waiting.js";
import { count, gibibytes } from "../support/words.js";
import { loadProject, type ProjectOptions } from "./project.js";
import type { SourceOptions } from "./source.js";

/** Someone is waiting at a terminal. */
const PATIENCE_MS = { rpc: 15_000, sink: 5000 };

interface Options extends ProjectOptions, Omit<SourceOptions, "source"> {
  readonly sinks?: readonly string[];
  readonly state?: string;
  readonly to?: number;
  readonly log?: Log;
  readonly signal: AbortSignal;
}

/** Checks a configuration, and changes nothing. Each endpoint is checked alone, so that none hides another's fault. */
export async function* doctor(options: Options): AsyncGenerator<Finding> {
  const { rpc = [], sinks = [], state, signal } = options;
  const [project, urls] = [loadProject(options), [rpc].flat()];
  if (urls.length === 0) throw new BlockrowsError("There is no node to check: give --rpc URL.");
  const plans = sinks.length > 0 ? await planSinks(sinks, project.tables) : [];
  if (state !== undefined) yield checkState(state);
  for (const plan of plans) yield await checkSink(plan, project, signal);
  for (const [i, url] of urls.entries()) yield* checkEndpoint(url, i + 1, project, options);
}

function checkState(directory: string): Finding {
  const subject = `State directory ${directory}`;
  try {
    const disk = diskOf(checkFolder(directory));
    return {
      level: "ok",
      subject,
      message: `It is writable${disk ? `, with ${gibibytes(disk.freeBytes)} free` : ""}.`,
    };
  } catch (error) {
    return failure(subject, explainStorageError(directory, error));
  }
}

async function checkSink(plan: SinkPlan, project: Project, signal: AbortSignal): Promise<Finding> {
  const check = async () => plan.check?.({ identity: identityOf(project), signal });
  try {
    const message = await retryingQuietly(check, signal, PATIENCE_MS.sink);
    return { level: "ok", subject: plan.name, message: message ?? "It needs no access." };
  } catch (error) {
    return failure(plan.name, error);
  }
}

async function* checkEndpoint(
  url: string,
  position: number,
  project: Project,
  options: Options,
): AsyncGenerator<Finding> {
  const { rpcHeaders: headers, maxRps, to = Infinity, log = silentLog, signal } = options;
  const settings = { project, urls: [url], firstPosition: position, headers, maxRps, log };
  const probe = new Probe({ ...settings, giveUpAfterMs: PATIENCE_MS.rpc }, signal);
  try {
    const { head, finalized } = await probe.heights();
    const message = `It serves chain ${project.manifest.chainId}, at block ${count(head)}, final to ${count(finalized)}.`;
    yield { level: "ok", subject: probe.label, message };
    yield* checkContracts(probe, project, head);
    yield* estimate(probe, project, Math.min(to, finalized), maxRps);
  } catch (error) {
    yield failure(probe.label, error);
  } finally {
    probe.close();
  }
}
