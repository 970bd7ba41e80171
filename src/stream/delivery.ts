import type { Identity } from "../manifest/project.js";
import type { Head } from "../rows/message.js";
import { type Sink, SinkClosed, type SinkContext, type SinkPlan } from "../sinks/sink.js";
import { type Clock, pause } from "../support/clock.js";
import { messageOf, TransientError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { type Changes, retrying } from "../support/waiting.js";
import { BATCH_MESSAGES, backlogOf, type StreamRecord } from "./directory/outbox.js";
import type { Transactions } from "./directory/transactions.js";
import type { Streams } from "./streams.js";

const HEAD_INTERVAL_MS = 2000;

interface DeliveryOptions {
  readonly streams: Streams;
  readonly transactions: Transactions;
  readonly identity: Identity;
  readonly changes: Changes;
  readonly headOf: (stream: StreamRecord) => Head | undefined;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Moves one stream's queue into its sink, at that sink's own pace. */
export class Delivery {
  /** Set once the sink has stopped for good. Its queue is kept for the next run. */
  ended = false;
  failure: unknown;
  /** Why the sink is being tried again, while it is. */
  trouble: string | undefined;
  #sink: Sink | undefined;

  constructor(
    readonly stream: StreamRecord,
    private readonly plan: SinkPlan,
    private readonly options: DeliveryOptions,
  ) {}

  /** The first try, at start. A passing failure is left to `deliver`, and any other is thrown. */
  async tryToOpen(): Promise<void> {
    try {
      await this.#open();
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      this.#noteTrouble(error);
    }
  }

  /** Ends with the signal or the sink. It throws only if the state directory fails. */
  async deliver(): Promise<void> {
    const { streams, transactions, changes } = this.options;
    if (!(await this.#attempt(() => this.#open()))) return;
    while (await changes.until(() => this.#isDue())) {
      transactions.commit();
      // Other sinks may have waited for that commit.
      changes.announce();
      const pending = streams.outbox.next(this.stream);
      if (!(await this.#attempt(async () => this.#sink?.write(pending.batch)))) return;
      // Losing this only has the batch sent again.
      transactions.loosely(() => streams.outbox.acknowledge(this.stream, pending));
      changes.announce();
    }
  }

  /** Sends HEADs apart from the rows, so that a consumer learns of messages that are held up. */
  async announceHeads(): Promise<void> {
    const { changes, clock, signal } = this.options;
    const isReady = () => this.stream.phase === "following" && this.#sink?.announce !== undefined;
    while (!this.ended && (await changes.until(isReady))) {
      await this.announceHead();
      await pause(clock, HEAD_INTERVAL_MS, signal);
    }
  }

  async announceHead(): Promise<void> {
    const { headOf, log, signal } = this.options;
    const head = this.ended ? undefined : headOf(this.stream);
    try {
      if (head) await this.#sink?.announce?.(head);
    } catch (error) {
      if (!signal.aborted) log.warn("A HEAD was not sent.", { sink: this.plan.name, cause: messageOf(error) });
    }
  }

  async close(): Promise<void> {
    await this.#sink?.close();
  }

  /** Gathered history is worth a commit once it fills a batch. */
  #isDue(): boolean {
    if (this.options.transactions.isGathering) return backlogOf(this.stream) >= BATCH_MESSAGES;
    const { queued, acknowledged } = this.stream;
    return (["offset", "through", "finalized"] as const).some((part) => queued[part] !== acknowledged[part]);
  }

  async #open(): Promise<void> {
    this.#sink ??= await this.plan.open(this.#context());
    this.options.changes.announce();
  }

  #context(): SinkContext {
    const { stream } = this;
    const { streams, transactions, identity, log, signal } = this.options;
    const save = (text: string) => {
      stream.notes = text;
      if (streams.all.includes(stream)) transactions.durably(() => streams.outbox.save(stream));
    };
    return {
      identity,
      from: stream.from === "latest" ? undefined : stream.from,
      stream: {
        id: stream.id,
        acknowledgedBlock: stream.acknowledged.through < 0 ? undefined : stream.acknowledged.through,
        offsets: { acknowledged: stream.acknowledged.offset, queued: stream.queued.offset },
        notes: { load: () => stream.notes, save },
      },
      log,
      signal,
    };
  }

  async #attempt(work: () => Promise<void>): Promise<boolean> {
    const { clock, signal, log, changes } = this.options;
    try {
      await retrying(work, { clock, signal, onRetry: (error) => this.#noteTrouble(error) });
      if (this.trouble) log.info("A sink works again.", { sink: this.plan.name });
      this.trouble = undefined;
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      this.ended = true;
      if (!(error instanceof SinkClosed)) {
        this.failure = error;
        log.error("A sink has stopped. Its rows are kept for the next run.", {
          sink: this.plan.name,
          cause: messageOf(error),
        });
      }
      changes.announce();
      return false;
    }
  }

  #noteTrouble({ message }: Error): void {
    if (message !== this.trouble)
      this.options.log.warn("A sink failed and is tried again.", { sink: this.plan.name, cause: message });
    this.trouble = message;
  }
}
