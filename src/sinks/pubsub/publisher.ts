// A key has one request in flight, and its next is sent only once that is acknowledged. Keys go side by side.
// A request that timed out may still arrive, even after later ones. It is then a duplicate, and its offsets give it away.
import { setTimeout as sleep } from "node:timers/promises";
import type { Batch } from "../../rows/commit.js";
import { type Head, type Message, messagesOf } from "../../rows/message.js";
import type { Call } from "../../support/pubsub-client.js";
import { explain } from "../../support/pubsub-errors.js";
import type { Sink, SinkContext } from "../sink.js";
import { checkAccess } from "./access.js";
import type { Encoding, Topic } from "./address.js";
import { CALLS_IN_FLIGHT, type Connection, type Session } from "./connection.js";
import { publishing } from "./errors.js";
import { Wire } from "./wire.js";

/** One request's bad luck is settled here, while the other keys go on. An outage is left to the caller of `write`. */
const RETRY_DELAYS_MS = [50, 250, 1000];
/** The next HEAD is better than this one, so it is neither waited for long nor sent again. */
const HEAD_TIMEOUT_MS = 5000;

/** A replay's batches are small, and cost follows requests. So it waits for this many, as a run's outbox does by itself. */
const GATHERED_MESSAGES = 20_000;

interface KeyQueue {
  readonly messages: Message[];
  acknowledged: number;
}

class Publisher implements Sink {
  readonly #session: Session;
  readonly #topic: Topic;
  readonly #wire: Wire;
  readonly #queues = new Map<string, KeyQueue>();
  #queued = 0;
  /** A `write` that is repeated goes on where it failed, so that no key goes back to rows that it has had. */
  #lastQueued: Batch | undefined;

  constructor(session: Session, topic: Topic, wire: Wire) {
    this.#session = session;
    this.#topic = topic;
    this.#wire = wire;
  }

  async write(batch: Batch): Promise<void> {
    if (batch !== this.#lastQueued) this.#enqueue(batch);
    if (batch.stream || this.#queued >= GATHERED_MESSAGES) await this.flush();
  }

  async flush(): Promise<void> {
    // The workers share one iterator, so each key goes to one of them.
    const waiting = this.#queues.values();
    const failures: unknown[] = [];
    const work = async () => {
      for (const queue of waiting) {
        while (queue.acknowledged < queue.messages.length) {
          if (failures.length > 0) return;
          // Encoding only now keeps in memory no more bytes than are in flight.
          const { bytes, count } = this.#wire.request(queue.messages, queue.acknowledged);
          await this.#publish(bytes, RETRY_DELAYS_MS);
          queue.acknowledged += count;
        }
      }
    };
    // Every request has ended before a failure is reported, so a repeat never races one of them.
    const length = Math.min(CALLS_IN_FLIGHT, this.#queues.size);
    await Promise.all(Array.from({ length }, () => work().catch((error) => failures.push(error))));
    if (failures.length > 0) throw failures[0];
    this.#queues.clear();
    this.#queued = 0;
    this.#lastQueued = undefined;
  }

  finish(): Promise<void> {
    return this.flush();
  }

  announce(head: Head): Promise<void> {
    return this.#publish(this.#wire.headRequest(head), [], HEAD_TIMEOUT_MS);
  }

  async close(): Promise<void> {
    this.#session.close();
  }

  #enqueue(batch: Batch): void {
    for (const message of messagesOf(batch)) {
      const queue = this.#queues.get(message.row.key);
      if (queue) queue.messages.push(message);
      else this.#queues.set(message.row.key, { messages: [message], acknowledged: 0 });
      this.#queued++;
    }
    this.#lastQueued = batch;
  }

  /** Refusals are tried again too, since a new topic or role takes a moment to reach every server. */
  async #publish(request: Uint8Array, retryDelaysMs: readonly number[], timeoutMs?: number): Promise<void> {
    const call: Call = {
      method: "/google.pubsub.v1.Publisher/Publish",
      resource: ["topic", this.#topic.name],
      request,
    };
    for (let retries = 0; ; retries++) {
      try {
        await this.#session.call(call, timeoutMs);
        return;
      } catch (error) {
        const delayMs = retryDelaysMs[retries];
        if (delayMs === undefined) throw explain(error, publishing(this.#topic));
        await sleep(delayMs * (0.5 + Math.random()), undefined, { signal: this.#session.signal });
      }
    }
  }
}

export async function openPublisher(
  connection: Connection,
  topic: Topic,
  encoding: Encoding,
  { identity, log, signal }: SinkContext,
): Promise<Sink> {
  const session = await connection.openSession(signal);
  try {
    await checkAccess(session, topic);
  } catch (error) {
    session.close();
    throw error;
  }
  return new Publisher(session, topic, new Wire(topic.name, encoding, identity.chainId, log));
}
