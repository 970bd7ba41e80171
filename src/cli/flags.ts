// The flags that several commands take, and their translation into the library's options.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import type { ProjectOptions } from "../api/project.js";
import type { SourceOptions } from "../api/source.js";
import type { Module } from "../modules/kit/index.js";
import { BlockrowsError, messageOf } from "../support/errors.js";
import { parseWholeNumber } from "../support/numbers.js";

export interface ProjectFlags {
  manifest?: string;
  network?: string;
  only?: string[];
  module?: string[];
}

export interface SourceFlags {
  rpc?: string[];
  rpcHeader?: string[];
  maxRps?: number;
  crossCheck?: boolean;
  pollInterval?: number;
}

/** A parser for commander. */
export function wholeNumber(flag: string, example?: string): (text: string) => number {
  return (text) => parseWholeNumber(text, flag, example);
}

export function positiveNumber(flag: string, example: string): (text: string) => number {
  return (text) => {
    const value = parseWholeNumber(text, flag, example);
    if (value === 0) throw new BlockrowsError(`${flag} cannot be 0: give a number above it, such as ${example}.`);
    return value;
  };
}

export function addProjectFlags(command: Command): Command {
  return command
    .option("--manifest <file>", "the contracts to follow")
    .option("--network <name>", "a shipped manifest: mainnet, base or monad")
    .option("--only <modules...>", "keep only these protocols, such as morpho or aave_v3")
    .option("--module <files...>", "JavaScript files whose default export is a further protocol");
}

export function addSourceFlags(command: Command): Command {
  return command
    .option("--rpc <urls...>", "JSON-RPC endpoints, http(s) or ws(s)")
    .option("--rpc-header <headers...>", 'headers for every endpoint, as "Name: value"')
    .option("--max-rps <n>", "the most requests a second to an endpoint", positiveNumber("--max-rps", "25"))
    .option("--cross-check", "ask two endpoints for all logs, and compare");
}

export async function projectOptions({ manifest, network, only, module = [] }: ProjectFlags): Promise<ProjectOptions> {
  return {
    manifest,
    network,
    only: only?.flatMap((names) => names.split(",")),
    modules: await Promise.all(module.map(loadModule)),
  };
}

export function sourceOptions({ rpc, rpcHeader, maxRps, crossCheck, pollInterval }: SourceFlags): SourceOptions {
  const rpcHeaders = rpcHeader && Object.fromEntries(rpcHeader.map(parseHeader));
  return { rpc, rpcHeaders, maxRps, crossCheck, pollIntervalMs: pollInterval };
}

function parseHeader(text: string): [string, string] {
  const [, name, value] = /^\s*([\w-]+)\s*:\s*([\x20-\x7e]+?)\s*$/.exec(text) ?? [];
  // The text is not shown, because it probably holds a key.
  if (!name || !value) throw new BlockrowsError('An --rpc-header is malformed: write it as "Name: value", in quotes.');
  return [name, value];
}

async function loadModule(file: string): Promise<Module> {
  const { default: module } = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new BlockrowsError(
      `Cannot load the module ${file} (${messageOf(error)}): give the path of a JavaScript file.`,
    );
  });
  if (typeof module?.fold !== "function")
    throw new BlockrowsError(`${file} is not a module: export the result of defineModule as its default.`);
  return module;
}
