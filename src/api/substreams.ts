import type { ManifestInput } from "../manifest/parse.js";
import type { Project } from "../manifest/project.js";
import type { Source } from "../sources/source.js";
import type { Output, PackageOptions } from "../sources/substreams/output.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { loadProject, type ProjectOptions } from "./project.js";
import type { SourceOptions } from "./source.js";

export interface SubstreamsOptions extends Partial<PackageOptions> {
  /** An endpoint that runs `package`, in place of `rpc`. */
  readonly substreams?: string;
  readonly substreamsAuth?: { readonly apiKey?: string; readonly token?: string };
}

/** A package decides the project as well as the source. Gives nothing if the options name none. */
export async function openPackage(
  options: SubstreamsOptions & ProjectOptions & SourceOptions & { readonly listen?: string },
  log: Log,
  purpose: "run" | "task",
): Promise<{ project: Project; source: () => Source } | undefined> {
  const { substreams: url, package: path, outputModule, proto, chainId } = options;
  if ([url, path, outputModule, proto, chainId].every((option) => option === undefined)) return undefined;
  if (url === undefined || path === undefined) {
    throw new BlockrowsError(
      "Reading from Substreams takes an endpoint and a package: give --substreams URL --package FILE.",
    );
  }
  if (options.rpc?.length) throw new BlockrowsError("Both --rpc and --substreams are given: give one of them.");

  const { createSubstreamsSource } = await import("../sources/substreams/index.js");
  const output = await loadOutput({ ...options, package: path });
  const giveUpAfterMs = purpose === "run" ? Infinity : undefined;
  const awaitsFirstContact = options.listen !== undefined;
  return {
    project: output.project,
    source: () =>
      createSubstreamsSource({ url, ...options.substreamsAuth, output, log, giveUpAfterMs, awaitsFirstContact }),
  };
}

export async function loadOutput(options: PackageOptions & ProjectOptions): Promise<Output> {
  const { manifest, network, only, modules } = options;
  const { openOutput } = await import("../sources/substreams/index.js");
  const requested = (manifest ?? network ?? only) === undefined ? undefined : loadProject(options);
  return openOutput(options, requested, (own) => loadProject({ manifest: own as ManifestInput, modules }));
}
