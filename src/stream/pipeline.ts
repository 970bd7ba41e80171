import { identityOf, type Project } from "../manifest/project.js";
import type { Commit } from "../rows/commit.js";
import type { PlannedSink } from "../sinks/sink.js";
import type { ChainUpdate, Source } from "../sources/source.js";
import { type Clock, systemClock } from "../support/clock.js";
import type { Log } from "../support/log.js";
import { Changes } from "../support/waiting.js";
import { Audit, type AuditSettings } from "./audit.js";
import type { Checkpoint } from "./checkpoints/checkpoint.js";
import { CheckpointSchedule, type CheckpointSettings } from "./checkpoints/schedule.js";
import { Delivery } from "./delivery.js";
import { claimDirectory } from "./directory/claim.js";
import { explainStorageError, type OpenDirectory, openToWrite } from "./directory/open.js";
import { backlogOf, COMFORTABLE_BACKLOG, type StreamRecord } from "./directory/outbox.js";
import { GapFiller } from "./gap-filler.js";
import { headOf } from "./head.js";
import { Ledger } from "./ledger.js";
import { risingTime } from "./rising-time.js";
import { followSource } from "./second-reading.js";
import { Streams } from "./streams.js";

const DEFAULT_MAX_BACKLOG = 1_000_000;

export interface RunProgress {
  /** The update's commits, which are durable by now but perhaps not yet delivered. */
  readonly commits: readonly Commit[];
  readonly block: number;
  readonly finalized: number;
  readonly head: number;
  /** How many blocks the update dropped. */
  readonly reorgDepth: number;
}

export interface RunJob extends AuditSettings, CheckpointSettings {
  readonly project: Project;
  readonly source: Source;
  readonly sinks: readonly PlannedSink[];
  readonly directory: string;
  /** The shipped network that the manifest came from, if any. */
  readonly network?: string;
  /** The state with which a new directory begins: a checkpoint, or the project's baseline. */
  readonly start?: Checkpoint;
  readonly to?: number;
  readonly newStream?: boolean;
  readonly maxBacklog?: number;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly clock?: Clock;
  readonly onProgress?: (progress: RunProgress) => void;
}

/** A run: one task follows the chain into the ledger and the outbox, and each sink has tasks of its own. */
export class Pipeline {
  readonly ledger: Ledger;
  readonly deliveries: readonly Delivery[];
  readonly audit: Audit;
  readonly checkpoints: CheckpointSchedule;
  readonly #job: RunJob;
  readonly #headTime: () => number;
  readonly #directory: OpenDirectory;
  readonly #streams: Streams;
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #changes: Changes;
  readonly #gaps: GapFiller;
  #failure: unknown;
  #heardFromSource = false;

  /** Takes the state directory, until `run` ends. */
  static open(job: RunJob): Pipeline {
    const directory = openToWrite(job.directory);
    try {
      return new Pipeline(job, directory);
    } catch (error) {
      directory.close();
      throw explainStorageError(job.directory, error);
    }
  }

  private constructor(job: RunJob, directory: OpenDirectory) {
    const { project, log, clock = systemClock, maxBacklog = DEFAULT_MAX_BACKLOG } = job;
    const [{ database }, identity] = [directory, identityOf(project)];
    claimDirectory(database, job);
    this.#job = job;
    this.#directory = directory;
    this.#signal = AbortSignal.any([job.signal, this.#stop.signal]);
    this.#changes = new Changes(this.#signal);
    this.ledger = new Ledger(database, project, log);
    this.#headTime = risingTime(this.ledger.meta, "headsAt", clock.now);
    this.#streams = new Streams({
      database,
      project,
      ledger: this.ledger,
      maxBacklog,
      log,
      now: clock.now,
      onFailure: (error) => this.#fail(error),
    });
    const shared = { streams: this.#streams, identity, changes: this.#changes, log, clock, signal: this.#signal };
    const sideTask = { ...job, ...shared, ledger: this.ledger };
    this.audit = new Audit({ ...sideTask, transact: (work) => this.#streams.transact(work) });
    this.checkpoints = new CheckpointSchedule(sideTask);
    this.#gaps = new GapFiller({
      ...sideTask,
      checkpoints: { given: job.fromCheckpoint, kept: this.checkpoints.path },
    });
    const options = { ...shared, headOf: (stream: StreamRecord) => this.#headOf(stream) };
    const records = this.#streams.plan(job.sinks, job.newStream ?? false);
    this.deliveries = job.sinks.map((sink, i) => new Delivery(records[i] as StreamRecord, sink, options));
  }

  /** Every stream of the directory, also those whose sinks this run was not given. */
  get streams(): readonly StreamRecord[] {
    return this.#streams.all;
  }

  /** Resolves when the signal aborts or every sink has block `to`. It rejects if a sink had to stop. */
  async run(): Promise<void> {
    try {
      await this.#together(this.deliveries.map((delivery) => () => delivery.tryToOpen()));
      if (this.#signal.aborted) return;
      await this.#together([async () => this.#streams.adopt(this.deliveries.map(({ stream }) => stream))]);
      await this.#together([
        () => this.#followChain(),
        () => this.#stopWhenDone(),
        () => this.audit.serve(),
        () => this.checkpoints.serve(),
        ...this.deliveries.flatMap((one) => [
          () => one.deliver(),
          () => one.announceHeads(),
          () => this.#gaps.serve(one.stream),
        ]),
      ]);
    } finally {
      this.#stop.abort();
      await Promise.allSettled(this.deliveries.map((delivery) => delivery.close()));
      this.#directory.close();
    }
    const failed = this.deliveries.find(({ failure }) => failure);
    if (failed) throw failed.failure;
  }

  /** Waits for all tasks. The first to fail stops the others, and its error is thrown. */
  async #together(tasks: readonly (() => Promise<void>)[]): Promise<void> {
    await Promise.all(tasks.map((task) => task().catch((error) => this.#fail(error))));
    if (this.#failure) throw this.#failure;
  }

  #fail(error: unknown): void {
    if (!this.#signal.aborted) this.#failure = explainStorageError(this.#job.directory, error);
    this.#stop.abort();
  }

  async #followChain(): Promise<void> {
    const { source, project, log, clock = systemClock } = this.#job;
    const { ledger } = this;
    const to = this.#job.to === undefined ? undefined : Math.max(this.#job.to, ledger.tipNumber);
    if (to !== undefined && (to <= ledger.anchorNumber || to < project.deploymentBlock)) {
      this.#apply({ keep: ledger.tipNumber, blocks: [], finalized: ledger.anchorNumber, head: to }, -1);
      return;
    }
    const options = () => ({ to, stops: this.#streams.stops(), signal: this.#signal });
    await followSource({ project, source, ledger, log, clock, options }, async (update) => {
      if (await this.#changes.until(() => !this.#gaps.holdsChain && !this.#everySinkLags()))
        this.#apply(update, Math.min(update.head, to ?? Infinity));
    });
  }

  #apply(update: ChainUpdate, caughtUpAt: number): void {
    const { ledger } = this;
    const { log, onProgress } = this.#job;
    const depth = update.blocks.length > 0 ? Math.max(0, ledger.tipNumber - update.keep) : 0;
    const commits = this.#streams.apply(update, caughtUpAt);
    if (depth > 0)
      log.info("The chain reorganised.", {
        block: update.keep + 1,
        depth,
        undone: commits[0]?.reorg?.undone.length ?? 0,
      });
    this.#heardFromSource = true;
    this.audit.head = update.head;
    this.#changes.announce();
    onProgress?.({
      commits,
      block: ledger.tipNumber,
      finalized: ledger.anchorNumber,
      head: update.head,
      reorgDepth: depth,
    });
  }

  /** Then nobody would gain from reading on. */
  #everySinkLags(): boolean {
    const lags = ({ stream }: Delivery) => stream.phase === "following" && backlogOf(stream) > COMFORTABLE_BACKLOG;
    return this.deliveries.every((delivery) => delivery.ended || lags(delivery));
  }

  async #stopWhenDone(): Promise<void> {
    const { to = Infinity, project } = this.#job;
    const hasAll = ({ stream }: Delivery) =>
      this.#heardFromSource &&
      backlogOf(stream) === 0 &&
      (stream.acknowledged.through >= to || to < project.deploymentBlock);
    if (!(await this.#changes.until(() => this.deliveries.every((one) => one.ended || hasAll(one))))) return;
    await Promise.all(this.deliveries.map((delivery) => delivery.announceHead()));
    this.#stop.abort();
  }

  #headOf(stream: StreamRecord) {
    const { journal, meta } = this.ledger;
    const chain = {
      chainId: this.#job.project.manifest.chainId,
      anchor: journal.anchor?.block,
      tip: journal.tip,
      distrusted: meta.get("distrusted") ?? [],
    };
    return headOf(stream, chain, this.#headTime());
  }
}
