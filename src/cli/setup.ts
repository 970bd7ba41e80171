import { Command } from "commander";
import { BlockrowsError } from "../support/errors.js";
import { addProjectFlags, type ProjectFlags, projectOptions } from "./flags.js";
import { print } from "./print.js";
import { addPackageFlags, type PackageFlags, substreamsOptions } from "./substreams-flags.js";
import { log, stopSignal } from "./terminal.js";

interface Flags extends ProjectFlags, PackageFlags {
  sink: string[];
  subscription?: string;
  print?: boolean;
}

export function setupCommand(): Command {
  return addPackageFlags(addProjectFlags(new Command("setup")))
    .description("create what sinks need in Pub/Sub and BigQuery; it can be repeated")
    .requiredOption("--sink <uris...>", "pubsub://PROJECT/TOPIC, bigquery://PROJECT/DATASET")
    .option("--subscription <name>", "also create this ordered subscription; it has {table} if the topic does")
    .option("--print", "touch nothing, and print the gcloud commands or SQL instead")
    .action(setupAction);
}

async function setupAction(flags: Flags): Promise<void> {
  const { sink: sinks, subscription, print: printOnly } = flags;
  const signal = stopSignal();
  const { setUp } = await import("../api/set-up.js");
  try {
    const project = { ...(await projectOptions(flags)), ...substreamsOptions(flags) };
    for await (const line of setUp({ ...project, sinks, subscription, printOnly, log, signal })) {
      await print([`${line}\n`]);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = 130;
    throw new BlockrowsError("The setup was stopped before its end: run it again to finish it.");
  }
}
