// A package's output module, and the project that reading it amounts to.
import { createHash } from "node:crypto";
import type { Package } from "@substreams/core/proto";
import { inBlock } from "../../extract/blocks.js";
import { type BlockRecord, fromPlainRecord } from "../../extract/record.js";
import { identityDifference, identityOf, type Project } from "../../manifest/project.js";
import { DATABASE_CHANGES } from "../../rows/database-changes.js";
import type { BlockHeader } from "../../rows/row.js";
import { type Origin, originOf } from "../../spkg/origin.js";
import { BLOCK_RECORD, decodeRecord } from "../../spkg/record.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import { givenRows } from "./given-rows.js";
import { asBuffer, hex } from "./hex.js";
import { readDescriptors, readPackage } from "./package-file.js";
import { tablesOf } from "./tables.js";

/** The second is the same message under its older name. */
const CHANGES_TYPES = [DATABASE_CHANGES, "sf.substreams.database.v1.DatabaseChanges"];

export interface PackageOptions {
  /** The path of an `.spkg` file. */
  readonly package: string;
  /** By default `map_events` in a package that blockrows built, and otherwise the module that emits DatabaseChanges. */
  readonly outputModule?: string;
  /** For other packages: the path of a descriptor set with their tables' messages, if they do not hold those. */
  readonly proto?: string;
  /** For other packages, which do not say. */
  readonly chainId?: number;
}

export interface Output {
  readonly substreamPackage: Package;
  readonly moduleName: string;
  /** Of the package's modules and the choice of output. */
  readonly hash: string;
  readonly project: Project;
  /** No bytes make an empty record. */
  recordOf(header: BlockHeader, bytes: Uint8Array): BlockRecord;
}

/** `requested` is the project of a manifest that the user gave as well, and `projectOf` makes one of the package's own. */
export function openOutput(
  options: PackageOptions,
  requested: Project | undefined,
  projectOf: (manifest: unknown) => Project,
): Output {
  const substreamPackage = readPackage(options.package);
  const origin = originOf(substreamPackage);
  const { name: moduleName, type, initialBlock } = chooseModule(substreamPackage, options, origin !== undefined);
  const hash = digest(substreamPackage.modules?.toBinary() ?? "", moduleName);
  const source = origin
    ? ownProject(options, origin, projectOf(origin.manifest), requested)
    : foreignProject(options, initialBlock, requested);
  const project = type === BLOCK_RECORD ? source : withoutFold(source, hash);
  const decode = type === BLOCK_RECORD ? recordDecoder(project) : rowsDecoder(project);
  const recordOf = (header: BlockHeader, bytes: Uint8Array) => {
    try {
      return bytes.length > 0 ? decode(header, asBuffer(bytes)) : emptyRecord(header);
    } catch (error) {
      const cause = `The output of ${moduleName} is not a ${type} (${messageOf(error)}): check the package.`;
      throw inBlock(header.number, error instanceof BlockrowsError ? error : new BlockrowsError(cause));
    }
  };
  return { substreamPackage, moduleName, hash, project, recordOf };
}

type Decoder = (header: BlockHeader, bytes: Uint8Array) => BlockRecord;

function emptyRecord(header: BlockHeader): BlockRecord {
  return { header, events: [], answers: new Map(), facts: [] };
}

function digest(...parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("hex").slice(0, 16);
}

function chooseModule({ modules }: Package, { package: path, outputModule }: PackageOptions, isOurs: boolean) {
  const readable = (modules?.modules ?? [])
    .map(({ name, output, initialBlock }) => ({
      name,
      type: output?.type.replace(/^proto:/, "") ?? "",
      initialBlock: Number(initialBlock),
    }))
    .filter(({ name, type }) => CHANGES_TYPES.includes(type) || (isOurs && name === "map_events"));
  const foreignDefault = readable.length === 1 ? readable[0]?.name : "db_out";
  const wanted = outputModule ?? (isOurs ? "map_events" : foreignDefault);
  const chosen = readable.find(({ name }) => name === wanted);
  if (chosen) return chosen;
  throw new BlockrowsError(
    readable.length === 0
      ? `No module of ${path} emits DatabaseChanges: give a package with one that does.`
      : `${path} has no output ${wanted} that blockrows can read: give --output-module with one of ${readable.map(({ name }) => name).join(", ")}.`,
  );
}

function ownProject(options: PackageOptions, origin: Origin, project: Project, requested = project): Project {
  const built = { ...identityOf(project), modules: origin.moduleVersions };
  const wanted = { ...identityOf(requested), chainId: options.chainId ?? requested.manifest.chainId };
  const difference = identityDifference(built, wanted);
  if (difference) {
    throw new BlockrowsError(
      `${options.package} was built with ${difference}: build it again, or leave the manifest out to use the package's own.`,
    );
  }
  if (options.proto) throw new BlockrowsError(`${options.package} has blockrows' own tables: leave --proto out.`);
  return project;
}

function foreignProject(options: PackageOptions, deploymentBlock: number, requested: Project | undefined): Project {
  const { package: path, proto = path, chainId } = options;
  if (requested || chainId === undefined) {
    throw new BlockrowsError(
      `blockrows did not build ${path}, so it has no manifest: give --chain-id N, and no manifest.`,
    );
  }
  const tables = tablesOf(readDescriptors(proto));
  return { manifest: { chainId, contracts: [] }, modules: [], kinds: new Map(), tables, deploymentBlock };
}

function recordDecoder(project: Project): Decoder {
  return (header, bytes) => {
    const record = decodeRecord(bytes, hex);
    if (record.header.hash !== header.hash) throw new Error(`it is of block ${record.header.hash}`);
    return fromPlainRecord(record, project);
  };
}

/** The engine has folded, so the state here is only the entities. The module's name keeps it apart from any other. */
function withoutFold(project: Project, hash: string): Project {
  const { tables } = project;
  const shapes = tables.map(({ index, name, columns }) => [
    index,
    name,
    columns.map((one) => [one.name, one.type, one.list]),
  ]);
  const module = {
    name: `package ${digest(hash, JSON.stringify(shapes))}`,
    version: 1,
    contracts: [],
    tables,
    fold() {},
  };
  return { ...project, modules: [{ module, contracts: [] }] };
}

function rowsDecoder({ tables }: Project): Decoder {
  const byName = new Map(tables.map((table) => [table.name, table]));
  return (header, bytes) => ({ ...emptyRecord(header), rows: givenRows(bytes, header, byName) });
}
