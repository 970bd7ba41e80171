// Writes the file on a thread of its own, so that SQLite and the fold each get a core.
import { parentPort, workerData } from "node:worker_threads";
import type { Batch, Commit } from "../../rows/commit.js";
import { unpackCommits } from "../../rows/packed.js";
import { messageOf } from "../../support/errors.js";
import { explainFileError } from "../local-file.js";
import { HistoryFile, type HistoryFileOptions } from "./history-file.js";

export type Request =
  | { readonly do: "open" | "commit" | "close" }
  | { readonly do: "write"; readonly batch: Omit<Batch, "commits">; readonly packed: readonly string[] };

/** One for each request, in order: an error, or the file's `heldThrough`. */
export type Reply = { readonly name: string; readonly message: string } | number | undefined;

/** A commit rewrites an index page for each key, so a replay, which acknowledges nothing, commits many batches at once. */
const REPLAY_COMMIT_CHARACTERS = 8 * 2 ** 20;
const REPLAY_COMMIT_MS = 1000;

const options: HistoryFileOptions = workerData;
let file: HistoryFile | undefined;
let uncommitted = 0;
let timer: NodeJS.Timeout | undefined;
/** A replay's failure has lost batches that it will not send again, so it is the answer to all later writes. */
let replayFailure: Reply;

function commit(): void {
  clearTimeout(timer);
  timer = undefined;
  uncommitted = 0;
  file?.commit();
}

function* unpacked(pieces: readonly string[]): Generator<Commit> {
  for (const piece of pieces) yield* unpackCommits(piece, options.tables);
}

function perform(request: Request): void {
  if (request.do === "write") {
    file?.write({ ...request.batch, commits: unpacked(request.packed) });
    for (const { length } of request.packed) uncommitted += length;
    if (options.stream || uncommitted >= REPLAY_COMMIT_CHARACTERS) commit();
    else timer ??= setTimeout(attempt, REPLAY_COMMIT_MS, { do: "commit" });
  } else if (request.do === "open") file = new HistoryFile(options);
  else if (request.do === "commit") commit();
  else {
    attempt({ do: "commit" });
    file?.close();
  }
}

function attempt(request: Request): Reply {
  if (replayFailure && request.do !== "close") return replayFailure;
  try {
    perform(request);
    return file?.heldThrough;
  } catch (cause) {
    const error = explainFileError(options.path, cause);
    const failure = { name: error instanceof Error ? error.name : "Error", message: messageOf(error) };
    if (options.stream) return failure;
    replayFailure = { ...failure, name: failure.name.replace("TransientError", "BlockrowsError") };
    return replayFailure;
  }
}

parentPort?.on("message", (request: Request) => parentPort?.postMessage(attempt(request)));
