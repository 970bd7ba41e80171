import { Worker } from "node:worker_threads";
import type { Batch } from "../../rows/commit.js";
import { packInPieces } from "../../rows/packed.js";
import { builtFile } from "../../support/built.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import { checkFile, resolvePath } from "../local-file.js";
import type { Sink, SinkScheme } from "../sink.js";
import type { HistoryFileOptions } from "./history-file.js";
import type { Reply, Request } from "./thread.js";

/** Lets the fold go on while the thread waits for the disk. */
const REPLAY_BATCHES_AHEAD = 8;
/** Nothing outlives its batch on that thread, so the default would only add to memory. */
const YOUNG_HEAP_MB = 12;
const ERRORS: Readonly<Record<string, typeof BlockrowsError>> = { BlockrowsError, TransientError };

export const sqliteScheme: SinkScheme = {
  options: [],
  plan({ target }, tables) {
    const path = resolvePath(target);
    return [
      {
        name: `sqlite:${path}`,
        tables,
        finalOnly: false,
        defaultFrom: "deployment",
        check: () => checkFile(path, "SQLite format 3"),
        open: ({ identity, from, resumes, stream }) =>
          SqliteSink.open({
            path,
            tables,
            identity,
            from,
            resumes,
            stream: stream && { id: stream.id, offsets: stream.offsets },
          }),
      },
    ];
  },
};

class SqliteSink implements Sink {
  heldThrough: number | undefined;
  readonly #thread: Worker;
  readonly #waiting: { resolve(): void; reject(error: Error): void }[] = [];
  readonly #ahead: Promise<void>[] = [];
  #crash: Error | undefined;

  static async open(options: HistoryFileOptions): Promise<Sink> {
    const sink = new SqliteSink(options);
    try {
      await sink.#ask({ do: "open" });
    } catch (error) {
      await sink.close();
      throw error;
    }
    return sink;
  }

  private constructor(workerData: HistoryFileOptions) {
    this.#thread = new Worker(builtFile("sinks/sqlite/thread.js"), {
      workerData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    this.#thread.on("message", (reply: Reply) => {
      const request = this.#waiting.shift();
      if (typeof reply === "number") this.heldThrough = reply;
      if (typeof reply === "object") request?.reject(new (ERRORS[reply.name] ?? Error)(reply.message));
      else request?.resolve();
    });
    this.#thread.on("error", (error) => {
      this.#crash = error;
      for (const request of this.#waiting.splice(0)) request.reject(error);
    });
  }

  async write(batch: Batch): Promise<void> {
    const { packed = packInPieces(batch.commits), through, finalized, stream } = batch;
    const written = this.#ask({ do: "write", batch: { through, finalized, stream }, packed });
    if (stream) return written;
    // Its failure also comes back from every later request.
    written.catch(() => {});
    if (this.#ahead.push(written) > REPLAY_BATCHES_AHEAD) await this.#ahead.shift();
  }

  finish(): Promise<void> {
    return this.#ask({ do: "commit" });
  }

  async close(): Promise<void> {
    try {
      if (!this.#crash) await this.#ask({ do: "close" });
    } finally {
      await this.#thread.terminate();
    }
  }

  #ask(request: Request): Promise<void> {
    if (this.#crash) return Promise.reject(this.#crash);
    this.#thread.postMessage(request);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }
}
