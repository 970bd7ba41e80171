import { Command } from "commander";
import { printLines } from "./print.js";

const NOT_READY = 2;

export function statusCommand(): Command {
  return new Command("status")
    .description("show how a run is doing, or where it stopped; exits 2 unless it is ready")
    .requiredOption("--state <dir>", "the state directory of a run")
    .option("--json", "print what /status serves")
    .action(async ({ state, json }: { state: string; json?: boolean }) => {
      const [{ readStatus }, { summaryLines }] = await Promise.all([
        import("../operate/read-status.js"),
        import("../operate/summary.js"),
      ]);
      const status = readStatus(state);
      await printLines(json ? [JSON.stringify(status)] : summaryLines(status));
      if (!status.ready) process.exitCode = NOT_READY;
    });
}
