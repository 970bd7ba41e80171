import type { Project } from "../manifest/project.js";
import type { RpcOptions } from "../sources/rpc/options.js";
import type { Source } from "../sources/source.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";

export interface SourceOptions {
  /** JSON-RPC endpoints of the manifest's chain. */
  readonly rpc?: string | readonly string[];
  readonly rpcHeaders?: Readonly<Record<string, string>>;
  readonly maxRps?: number;
  readonly pollIntervalMs?: number;
  /** Ask two endpoints for every range, and compare. */
  readonly crossCheck?: boolean;
  /** A source of your own, in place of the above. */
  readonly source?: (project: Project) => Source;
}

/** A run outlives any outage, and other work gives up. */
export async function openSource(
  project: Project,
  options: SourceOptions,
  log: Log,
  purpose: "run" | "task",
  service: Pick<RpcOptions, "observer" | "awaitsFirstContact"> = {},
): Promise<Source> {
  if (options.source) return options.source(project);
  const { rpc = [], rpcHeaders: headers, maxRps, pollIntervalMs, crossCheck } = options;
  const urls = [rpc].flat();
  if (urls.length === 0) throw new BlockrowsError("There is no node to read from: give --rpc URL.");
  const { createRpcSource } = await import("../sources/rpc/index.js");
  const giveUpAfterMs = purpose === "run" ? Infinity : undefined;
  return createRpcSource({
    project,
    urls,
    headers,
    maxRps,
    pollIntervalMs,
    crossCheck,
    giveUpAfterMs,
    log,
    ...service,
  });
}

/** Closes the source after the work, however that ends. */
export async function withSource<T>(opening: Promise<Source>, work: (source: Source) => Promise<T>): Promise<T> {
  const source = await opening;
  try {
    return await work(source);
  } finally {
    await source.close();
  }
}
