// Writes the file on a thread of its own, so that SQLite and the fold each get a core.
import { parentPort, workerData } from "node:worker_threads";
import type { Batch } from "../../rows/commit.js";
import { unpackCommits } from "../../rows/packed.js";
import { messageOf } from "../../support/errors.js";
import { explainFileError } from "../local-file.js";
import { HistoryFile, type HistoryFileOptions } from "./history-file.js";

export type Request =
  | { readonly do: "open" | "close" }
  | { readonly do: "write"; readonly batch: Omit<Batch, "commits">; readonly commits: string };

/** One for each request, in order: an error, or the file's `heldThrough`. */
export type Reply = { readonly name: string; readonly message: string } | number | undefined;

const options: HistoryFileOptions = workerData;
let file: HistoryFile | undefined;

function perform(request: Request): void {
  if (request.do === "write")
    file?.write({ ...request.batch, commits: unpackCommits(request.commits, options.tables) });
  else if (request.do === "open") file = new HistoryFile(options);
  else file?.close();
}

parentPort?.on("message", (request: Request) => {
  let reply: Reply;
  try {
    perform(request);
    reply = file?.heldThrough;
  } catch (cause) {
    const error = explainFileError(options.path, cause);
    reply = { name: error instanceof Error ? error.name : "Error", message: messageOf(error) };
  }
  parentPort?.postMessage(reply);
});
