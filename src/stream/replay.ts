import type { Project } from "../manifest/project.js";
import { messageCount } from "../rows/commit.js";
import type { SinkPlan } from "../sinks/sink.js";
import type { Source } from "../sources/source.js";
import { type Clock, systemClock } from "../support/clock.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { findCheckpoint } from "./checkpoints/find.js";
import { ReplayState } from "./checkpoints/replay-state.js";
import { History } from "./history.js";
import { Writer } from "./replay-writer.js";

export interface ReplayProgress {
  /** Where folding began, which may be before the range. */
  readonly start: number;
  readonly block: number;
  readonly rows: number;
}

export interface ReplayJob {
  readonly project: Project;
  readonly source: Source;
  readonly sinks: readonly SinkPlan[];
  readonly from: number;
  readonly to: number;
  /** A directory for checkpoints. With it a later range starts from them, and an interrupted one resumes. */
  readonly state?: string;
  /** A checkpoint file, or a folder of them, from which to fold. */
  readonly fromCheckpoint?: string;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly clock?: Clock;
  readonly onProgress?: (progress: ReplayProgress) => void;
}

/** Writes a range of final blocks to every sink, folding the next batch while the last is being written. */
export async function replayRange(job: ReplayJob): Promise<{ rows: number }> {
  await checkRange(job);
  return new Replay({ ...job, clock: job.clock ?? systemClock }).run();
}

class Replay {
  readonly #noSinkLeft = new AbortController();
  readonly #signal: AbortSignal;
  readonly #state: ReplayState | undefined;
  readonly #writers: readonly Writer[];
  readonly #opened: Promise<unknown>;
  #start: number;
  #rows = 0;

  constructor(private readonly job: ReplayJob & { clock: Clock }) {
    const signal = AbortSignal.any([job.signal, this.#noSinkLeft.signal]);
    this.#signal = signal;
    this.#start = job.project.deploymentBlock;
    this.#state = job.state === undefined ? undefined : new ReplayState(job.state, job);
    const delivered = this.#state?.delivered();
    this.#writers = job.sinks.map((plan) => new Writer(plan, { ...job, signal, delivered }));
    // A sink that cannot open is bad input, so nothing is written anywhere.
    this.#opened = this.#settle().then(() => this.#writers.some(({ failure }) => failure) && this.#noSinkLeft.abort());
  }

  async run(): Promise<{ rows: number }> {
    try {
      await this.#foldRange();
      await this.#opened;
      if (!this.#signal.aborted) for (const writer of this.#writers) writer.finish();
      await this.#settle();
    } finally {
      this.#noSinkLeft.abort();
      await Promise.all(this.#writers.map((writer) => writer.close()));
    }
    this.job.signal.throwIfAborted();
    const failed = this.#writers.find((writer) => writer.failure);
    if (failed) throw failed.failure;
    this.#state?.finish();
    return { rows: this.#rows };
  }

  async #foldRange(): Promise<void> {
    const { project, source, to, fromCheckpoint: given, log, clock } = this.job;
    const state = this.#state;
    const signal = this.#signal;
    // Only an open sink can say what it holds.
    if (state) await this.#opened;
    const from = Math.min(...this.#writers.map(({ next }) => next));
    if (from > this.job.from) log.info("The sinks hold the start of the range, so the replay resumes.", { from });
    if (from > to || signal.aborted) return;
    const start = await findCheckpoint({ project, source, given, kept: state?.checkpoints, atMost: from, log, signal });
    this.#start = start?.block.number ?? this.#start;
    const history = new History({ project, source, from, start, keepsRows: !!state, log, signal, now: clock.now });
    // The state just before the range is what a second try at it needs.
    if (state) await this.#foldThrough(history, from - 1);
    await this.#foldThrough(history, to);
  }

  async #foldThrough(history: History, to: number): Promise<void> {
    let unsaved = false;
    for await (const batch of history.through(to)) {
      await this.#opened;
      await this.#settle();
      if (this.#signal.aborted) return;
      for (const writer of this.#writers) writer.write(batch);
      this.#rows += messageCount(batch.commits);
      this.job.onProgress?.({ start: this.#start, block: batch.through, rows: this.#rows });
      unsaved = !this.#state?.isDue;
      if (!unsaved) await this.#save(history);
      if (this.#signal.aborted) break;
    }
    if (unsaved) await this.#save(history);
  }

  /** The sinks come first, so that a second try can go on from this very checkpoint. */
  async #save(history: History): Promise<void> {
    const checkpoint = history.checkpoint();
    if (!this.#state || !checkpoint) return;
    for (const writer of this.#writers) writer.flush();
    await this.#settle();
    this.#state.noteDelivered(this.#writers.flatMap(({ flushed }) => (flushed ? [flushed] : [])));
    await this.#state.save(checkpoint);
  }

  async #settle(): Promise<void> {
    await Promise.all(this.#writers.map((writer) => writer.idle));
    if (this.#writers.every((writer) => writer.ended)) this.#noSinkLeft.abort();
  }
}

async function checkRange({ source, from, to, signal }: ReplayJob): Promise<void> {
  if (from > to) throw new BlockrowsError(`--from ${from} is above --to ${to}: give the earlier block first.`);
  const { head, finalized } = await source.heights(signal, to);
  if (to > finalized) {
    throw new BlockrowsError(
      `--to ${to} is above the finalized block ${finalized} (the head is ${head}), and a replay cannot undo: lower --to, or use run.`,
    );
  }
}
