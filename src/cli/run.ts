import { Command } from "commander";
import { SINK_FORMS } from "../sinks/schemes.js";
import { parseStart } from "../support/numbers.js";
import {
  addProjectFlags,
  addSourceFlags,
  type ProjectFlags,
  positiveNumber,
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
  state: string;
  sink: string[];
  from?: number | "latest";
  to?: number;
  newStream?: boolean;
  maxBacklog?: number;
  listen?: string;
  maxAge?: number;
  baseline?: number | "latest";
  fromCheckpoint?: string;
  checkpointDir?: string;
  checkpointInterval?: number;
  auditCalls?: number;
}

export function runCommand(): Command {
  return addSubstreamsFlags(addSourceFlags(addProjectFlags(new Command("run"))))
    .description("follow the chain, with UNDOs on a reorg")
    .requiredOption("--state <dir>", "the state directory, on a local disk")
    .requiredOption("--sink <uris...>", SINK_FORMS)
    .option("--from <block|latest>", "where a new sink's stream begins", (text) => parseStart(text, "--from"))
    .option("--to <block>", "exit once every sink has this block", wholeNumber("--to"))
    .option("--poll-interval <ms>", "how often to ask for the head", positiveNumber("--poll-interval", "500"))
    .option("--new-stream", "start every sink's stream anew, as a disk from a backup must")
    .option(
      "--max-backlog <messages>",
      "set aside a sink of final blocks that is this far behind",
      positiveNumber("--max-backlog", "1000000"),
    )
    .option("--listen <host:port>", "serve health, metrics, the snapshot and a page; a port alone means loopback")
    .option(
      "--max-age <seconds>",
      "how old the newest block of a ready run may be (default: 60)",
      positiveNumber("--max-age", "60"),
    )
    .option("--baseline <block|latest>", "start from getters at a final block, without history", (text) =>
      parseStart(text, "--baseline"),
    )
    .option(
      "--from-checkpoint <path>",
      "start a new state directory from this checkpoint, or the newest in this folder",
    )
    .option("--checkpoint-dir <dir>", "where to write checkpoints (default: checkpoints in the state directory)")
    .option(
      "--checkpoint-interval <seconds>",
      "how often to write one, or 0 for never (default: 600)",
      wholeNumber("--checkpoint-interval", "600"),
    )
    .option(
      "--audit-calls <n>",
      "getter calls a minute for the audit, or 0 for no audit (default: 120)",
      wholeNumber("--audit-calls", "120"),
    )
    .action(runAction);
}

function runOptions(flags: Flags) {
  return {
    state: flags.state,
    sinks: flags.sink,
    from: flags.from,
    to: flags.to,
    newStream: flags.newStream,
    maxBacklog: flags.maxBacklog,
    listen: flags.listen,
    maxAgeSeconds: flags.maxAge,
    baseline: flags.baseline,
    fromCheckpoint: flags.fromCheckpoint,
    checkpointDir: flags.checkpointDir,
    checkpointIntervalSeconds: flags.checkpointInterval,
    auditCallsPerMinute: flags.auditCalls,
  };
}

async function runAction(flags: Flags): Promise<void> {
  const { to } = flags;
  const [signal, progress] = [stopSignal(), new Progress()];
  await tuneHeap();
  const { run } = await import("../api/run.js");
  let start: number | undefined;
  let reached: number | undefined;
  let rows = 0;
  await run({
    ...(await projectOptions(flags)),
    ...sourceOptions(flags),
    ...substreamsOptions(flags),
    ...runOptions(flags),
    log,
    signal,
    onProgress({ commits, block, head }) {
      if (start === undefined) log.info("Following the chain.", { block, head });
      start ??= commits[0]?.block.number ?? block;
      reached = block;
      for (const commit of commits) rows += commit.rows.length;
      progress.update({ start, block, target: Math.min(head, to ?? head), rows });
    },
  });
  progress.end();
  log.info(signal.aborted ? "Stopped." : "The run is done.", { block: reached, rows });
}
