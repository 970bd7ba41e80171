import { Command } from "commander";
import { print } from "./print.js";

export function snapshotCommand(): Command {
  return new Command("snapshot")
    .description("print every current row with its stream's id and offset, also while the run goes on")
    .requiredOption("--state <dir>", "the state directory of a run")
    .option("--stream <names...>", "the streams to print (default: the topics, or all if there is none)")
    .action(async ({ state, stream }: { state: string; stream?: string[] }) => {
      const { readSnapshots, selectSnapshots, snapshotLines } = await import("../stream/snapshot.js");
      for (const text of snapshotLines(selectSnapshots(readSnapshots(state), stream))) {
        if (!(await print(text))) break;
      }
    });
}
