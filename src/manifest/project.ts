import type { ContractKind, ListedContract } from "../modules/kit/contract.js";
import type { Module } from "../modules/kit/module.js";
import { keyPrefix, type Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";

/** A manifest in its canonical form: lower-case addresses, and contracts sorted by protocol and address. */
export interface Manifest {
  readonly chainId: number;
  readonly contracts: readonly ListedContract[];
  readonly multicall3?: { readonly address: string; readonly startBlock: number };
  /** Blocks below the head that count as final. Without it, the node's `finalized` tag decides. */
  readonly finality?: number;
}

export interface ActiveModule {
  readonly module: Module;
  readonly contracts: readonly ListedContract[];
}

/** A manifest, with the modules that serve it. */
export interface Project {
  readonly manifest: Manifest;
  readonly modules: readonly ActiveModule[];
  readonly kinds: ReadonlyMap<string, ContractKind>;
  /** By ascending index. */
  readonly tables: readonly Table[];
  /** The earliest `startBlock`. */
  readonly deploymentBlock: number;
  /** The block whose state was read from getters, if the fold does not begin at deployment. */
  readonly baseline?: number;
}

/** All that decides a project's rows. Two projects of one identity give the same bytes for the same chain. */
export interface Identity {
  readonly chainId: number;
  readonly contracts: readonly ListedContract[];
  readonly modules: Readonly<Record<string, Module["version"]>>;
  readonly baseline?: number;
}

export function createProject(manifest: Manifest, available: readonly Module[]): Project {
  const modules = available
    .map((module) => ({
      module,
      contracts: manifest.contracts.filter(({ protocol }) => module.contracts.some(({ name }) => name === protocol)),
    }))
    .filter(({ contracts }) => contracts.length > 0)
    .sort((a, b) => (a.module.name < b.module.name ? -1 : 1));
  for (const { module, contracts } of modules) module.checkManifest?.(contracts);
  checkApart(
    modules.map(({ module }) => module),
    manifest.chainId,
  );
  return {
    manifest,
    modules,
    kinds: new Map(modules.flatMap(({ module }) => module.contracts.map((kind) => [kind.name, kind]))),
    tables: [...new Set(modules.flatMap(({ module }) => module.tables))].sort((a, b) => a.index - b.index),
    deploymentBlock: manifest.contracts.reduce((least, { startBlock }) => Math.min(least, startBlock), Infinity),
  };
}

/** Modules share one state and one stream, so a module from outside must not reuse another's names or keys. */
function checkApart(modules: readonly Module[], chainId: number): void {
  const owners = new Map<string, string>();
  for (const { name, contracts, sharesStateWith, ...declared } of modules) {
    const partner = modules.find((other) => other.name === sharesStateWith);
    const tables = declared.tables.filter((table) => !partner?.tables.includes(table));
    const collections = declared.collections?.filter((one) => !partner?.collections?.includes(one)) ?? [];
    const claims = [
      ...tables.flatMap((table) => [`the table index ${table.index}`, `the key prefix ${keyPrefix(table, chainId)}`]),
      ...[...tables, ...collections].map((one) => `the name ${one.name}`),
      ...contracts.map((kind) => `the protocol ${kind.name}`),
    ];
    for (const claim of claims) {
      const owner = owners.get(claim) ?? name;
      if (owner !== name) {
        throw new BlockrowsError(`The modules ${owner} and ${name} both use ${claim}: change it in one.`);
      }
      owners.set(claim, name);
    }
  }
}

/** The project whose fold goes on from a baseline at the block, if there is one. */
export function withBaseline(project: Project, baseline: number | undefined): Project {
  if (baseline === undefined) return project;
  const modules = project.modules.map(({ module }) => ({ ...module, ...module.baseline?.onward }));
  return { ...createProject(project.manifest, modules), baseline };
}

export function identityOf({ manifest: { chainId, contracts }, modules, baseline }: Project): Identity {
  return {
    chainId,
    contracts,
    modules: Object.fromEntries(modules.map(({ module }) => [module.name, module.version])),
    ...(baseline !== undefined && { baseline }),
  };
}

/** Says in a few words how a recorded identity differs from the present one, if it does. */
export function identityDifference(recorded: Identity, present: Identity): string | undefined {
  if (recorded.chainId !== present.chainId) return `chain ${recorded.chainId}, not ${present.chainId}`;
  const lacking = (some: Identity, other: Identity) => {
    const entries = new Set(other.contracts.map((entry) => JSON.stringify(entry)));
    return some.contracts.find((entry) => !entries.has(JSON.stringify(entry)));
  };
  const contract = lacking(present, recorded) ?? lacking(recorded, present);
  if (contract) return `a manifest that differs in ${contract.protocol} ${contract.address}`;
  if (recorded.baseline !== present.baseline) {
    if (recorded.baseline === undefined) return "full history, not a baseline";
    return `--baseline ${recorded.baseline}, not ${present.baseline ?? "full history"}`;
  }
  const module = Object.keys(present.modules).find((name) => recorded.modules[name] !== present.modules[name]);
  if (module && !(module in recorded.modules)) return `${Object.keys(recorded.modules).join(", ")}, not ${module}`;
  return module && `version ${recorded.modules[module]} of the ${module} module, not ${present.modules[module]}`;
}
