import { identityOf, type Project } from "../manifest/project.js";
import { type Batch, commitsFor } from "../rows/commit.js";
import { type Sink, SinkClosed, type SinkPlan } from "../sinks/sink.js";
import type { Clock } from "../support/clock.js";
import type { Log } from "../support/log.js";
import { retrying } from "../support/waiting.js";

const SINK_PATIENCE_MS = 120_000;

interface WriterJob {
  readonly project: Project;
  readonly from: number;
  /** By sink, how far an earlier try is known to have got. Absent in a replay that does not resume. */
  readonly delivered: Readonly<Record<string, number>> | undefined;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Does one sink's work in order. Its failure ends it, and no other sink. */
export class Writer {
  idle: Promise<void> = Promise.resolve();
  ended = false;
  failure: unknown;
  /** The first block that the sink lacks, which is known once it is open. */
  next: number;
  /** For a sink that cannot say what it holds: its name, and the last block that it is sure to have. */
  flushed: readonly [sink: string, through: number] | undefined;
  #sink: Sink | undefined;

  constructor(
    private readonly plan: SinkPlan,
    private readonly job: WriterJob,
  ) {
    const { project, from, delivered, log, signal } = job;
    this.next = from;
    this.#schedule(async () => {
      this.#sink = await plan.open({ identity: identityOf(project), from, resumes: !!delivered, log, signal });
      const held = this.#sink.flush ? delivered?.[plan.name] : delivered && this.#sink.heldThrough;
      this.next = Math.max(from, (held ?? -1) + 1);
    });
  }

  write(batch: Batch): void {
    if (batch.through < this.next) return;
    const { tables } = this.plan;
    const lacking = batch.commits.filter(({ block }) => block.number >= this.next);
    this.next = batch.through + 1;
    const takesAll = tables.length === this.job.project.tables.length;
    const commits = takesAll
      ? lacking
      : commitsFor(
          lacking,
          tables.map(({ name }) => name),
        );
    this.#schedule(async () => this.#sink?.write({ ...batch, commits }));
  }

  flush(): void {
    const through = this.next - 1;
    this.#schedule(async () => {
      if (!this.#sink?.flush) return;
      await this.#sink.flush();
      this.flushed = [this.plan.name, through];
    });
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
