import { readManifestFile } from "../manifest/file.js";
import { NETWORKS } from "../manifest/networks/index.js";
import { type ManifestInput, parseManifest } from "../manifest/parse.js";
import { createProject, type Manifest, type Project } from "../manifest/project.js";
import { BUILT_IN_MODULES } from "../modules/built-in.js";
import type { Module } from "../modules/kit/index.js";
import { BlockrowsError } from "../support/errors.js";
import { quote } from "../support/printable.js";

export interface ProjectOptions {
  /** A manifest, or the path of its file. */
  readonly manifest?: ManifestInput | string;
  /** A shipped manifest, such as `mainnet`. */
  readonly network?: string;
  /** Keeps only the contracts of these modules, such as `morpho`. */
  readonly only?: readonly string[];
  /** Further protocols. One with the name of a built-in module takes its place. */
  readonly modules?: readonly Module[];
}

export function loadProject({ manifest, network, only, modules: extra = [] }: ProjectOptions): Project {
  const modules = [...BUILT_IN_MODULES.filter(({ name }) => !extra.some((module) => module.name === name)), ...extra];
  const parsed = parseManifest(manifestInput(manifest, network), modules);
  return createProject(only ? keepOnly(parsed, only, modules) : parsed, modules);
}

/** The project of a manifest that a state directory recorded. */
export function recordedProject(manifest: Manifest, { modules }: ProjectOptions): Project {
  return loadProject({ manifest: JSON.parse(JSON.stringify(manifest)), modules });
}

function manifestInput(manifest: ProjectOptions["manifest"], network: string | undefined): unknown {
  const networks = Object.keys(NETWORKS).join(", ");
  if (manifest !== undefined && network !== undefined)
    throw new BlockrowsError("Both --manifest and --network are given: give one of them.");
  if (manifest !== undefined) return typeof manifest === "string" ? readManifestFile(manifest) : manifest;
  if (network === undefined)
    throw new BlockrowsError(`There is no manifest: give --manifest FILE, or --network with one of ${networks}.`);
  if (Object.hasOwn(NETWORKS, network.toLowerCase())) return NETWORKS[network.toLowerCase()];
  throw new BlockrowsError(`The network ${quote(network)} is unknown: use one of ${networks}, or --manifest FILE.`);
}

function keepOnly(manifest: Manifest, names: readonly string[], modules: readonly Module[]): Manifest {
  const plain = (name: string) => name.trim().toLowerCase().replaceAll("-", "_");
  const serves = (module: Module, protocol: string) => module.contracts.some(({ name }) => name === protocol);
  const listed = modules.filter((module) => manifest.contracts.some(({ protocol }) => serves(module, protocol)));
  const kept = names.map((name) => {
    const module = listed.find((one) => plain(one.name) === plain(name));
    if (module) return module;
    throw new BlockrowsError(
      `--only names ${quote(name)}, which the manifest lacks: choose from ${listed.map((one) => one.name).join(", ")}.`,
    );
  });
  return {
    ...manifest,
    contracts: manifest.contracts.filter(({ protocol }) => kept.some((module) => serves(module, protocol))),
  };
}
