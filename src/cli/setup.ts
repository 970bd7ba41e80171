import { Command } from "commander";
import { addProjectFlags, type ProjectFlags, projectOptions } from "./flags.js";
import { print } from "./print.js";
import { addPackageFlags, type PackageFlags, substreamsOptions } from "./substreams-flags.js";
import { interruptible, log } from "./terminal.js";

interface Flags extends ProjectFlags, PackageFlags {
  sink: string[];
  subscription?: string;
  print?: boolean;
}

const STOPPED = "The setup was stopped before its end: run it again to finish it.";

export function setupCommand(): Command {
  return addPackageFlags(addProjectFlags(new Command("setup")))
    .description("create what sinks need in Pub/Sub and BigQuery; it can be repeated")
    .requiredOption("--sink <uris...>", "pubsub://PROJECT/TOPIC, bigquery://PROJECT/DATASET")
    .option("--subscription <name>", "also create this ordered subscription; it has {table} if the topic does")
    .option("--print", "touch nothing, and print the gcloud commands or SQL instead")
    .action((flags) => interruptible(STOPPED, (signal) => setupAction(flags, signal)));
}

async function setupAction(flags: Flags, signal: AbortSignal): Promise<void> {
  const { sink: sinks, subscription, print: printOnly } = flags;
  const { setUp } = await import("../api/set-up.js");
  const project = { ...(await projectOptions(flags)), ...substreamsOptions(flags) };
  for await (const report of setUp({ ...project, sinks, subscription, printOnly, log, signal }))
    await print(`${report}\n`);
}
