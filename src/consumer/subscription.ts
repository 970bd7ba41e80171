// Load this with import(), because Google's client is heavy.
//
// It keeps several pulls waiting rather than one streaming pull. On Google's emulator, keys that a killed process's
// stream held are never delivered again, while those of its pulls come back at their deadline.
import { randomUUID } from "node:crypto";
import { Status } from "google-gax";
import { pause, systemClock } from "../support/clock.js";
import { BlockrowsError } from "../support/errors.js";
import { resourceName } from "../support/pubsub.js";
import { explain, statusOf } from "../support/pubsub-errors.js";
import { together } from "../support/together.js";
import { retryingQuietly } from "../support/waiting.js";
import type { Delivery } from "./decode.js";
import { openSubscriber, type Subscriber } from "./subscriber.js";

const PULLS = 8;
const MOST_MESSAGES = 1000;
const PAUSE_AFTER_EMPTY_PULL_MS = 50;
const CALL = { timeoutMs: 30_000 };
/** For calls whose failure costs only a repeated message, or a subscription that expires. */
const BRIEF_CALL = { timeoutMs: 5000 };

const OWN_SETTINGS = {
  enableMessageOrdering: true,
  // The shortest that Pub/Sub allows. It clears away the subscription of a replica that was killed.
  expirationPolicy: { ttl: { seconds: 86_400 } },
  messageRetentionDuration: { seconds: 3600 },
};

type AckIds = readonly (string | null | undefined)[];
type Handler = (batch: readonly Delivery[]) => Promise<void>;

export class Subscription {
  private constructor(
    private readonly subscriber: Subscriber,
    private readonly name: string,
    private readonly isOwn: boolean,
    /** What the service says of it. A subscriber's role may read messages and yet not this. */
    readonly settings: { filtered?: boolean; ordered?: boolean; rewindable?: boolean },
  ) {}

  /** Takes `pubsub://PROJECT/SUBSCRIPTION`. */
  static async open(address: string): Promise<Subscription> {
    const { project, name } = parseAddress("subscription", address);
    const subscriber = await openSubscriber(project, name);
    try {
      const { filter, enableMessageOrdering } = await subscriber.call("GetSubscription", {}, CALL);
      return new Subscription(subscriber, name, false, { filtered: !!filter, ordered: !!enableMessageOrdering });
    } catch (error) {
      if (statusOf(error) === Status.PERMISSION_DENIED) return new Subscription(subscriber, name, false, {});
      subscriber.close();
      throw explainReading(error, name);
    }
  }

  /** Makes a subscription to `pubsub://PROJECT/TOPIC` that `close` deletes. */
  static async create(address: string): Promise<Subscription> {
    const { project, name: topic } = parseAddress("topic", address);
    const name = resourceName("subscription", project, `blockrows-replica-${randomUUID()}`);
    const subscriber = await openSubscriber(project, name);
    try {
      const made = await subscriber.call("CreateSubscription", { topic, ...OWN_SETTINGS }, CALL);
      return new Subscription(subscriber, name, true, {
        ordered: true,
        rewindable: !!made.topicMessageRetentionDuration,
      });
    } catch (error) {
      subscriber.close();
      const remedies = {
        [Status.NOT_FOUND]: "create the topic with `blockrows setup`",
        [Status.PERMISSION_DENIED]: "grant this account roles/pubsub.editor, or name a subscription that exists",
      };
      throw explain(error, { to: `subscribe to ${topic}`, remedies });
    }
  }

  /** Has a topic that retains messages send again what it got since a time, in Unix milliseconds. */
  async rewind(toMs: number): Promise<void> {
    await this.subscriber.call("Seek", { time: { seconds: Math.floor(toMs / 1000) } }, CALL).catch((error) => {
      // The emulator cannot seek an ordered subscription.
      if (statusOf(error) !== Status.UNIMPLEMENTED) throw explainReading(error, this.name);
    });
  }

  /** Acknowledges each batch once `handle` resolves. Batches overlap, but an ordered key is in one at a time. */
  async receive(handle: Handler, stopping: AbortSignal): Promise<void> {
    const unhandled = new Set<AckIds>();
    const pull = (signal: AbortSignal) => this.#pullUntil(signal, handle, unhandled);
    try {
      await together(Array(PULLS).fill(pull), stopping);
    } finally {
      // Given back any sooner, they would go to one of our own pulls.
      const giveBack = (ackIds: AckIds) =>
        this.subscriber.call("ModifyAckDeadline", { ackIds, ackDeadlineSeconds: 0 }, BRIEF_CALL);
      await Promise.allSettled([...unhandled].map(giveBack));
    }
  }

  async close(): Promise<void> {
    if (this.isOwn) await Promise.allSettled([this.subscriber.call("DeleteSubscription", {}, BRIEF_CALL)]);
    this.subscriber.close();
  }

  async #pullUntil(signal: AbortSignal, handle: Handler, unhandled: Set<AckIds>): Promise<void> {
    while (!signal.aborted) {
      const received = await this.#pull(signal);
      if (received.length === 0) {
        await pause(systemClock, PAUSE_AFTER_EMPTY_PULL_MS, signal);
        continue;
      }
      const ackIds = received.map(({ ackId }) => ackId);
      unhandled.add(ackIds);
      await handle(received.map(({ message }) => message as Delivery));
      unhandled.delete(ackIds);
      // A key's next message waits for this, so one failure is worth a second try.
      const acknowledge = () => this.subscriber.call("Acknowledge", { ackIds }, BRIEF_CALL);
      await Promise.allSettled([acknowledge().catch(acknowledge)]);
    }
  }

  /** Waits out an outage. Meanwhile no HEAD comes, so rows go stale. */
  async #pull(signal: AbortSignal) {
    const attempt = () =>
      this.subscriber.call("Pull", { maxMessages: MOST_MESSAGES }, { ...CALL, signal }).catch((error) => {
        if (statusOf(error) === Status.DEADLINE_EXCEEDED) return { receivedMessages: [] };
        throw explainReading(error, this.name);
      });
    try {
      return (await retryingQuietly(attempt, signal)).receivedMessages ?? [];
    } catch (error) {
      if (signal.aborted) return [];
      throw error;
    }
  }
}

function parseAddress(kind: "topic" | "subscription", address: string): { project: string; name: string } {
  const [, project, id] = /^pubsub:\/\/([^/]+)\/([^/]+)$/.exec(address) ?? [];
  if (project && id) return { project, name: resourceName(kind, project, id) };
  throw new BlockrowsError(`That is not the address of a ${kind}: write it as pubsub://PROJECT/${kind.toUpperCase()}.`);
}

function explainReading(error: unknown, name: string): unknown {
  const remedies = {
    [Status.NOT_FOUND]: "create it with `blockrows setup --subscription`",
    [Status.PERMISSION_DENIED]: "grant this account roles/pubsub.subscriber on it",
  };
  return explain(error, { to: `read ${name}`, remedies });
}
