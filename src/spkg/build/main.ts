// The program behind build-database-changes-spkg.sh.
import { existsSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { semverRegExp } from "@substreams/core";
import { Argument, Command, InvalidArgumentError } from "commander";
import { loadProject } from "../../api/project.js";
import { fail } from "../../cli/terminal.js";
import { NETWORKS } from "../../manifest/networks/index.js";
import { createProject } from "../../manifest/project.js";
import type { Module } from "../../modules/kit/module.js";
import { orderbook } from "../../modules/orderbook/index.js";
import { perps } from "../../modules/perps/index.js";
import { createFolderOf, explainFileError } from "../../sinks/local-file.js";
import { BlockrowsError } from "../../support/errors.js";
import { buildPackage, ROOT } from "./package.js";

const NETWORK_NAMES = Object.keys(NETWORKS).join(", ");

function parseNetwork(text: string): string {
  if (Object.hasOwn(NETWORKS, text) || existsSync(text)) return text;
  throw new InvalidArgumentError(`Give one of ${NETWORK_NAMES}, or the path of a manifest.`);
}

function parseVersion(text: string): string {
  if (semverRegExp.test(text)) return text;
  throw new InvalidArgumentError("Write it like v0.0.1.");
}

/** The perp module is in neither: its version names its wire, and a package records versions as numbers. */
function familyOf(module: Module): string | undefined {
  if (module === perps) return undefined;
  return module === orderbook ? "orderbook" : "margin-markets";
}

function build(network: string, version: string, family: string, { out }: { out?: string }): void {
  const isShipped = Object.hasOwn(NETWORKS, network);
  const whole = loadProject(isShipped ? { network } : { manifest: network });
  const wanted = whole.modules.filter(({ module }) => familyOf(module) === family);
  const contracts = whole.manifest.contracts.filter((entry) => wanted.some((one) => one.contracts.includes(entry)));
  if (contracts.length === 0) {
    throw new BlockrowsError(`${network} has no contract of ${family}: give another network or manifest.`);
  }
  const project = createProject(
    { ...whole.manifest, contracts },
    wanted.map(({ module }) => module),
  );
  const name = family.replace("-", "_");
  const bytes = buildPackage(project, { name, version, network: isShipped ? network : undefined }).toBinary();
  const path = resolve(out ?? join(ROOT, "out", `${family}-${basename(network, ".json")}-${version}.spkg`));
  try {
    createFolderOf(path);
    writeFileSync(path, bytes);
  } catch (error) {
    throw explainFileError(path, error);
  }
  console.log(path);
}

await new Command("build-database-changes-spkg.sh")
  .description("Builds the Substreams package, and prints its path.")
  .argument("<network>", `${NETWORK_NAMES}, or the path of a manifest`, parseNetwork)
  .argument("<version>", "the package's version, such as v0.0.1", parseVersion)
  .addArgument(new Argument("<family>", "the tables").choices(["margin-markets", "orderbook"]))
  .option("--out <file>", "where to write it (default: in out/)")
  .showHelpAfterError()
  .action(build)
  .parseAsync()
  .catch(fail);
