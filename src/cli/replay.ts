import { Command } from "commander";
import { SINK_FORMS } from "../sinks/schemes.js";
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
import { interruptible, log } from "./terminal.js";

interface Flags extends ProjectFlags, SourceFlags, SubstreamsFlags {
  from: number;
  to: number;
  sink: string[];
  state?: string;
  fromCheckpoint?: string;
}

const STOPPED = "The replay was stopped before its end: run it again to finish it.";

export function replayCommand(): Command {
  return addSubstreamsFlags(addSourceFlags(addProjectFlags(new Command("replay"))))
    .description("write the rows of a range of final blocks")
    .requiredOption("--from <block>", "the first block", wholeNumber("--from"))
    .requiredOption("--to <block>", "the last block", wholeNumber("--to"))
    .requiredOption("--sink <uris...>", SINK_FORMS)
    .option("--state <dir>", "keep checkpoints here, so that later ranges start from them and this one can resume")
    .option("--from-checkpoint <path>", "fold from this checkpoint, or from the best in this folder")
    .action((flags) => interruptible(STOPPED, (signal) => replayAction(flags, signal)));
}

async function replayAction(flags: Flags, signal: AbortSignal): Promise<void> {
  const { from, to } = flags;
  const progress = new Progress();
  await tuneHeap();
  const { replay } = await import("../api/replay.js");
  const { rows } = await replay({
    ...(await projectOptions(flags)),
    ...sourceOptions(flags),
    ...substreamsOptions(flags),
    from,
    to,
    sinks: flags.sink,
    state: flags.state,
    fromCheckpoint: flags.fromCheckpoint,
    log,
    signal,
    onProgress: (reached) => progress.update({ ...reached, target: to }),
  });
  progress.end();
  log.info("The replay is done.", { from, to, rows, seconds: Number(progress.seconds.toFixed(1)) });
}
