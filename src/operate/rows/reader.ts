import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { builtFile } from "../../support/built.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import type { Answers, Parameters, Question } from "./answers.js";
import type { Origin } from "./store.js";
import type { Reply, Request } from "./thread.js";

const MAX_WAITING = 16;

/** Has a thread answer the page's questions, so that no query holds up a run. The first question starts it. */
export class RowReader {
  #thread: Worker | undefined;
  #waiting = 0;
  #last: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(private readonly origin: Origin) {}

  async ask<Q extends Question>(question: Q, parameters: Parameters): Promise<Answers[Q]> {
    if (this.#waiting >= MAX_WAITING) throw new TransientError("Too many queries are waiting: try again shortly.");
    this.#waiting++;
    const answer = this.#last.then(() => this.#send({ question, parameters })).finally(() => this.#waiting--);
    this.#last = answer.catch(() => {});
    return (await answer) as Answers[Q];
  }

  /** Waits for the query in hand, since ending a thread inside SQLite can end the process. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#last;
    await this.#thread?.terminate();
  }

  async #send(request: Request): Promise<unknown> {
    if (this.#closed) throw new TransientError("The server is stopping.");
    this.#thread ??= this.#startThread();
    this.#thread.postMessage(request);
    const [reply] = (await once(this.#thread, "message")) as [Reply];
    if ("refusal" in reply) throw new BlockrowsError(reply.refusal);
    return reply.answer;
  }

  /** One that fails is forgotten, so that the next question starts another. */
  #startThread(): Worker {
    const thread = new Worker(builtFile("operate/rows/thread.js"), { workerData: this.origin, execArgv: [] });
    return thread.on("error", () => {
      this.#thread = undefined;
    });
  }
}
