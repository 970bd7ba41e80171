import { identityOf, type Project } from "../manifest/project.js";
import { type Batch, commitsFor, messageCount } from "../rows/commit.js";
import { type Sink, SinkClosed, type SinkPlan } from "../sinks/sink.js";
import type { Source } from "../sources/source.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { type Clock, retrying, systemClock } from "../support/waiting.js";
import { History } from "./history.js";

const SINK_PATIENCE_MS = 120_000;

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
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly clock?: Clock;
  readonly onProgress?: (progress: ReplayProgress) => void;
}

/** Writes a range of final blocks to every sink, folding the next batch while the last is being written. */
export async function replayRange(job: ReplayJob): Promise<{ rows: number }> {
  const { project, source, from, to, log, clock = systemClock } = job;
  await checkRange(job);
  const noSinkLeft = new AbortController();
  const signal = AbortSignal.any([job.signal, noSinkLeft.signal]);
  const writers = job.sinks.map((plan) => new Writer(plan, { ...job, clock, signal }));
  const settle = async () => {
    await Promise.all(writers.map((writer) => writer.idle));
    if (writers.every((writer) => writer.ended)) noSinkLeft.abort();
  };
  // A sink that cannot open is bad input, so nothing is written anywhere.
  const opened = settle().then(() => writers.some((writer) => writer.failure) && noSinkLeft.abort());
  let rows = 0;
  try {
    const history = new History({ project, source, from, log, signal, now: clock.now });
    for await (const batch of to < project.deploymentBlock ? [] : history.through(to)) {
      await opened;
      await settle();
      if (signal.aborted) break;
      if (batch.through >= from) for (const writer of writers) writer.write(batch);
      rows += messageCount(batch.commits);
      job.onProgress?.({ start: project.deploymentBlock, block: batch.through, rows });
    }
    await opened;
    if (!signal.aborted) for (const writer of writers) writer.finish();
    await settle();
  } finally {
    noSinkLeft.abort();
    await Promise.all(writers.map((writer) => writer.close()));
  }
  job.signal.throwIfAborted();
  const failed = writers.find((writer) => writer.failure);
  if (failed) throw failed.failure;
  return { rows };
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

/** Does one sink's work in order. Its failure ends it, and no other sink. */
class Writer {
  idle: Promise<void> = Promise.resolve();
  ended = false;
  failure: unknown;
  #sink: Sink | undefined;

  constructor(
    private readonly plan: SinkPlan,
    private readonly job: ReplayJob & { clock: Clock },
  ) {
    const { project, from, log, signal } = job;
    this.#schedule(async () => {
      this.#sink = await plan.open({ identity: identityOf(project), from, log, signal });
    });
  }

  write(batch: Batch): void {
    const { tables } = this.plan;
    const takesAll = tables.length === this.job.project.tables.length;
    const commits = takesAll
      ? batch.commits
      : commitsFor(
          batch.commits,
          tables.map(({ name }) => name),
        );
    this.#schedule(async () => this.#sink?.write({ ...batch, commits }));
  }

  finish(): void {
    this.#schedule(async () => this.#sink?.finish?.());
  }

  async close(): Promise<void> {
    await this.idle;
    await this.#sink?.close();
  }

  #schedule(work: () => Promise<void>): void {
    const { clock, signal, log } = this.job;
    const onRetry = (error: Error) =>
      log.warn("A sink failed and is tried again.", { sink: this.plan.name, cause: error.message });
    this.idle = this.idle.then(async () => {
      if (this.ended) return;
      try {
        await retrying(work, { clock, signal, onRetry, giveUpAfterMs: SINK_PATIENCE_MS });
      } catch (error) {
        this.ended = true;
        if (!(error instanceof SinkClosed || signal.aborted)) this.failure = error;
      }
    });
  }
}
