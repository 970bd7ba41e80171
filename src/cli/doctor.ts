import { Command } from "commander";
import { BlockrowsError } from "../support/errors.js";
import {
  addProjectFlags,
  addSourceFlags,
  type ProjectFlags,
  projectOptions,
  type SourceFlags,
  sourceOptions,
  wholeNumber,
} from "./flags.js";
import { printLines } from "./print.js";
import { interruptible, log } from "./terminal.js";

interface Flags extends ProjectFlags, SourceFlags {
  sink?: string[];
  state?: string;
  to?: number;
}

const STOPPED = "The checks were stopped before their end.";

export function doctorCommand(): Command {
  return addSourceFlags(addProjectFlags(new Command("doctor")))
    .description("check a configuration before a long run, and estimate its backfill; it changes nothing")
    .option("--sink <uris...>", "sinks whose access to check")
    .option("--state <dir>", "a state directory to check")
    .option("--to <block>", "the last block of the estimate (default: the finalized one)", wholeNumber("--to"))
    .action((flags) => interruptible(STOPPED, (signal) => doctorAction(flags, signal)));
}

async function doctorAction(flags: Flags, signal: AbortSignal): Promise<void> {
  const { sink: sinks, state, to } = flags;
  const { doctor } = await import("../api/doctor.js");
  const findings = doctor({ ...(await projectOptions(flags)), ...sourceOptions(flags), sinks, state, to, log, signal });
  let failed = 0;
  async function* lines() {
    for await (const { level, subject, message } of findings) {
      if (level === "failed") failed++;
      yield `${level.padEnd(8)}${subject}: ${message}`;
    }
  }
  await printLines(lines());
  if (failed > 0) throw new BlockrowsError(`${failed} of the checks failed: put that right before a run.`);
}
