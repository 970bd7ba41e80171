import { identityOf, type Project } from "../manifest/project.js";
import type { PlannedSink } from "../sinks/sink.js";
import type { Source } from "../sources/source.js";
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
import { Transactions } from "./directory/transactions.js";
import { GapFiller } from "./gap-filler.js";
import { headOf } from "./head.js";
import { Intake, type RunProgress } from "./intake.js";
import { Ledger } from "./ledger.js";
import { risingTime } from "./rising-time.js";
import { Streams } from "./streams.js";

const DEFAULT_MAX_BACKLOG = 1_000_000;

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
  readonly #transactions: Transactions;
  readonly #streams: Streams;
  readonly #intake: Intake;
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #changes: Changes;
  readonly #gaps: GapFiller;
  #failure: unknown;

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
    const { database } = directory;
    claimDirectory(database, job);
    this.#job = job;
    this.#directory = directory;
    this.#signal = AbortSignal.any([job.signal, this.#stop.signal]);
    this.#changes = new Changes(this.#signal);
    const ledger = new Ledger(database, project, log);
    const transactions = new Transactions(database, {
      beforeCommit: () => ledger.finalState.save(),
      onFailure: (error) => this.#fail(error),
    });
    const streams = new Streams({ database, transactions, project, ledger, maxBacklog, log, now: clock.now });
    this.ledger = ledger;
    this.#transactions = transactions;
    this.#streams = streams;
    this.#headTime = risingTime(ledger.meta, "headsAt", clock.now);

    const task = { ...job, ledger, transactions, streams, changes: this.#changes, clock, signal: this.#signal };
    this.#intake = new Intake({ ...task, hasRoom: () => !this.#gaps.holdsChain && !this.#everySinkLags() });
    this.audit = new Audit({ ...task, head: () => this.#intake.head ?? Infinity });
    this.checkpoints = new CheckpointSchedule(task);
    this.#gaps = new GapFiller({ ...task, checkpoints: { given: job.fromCheckpoint, kept: this.checkpoints.path } });
    const options = { ...task, identity: identityOf(project), headOf: (stream: StreamRecord) => this.#headOf(stream) };
    const records = streams.plan(job.sinks, job.newStream ?? false);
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
        () => this.#intake.follow(),
        () => this.#intake.commitInTime(),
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

  /** Then nobody would gain from reading on. */
  #everySinkLags(): boolean {
    const lags = ({ stream }: Delivery) => stream.phase === "following" && backlogOf(stream) > COMFORTABLE_BACKLOG;
    return this.deliveries.every((delivery) => delivery.ended || lags(delivery));
  }

  async #stopWhenDone(): Promise<void> {
    const { to = Infinity, project } = this.#job;
    const hasAll = ({ stream }: Delivery) =>
      this.#intake.head !== undefined &&
      backlogOf(stream) === 0 &&
      (stream.acknowledged.through >= to || to < project.deploymentBlock);
    if (!(await this.#changes.until(() => this.deliveries.every((one) => one.ended || hasAll(one))))) return;
    await Promise.all(this.deliveries.map((delivery) => delivery.announceHead()));
    this.#stop.abort();
  }

  #headOf(stream: StreamRecord) {
    // A HEAD may speak only of what is on disk.
    this.#transactions.commit();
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
