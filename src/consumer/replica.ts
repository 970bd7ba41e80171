import { setTimeout as sleep } from "node:timers/promises";
import type { Entities } from "../gen/tables.js";
import { BlockrowsError, messageOf } from "../support/errors.js";
import { together } from "../support/together.js";
import { Consumer } from "./consumer.js";
import { batchDecoder } from "./decode.js";
import { GapMender } from "./gap-mender.js";
import { gathering } from "./gathering.js";
import type { Message } from "./messages.js";
import { readSnapshots, type Snapshot } from "./snapshot.js";
import type { Subscription } from "./subscription.js";
import type { ConsumerOptions, StreamStatus } from "./types.js";

export type ReplicaOptions = ConsumerOptions & {
  /** A path or an http(s) URL. It is read at the start, and again whenever a stream is stuck on a missing offset. */
  readonly snapshot?: string | undefined;
} & (
    | {
        /** `pubsub://PROJECT/TOPIC`. The replica makes a subscription of its own, and deletes it when it is closed. */
        readonly topic: string;
        readonly subscription?: undefined;
      }
    | {
        /** `pubsub://PROJECT/SUBSCRIPTION`, which nothing else may read: each reader would get only part of it. */
        readonly subscription: string;
        readonly topic?: undefined;
      }
  );

const POLL_MS = 50;
/** Allows for the clock that stamped a snapshot being ahead of Pub/Sub's. */
const REWIND_MARGIN_MS = 60_000;

/** A consumer that feeds itself from Pub/Sub. */
export class Replica<Rows = Entities> extends Consumer<Rows> {
  readonly #stopping = new AbortController();
  #stopped: Promise<void> = Promise.resolve();
  #closed: Promise<void> | undefined;

  /** Resolves once it is receiving, current or not. */
  static async follow<Rows = Entities>(options: ReplicaOptions): Promise<Replica<Rows>> {
    let subscription: Subscription | undefined;
    try {
      if (options.guarantee === "per-key" && options.snapshot !== undefined && !options.tables) {
        throw new BlockrowsError(
          "A snapshot's rows would stay current in tables that a filter holds back: name those that it lets through, with `tables` or --table.",
        );
      }
      const replica = new Replica<Rows>(options, await options.store?.load());
      const { Subscription } = await import("./subscription.js");
      subscription = await (options.topic
        ? Subscription.create(options.topic)
        : Subscription.open(`${options.subscription}`));
      await replica.#start(subscription, options.snapshot);
      return replica;
    } catch (error) {
      await subscription?.close();
      await options.store?.close();
      throw error;
    }
  }

  /** Resolves after `close`, and rejects if the feed fails for good. Rows then go stale as they age. */
  get stopped(): Promise<void> {
    return this.#stopped;
  }

  /** Rejects with the reason if it is not current in time. */
  async whenCurrent(timeoutMs = 120_000): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    while (!this.isCurrent()) {
      if (this.#stopping.signal.aborted) {
        await this.#stopped;
        throw new BlockrowsError("The replica was closed before it was current.");
      }
      if (performance.now() >= deadline) {
        throw new BlockrowsError(
          `The replica is not current after ${timeoutMs / 1000} s: ${diagnose(this.streams())}.`,
        );
      }
      await sleep(POLL_MS);
    }
  }

  override close(): Promise<void> {
    this.#stopping.abort();
    this.#closed ??= Promise.allSettled([this.#stopped]).then(() => super.close());
    return this.#closed;
  }

  async #start(subscription: Subscription, source: string | undefined): Promise<void> {
    if (subscription.settings.filtered && this.guarantee === "complete") {
      throw new BlockrowsError(
        "The subscription has a filter, so a missing UNDO cannot be noticed: use one without, or ask for the per-key guarantee.",
      );
    }
    const tasks: ((signal: AbortSignal) => Promise<void>)[] = [];
    if (source !== undefined) {
      // Read after subscribing: a snapshot that is taken on request then meets the subscription with no gap.
      const read = () => readSnapshots(source, { tables: this.tables, signal: this.#stopping.signal });
      const first = await read();
      if (subscription.settings.rewindable) await subscription.rewind(startOf(first));
      const mender = new GapMender(this, first, () => read().catch((error) => this.#doWithout(error)));
      tasks.push(async (signal) => {
        while (!signal.aborted) {
          await mender.mend();
          await sleep(POLL_MS);
        }
      });
    }
    const decode = batchDecoder(this.tables);
    // In a backlog several pulls end together. One save for all of them writes a busy key once, and stages less.
    const receive = gathering<Message>((messages) => this.receive(messages));
    tasks.push((signal) => subscription.receive((batch) => receive(decode(batch)), signal));
    this.#stopped = together(tasks, this.#stopping.signal).finally(() => {
      this.#stopping.abort();
      return subscription.close();
    });
    this.#stopped.catch((error) => this.emit("problem", { kind: "stopped", message: messageOf(error) }));
  }

  #doWithout(error: unknown): Snapshot[] {
    if (!this.#stopping.signal.aborted) this.emit("problem", { kind: "snapshot", message: messageOf(error) });
    return [];
  }
}

/** Never in the future, since seeking there would discard messages. */
function startOf(snapshots: readonly Snapshot[]): number {
  return Math.min(Date.now(), ...snapshots.map(({ head }) => head.sent_at)) - REWIND_MARGIN_MS;
}

/** Why some streams are not current, and what to do about it. */
export function diagnose(streams: readonly StreamStatus[]): string {
  const { doubt, missingOffset, block } = streams.find((stream) => stream.doubt) ?? {};
  if (doubt === "rewound") return "its stream has gone back, so restart the sink with --new-stream";
  if (doubt === "old")
    return `its block${block ? ` ${block.number}` : ""} is too old, so check the sink or allow a greater age`;
  if (doubt === "behind") {
    return `offset ${missingOffset} has not arrived, so give it a snapshot that is newer than its subscription, and let nothing else read that`;
  }
  return "no HEAD has arrived, so check that `blockrows run` publishes to this topic and has caught up";
}

/**
 * Subscribes, loads a snapshot, and resolves once the rows are current.
 *
 * @example
 * const replica = await startReplica({ topic: "pubsub://acme/rows", snapshot: "http://sink:8080/snapshot" });
 */
export async function startReplica<Rows = Entities>(
  options: ReplicaOptions & { readonly timeoutMs?: number | undefined },
): Promise<Replica<Rows>> {
  const replica = await Replica.follow<Rows>(options);
  try {
    await replica.whenCurrent(options.timeoutMs);
    return replica;
  } catch (error) {
    await replica.close();
    throw error;
  }
}
