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
import { Progress } from "./progress.js";
import { log } from "./terminal.js";

interface Flags extends ProjectFlags, SourceFlags {
  block?: number;
  state?: string;
  fromCheckpoint?: string;
  json?: boolean;
}

export function verifyCommand(): Command {
  return addSourceFlags(addProjectFlags(new Command("verify")))
    .description("compare folded state with the contracts' getters")
    .option("--block <block>", "where to compare; by default the newest final block", wholeNumber("--block"))
    .option("--state <dir>", "check the state of a run, in place of folding from deployment")
    .option("--from-checkpoint <path>", "fold from this checkpoint, or from the best in this folder")
    .option("--json", "print the report as JSON")
    .action(verifyAction);
}

async function verifyAction(flags: Flags): Promise<void> {
  const { block, state, fromCheckpoint } = flags;
  const [{ verify }, { reportLines }] = await Promise.all([
    import("../api/verify.js"),
    import("../verify/report-lines.js"),
  ]);
  const progress = new Progress();
  const report = await verify({
    ...(await projectOptions(flags)),
    ...sourceOptions(flags),
    block,
    state,
    fromCheckpoint,
    log,
    onProgress: (reached) => progress.update({ ...reached, rows: 0 }),
  });
  progress.end();
  await printLines(flags.json ? [JSON.stringify(report)] : reportLines(report));
  if (report.ok) return;
  throw new BlockrowsError(
    report.checked === 0
      ? `Nothing could be checked at block ${report.block.number}: check the manifest's addresses, or give a later --block.`
      : "Folded state differs from the chain: verify again with another provider, then see docs/verifying.md.",
  );
}
