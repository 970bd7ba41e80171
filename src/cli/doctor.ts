import { Command } from "commander";
import { BlockrowsError } from "../support/errors.js";
import { printable } from "../support/printable.js";
import {
  addProjectFlags,
  addSourceFlags,
  type ProjectFlags,
  projectOptions,
  type SourceFlags,
  sourceOptions,
  wholeNumber,
} from "./flags.js";
import { print } from "./print.js";
import { log, stopSignal } from "./terminal.js";

interface Flags extends ProjectFlags, SourceFlags {
  sink?: string[];
  state?: string;
  to?: number;
}

export function doctorCommand(): Command {
  return addSourceFlags(addProjectFlags(new Command("doctor")))
    .description("check a configuration before a long run, and estimate its backfill; it changes nothing")
    .option("--sink <uris...>", "sinks whose access to check")
    .option("--state <dir>", "a state directory to check")
    .option("--to <block>", "the last block of the estimate (default: the finalized one)", wholeNumber("--to"))
    .action(doctorAction);
}

async function doctorAction(flags: Flags): Promise<void> {
  const { sink: sinks, state, to } = flags;
  const signal = stopSignal();
  const { doctor } = await import("../api/doctor.js");
  const findings = doctor({ ...(await projectOptions(flags)), ...sourceOptions(flags), sinks, state, to, log, signal });
  let failed = 0;
  async function* lines() {
    for await (const { level, subject, message } of findings) {
      if (level === "failed") failed++;
      yield `${printable(`${level.padEnd(8)}${subject}: ${message}`)}\n`;
    }
  }
  try {
    await print(lines());
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = 130;
    throw new BlockrowsError("The checks were stopped before their end.");
  }
  if (failed > 0) throw new BlockrowsError(`${failed} of the checks failed: put that right before a run.`);
}
