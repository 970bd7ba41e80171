import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { FileDescriptorSet } from "@bufbuild/protobuf";
import { validatePackageAndModules } from "@substreams/core";
import { Package } from "@substreams/core/proto";
import { buildSync } from "esbuild";
import type { Project } from "../../manifest/project.js";
import { BlockrowsError } from "../../support/errors.js";
import { packOrigin } from "../origin.js";
import type { Layout } from "../task.js";
import { moduleGraph } from "./graph.js";
import { link } from "./link.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** The 26 tiers that the engine's 30 inputs leave room for. An era's replay must fit its three minutes a block. */
export const DEFAULT_LAYOUT: Layout = { era: 2 ** 17, eras: 22, periods: [2 ** 13, 2 ** 10, 2 ** 7, 2 ** 4] };

interface PackageOptions {
  readonly name: string;
  readonly version: string;
  /** The chain's name among Substreams endpoints, where it is known. */
  readonly network?: string;
  readonly layout?: Layout;
}

/** The same project and options give the same bytes. */
export function buildPackage(project: Project, { name, version, network, layout }: PackageOptions): Package {
  refuseWallets(project);
  const modules = moduleGraph(project, layout ?? DEFAULT_LAYOUT);
  const built = new Package({
    version: 1n,
    protoFiles: describeMessages(),
    modules: { modules, binaries: [{ type: "wasm/rust-v1", content: link(bundle(project)) }] },
    moduleMeta: modules.map(() => ({})),
    packageMeta: [{ name, version, doc: "One row per entity per block, from blockrows." }],
    network,
    sinkModule: "map_events",
    sinkConfig: packOrigin(project),
  });
  validatePackageAndModules(built);
  return built;
}

function refuseWallets({ manifest, kinds }: Project): void {
  const entry = manifest.contracts.find(({ protocol }) => kinds.get(protocol)?.anyEmitter);
  if (entry) {
    throw new BlockrowsError(
      `The manifest's ${entry.protocol} ${entry.address} needs the code of each wallet, which Substreams cannot read: remove that entry, or use --rpc.`,
    );
  }
}

function bundle({ manifest }: Project): string {
  const { outputFiles } = buildSync({
    absWorkingDir: ROOT,
    entryPoints: ["src/spkg/guest/main.ts"],
    define: { MANIFEST: JSON.stringify(manifest) },
    bundle: true,
    format: "iife",
    target: "es2023",
    // QuickJS keeps each function's source in memory, which every call copies.
    minify: true,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

/** The two outputs, and the tables' messages for any sink that maps them by name. */
function describeMessages() {
  const paths = ["proto/substreams", "proto/events.proto"].flatMap((path) => ["--path", path]);
  const options = ["--as-file-descriptor-set", "--exclude-source-info", "--output", "-"];
  const set = execFileSync("node_modules/.bin/buf", ["build", "proto", ...paths, ...options], { cwd: ROOT });
  return FileDescriptorSet.fromBinary(set).file;
}
