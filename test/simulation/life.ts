import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createRpcSource } from "../../src/sources/rpc/index.js";
import { Pipeline } from "../../src/stream/pipeline.js";
import { connectTo } from "../support/virtual.js";

/** One process, from its start to its stop or crash. */
export class Life {
  crashed = false;
  #stop = new AbortController();
  #finding;

  /** It crashes after `steps` requests, writes and commits, unless the world is calm by then. */
  constructor(world, { directory, sinks, steps = Infinity, ...job }) {
    Object.assign(this, { world, directory, sinks, steps });
    this.ended = this.#run(job);
  }

  stop() {
    this.#stop.abort();
  }

  /** The crash comes some microtasks after the last step, so it can fall on any await. */
  step() {
    if (--this.steps !== 0) return;
    const after = (awaits) => (awaits === 0 ? this.#crash() : queueMicrotask(() => after(awaits - 1)));
    after(this.world.dice.below(12));
  }

  /** Lets the outside world see something. What a checker finds ends the life, and cannot be taken for a sink's error. */
  witness(check) {
    try {
      if (!this.crashed && !this.#finding) check();
    } catch (error) {
      this.#finding = error;
      this.stop();
    }
  }

  async #run(job) {
    const { chain, providers, clock, trace, settings } = this.world;
    const { project } = chain.protocol;
    const say = (message, fields) => this.crashed || trace("log", `${message} ${JSON.stringify(fields ?? {})}`);
    const log = { info: say, warn: say, error: say };
    const source = createRpcSource({
      project,
      urls: providers.urls,
      pollIntervalMs: settings.pollIntervalMs,
      crossCheck: settings.crossCheck && providers.urls.length > 1,
      giveUpAfterMs: Infinity,
      awaitsFirstContact: true,
      observer: { onCall: () => this.step(), onError() {}, onHealth() {} },
      connect: connectTo(providers.nodes, clock),
      clock,
      log,
    });
    try {
      await Pipeline.open({
        ...job,
        ...{ project, source, clock, log, directory: this.directory, signal: this.#stop.signal },
        sinks: this.sinks.map((sink) => sink.planFor(this)),
        maxBacklog: settings.maxBacklog,
        // Writing one waits for the real disk, so the schedule writes them while time stands still.
        checkpointIntervalSeconds: 0,
        auditCallsPerMinute: 0,
        onProgress: ({ block, finalized, head }) => {
          say("Committed.", { block, finalized, head });
          this.step();
        },
      }).run();
    } finally {
      this.stop();
      await source.close();
    }
    if (this.#finding) throw this.#finding;
  }

  /** What `kill -9` leaves is the files as they are now. The next life gets a copy, and this one winds down unheard. */
  #crash() {
    if (this.#stop.signal.aborted || this.world.isCalm) return;
    const copy = `${this.directory}+`;
    mkdirSync(copy);
    for (const file of ["state.db", "state.db-wal"]) {
      if (existsSync(join(this.directory, file))) copyFileSync(join(this.directory, file), join(copy, file));
    }
    this.world.trace("process", "crashes");
    [this.directory, this.crashed] = [copy, true];
    this.stop();
  }
}
