import { identityOf } from "../manifest/project.js";
import { planSinks } from "../sinks/plan.js";
import type { SetupOptions } from "../sinks/sink.js";
import type { PackageOptions } from "../sources/substreams/output.js";
import { BlockrowsError } from "../support/errors.js";
import { silentLog } from "../support/log.js";
import { retryingQuietly } from "../support/waiting.js";
import { loadProject, type ProjectOptions } from "./project.js";
import { loadOutput } from "./substreams.js";

/** Someone is waiting at a terminal. */
const PATIENCE_MS = 5000;

interface Options extends ProjectOptions, Partial<PackageOptions>, Partial<Omit<SetupOptions, "identity">> {
  readonly sinks: readonly string[];
}

/** Creates what each sink needs, and yields lines that say what was done. It can be repeated. */
export async function* setUp(options: Options): AsyncGenerator<string> {
  const { subscription, printOnly = false, log = silentLog, signal = new AbortController().signal } = options;
  const { package: path } = options;
  if (path === undefined && (options.outputModule ?? options.proto ?? options.chainId) !== undefined) {
    throw new BlockrowsError("--output-module, --proto and --chain-id describe a package: add --package FILE.");
  }
  const project = path === undefined ? loadProject(options) : (await loadOutput({ ...options, package: path })).project;
  const plans = await planSinks(options.sinks, project.tables);
  if (subscription !== undefined && !plans.some(({ name }) => name.startsWith("pubsub:"))) {
    throw new BlockrowsError("--subscription needs a topic: add --sink pubsub://PROJECT/TOPIC.");
  }
  const settings = { identity: identityOf(project), subscription, printOnly, log, signal };
  for (const plan of plans) {
    const lines = await retryingQuietly(async () => plan.setUp?.(settings), signal, PATIENCE_MS);
    if (lines) yield* lines;
    else log.info("This sink needs no setup.", { sink: plan.name });
  }
}
