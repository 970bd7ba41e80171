import type { Command } from "commander";
import type { SubstreamsOptions } from "../api/substreams.js";
import { positiveNumber } from "./flags.js";

export type PackageFlags = Pick<SubstreamsOptions, "package" | "outputModule" | "proto" | "chainId">;
export type SubstreamsFlags = PackageFlags & Pick<SubstreamsOptions, "substreams">;

export function addSubstreamsFlags(command: Command): Command {
  command.option("--substreams <url>", "an endpoint in place of --rpc; set SUBSTREAMS_API_KEY or SUBSTREAMS_API_TOKEN");
  return addPackageFlags(command);
}

export function addPackageFlags(command: Command): Command {
  return command
    .option("--package <file>", "the .spkg that the Substreams endpoint runs")
    .option("--output-module <name>", "the package's output: map_events (the default) or db_out")
    .option("--proto <file>", "for another's package: a descriptor set with its tables' messages")
    .option("--chain-id <id>", "for another's package: its chain", positiveNumber("--chain-id", "1"));
}

/** A key is never a flag, since any user of the machine can read a command line. */
export function substreamsOptions(flags: SubstreamsFlags): SubstreamsOptions {
  const { substreams, outputModule, proto, chainId } = flags;
  const [apiKey, token] = [process.env.SUBSTREAMS_API_KEY?.trim(), process.env.SUBSTREAMS_API_TOKEN?.trim()];
  return { substreams, package: flags.package, outputModule, proto, chainId, substreamsAuth: { apiKey, token } };
}
