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
import { tuneHeap } from "./heap.js";
import { Progress } from "./progress.js";
import { addSubstreamsFlags, type SubstreamsFlags, substreamsOptions } from "./substreams-flags.js";
import { log, stopSignal } from "./terminal.js";

interface Flags extends ProjectFlags, SourceFlags, SubstreamsFlags {
  from: number;
  to: number;
  sink: string[];
  state?: string;
  fromCheckpoint?: string;
}

export function replayCommand(): Command {
  return addSubstreamsFlags(addSourceFlags(addProjectFlags(new Command("replay"))))
    .description("write the rows of a range of final blocks")
    .requiredOption("--from <block>", "the first block", wholeNumber("--from"))
    .requiredOption("--to <block>", "the last block", wholeNumber("--to"))
    .requiredOption(
      "--sink <uris...>",
      "-, jsonl:FILE, dbchanges:FILE, sqlite:FILE, pubsub://PROJECT/TOPIC, bigquery://PROJECT/DATASET",
    )
    .option("--state <dir>", "keep checkpoints here, so that later ranges start from them and this one can resume")
    .option("--from-checkpoint <path>", "fold from this checkpoint, or from the best in this folder")
    .action(replayAction);
}

async function replayAction(flags: Flags): Promise<void> {
  const { from, to, sink: sinks, state, fromCheckpoint } = flags;
  const [signal, progress] = [stopSignal(), new Progress()];
  await tuneHeap();
  const { replay } = await import("../api/replay.js");
  try {
    const { rows } = await replay({
      ...(await projectOptions(flags)),
      ...sourceOptions(flags),
      ...substreamsOptions(flags),
      ...{ from, to, sinks, state, fromCheckpoint, log, signal },
      onProgress: (reached) => progress.update({ ...reached, target: to }),
    });
    progress.end();
    log.info("The replay is done.", { from, to, rows, seconds: Number(progress.seconds.toFixed(1)) });
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = 130;
    throw new BlockrowsError("The replay was stopped before its end: run it again to finish it.");
  }
}
