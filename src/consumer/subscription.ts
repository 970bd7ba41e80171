// The one file that talks to Pub/Sub. Load it with import(), because the client is heavy.
import { randomUUID } from "node:crypto";
import { Duration, PubSub, type Message as Received } from "@google-cloud/pubsub";
import { Status } from "google-gax";
import { BlockrowsError } from "../support/errors.js";
import { pubsubOptions, resourceName } from "../support/pubsub.js";
import { credentialsError, explain, statusOf } from "../support/pubsub-errors.js";
import type { Delivery } from "./decode.js";

const CALL = { timeout: 20_000 };
/** The shortest that Pub/Sub allows. It clears away the subscription of a replica that was killed. */
const EXPIRY = { seconds: 86_400 };
const RETENTION = { seconds: 3600 };

const RECEIVING = {
  // A key's next message is withheld until its last is acknowledged, so acknowledgements must not linger.
  batching: { maxMilliseconds: 2 },
  flowControl: { maxMessages: 10_000 },
  // The keys that a killed process held come back after this deadline.
  maxAckDeadline: Duration.from({ seconds: 10 }),
  streamingOptions: { maxStreams: 1 },
  closeOptions: { timeout: Duration.from({ seconds: 3 }) },
};

export class Subscription {
  private constructor(
    private readonly client: PubSub,
    private readonly name: string,
    private readonly isOwn: boolean,
    /** What the service says of it. A subscriber's role may read messages and yet not this. */
    readonly settings: { filtered?: boolean; ordered?: boolean; rewindable?: boolean },
  ) {}

  /** Takes `pubsub://PROJECT/SUBSCRIPTION`. */
  static open(address: string): Promise<Subscription> {
    const { project, name } = parseAddress("subscription", address);
    return withClient(project, async (client) => {
      try {
        const [{ filter, enableMessageOrdering }] = await client.subscription(name).getMetadata(CALL);
        return new Subscription(client, name, false, { filtered: !!filter, ordered: !!enableMessageOrdering });
      } catch (error) {
        if (statusOf(error) === Status.PERMISSION_DENIED) return new Subscription(client, name, false, {});
        throw explain(error, reading(name));
      }
    });
  }

  /** Makes a subscription to `pubsub://PROJECT/TOPIC` that `close` deletes. */
  static create(address: string): Promise<Subscription> {
    const { project, name: topic } = parseAddress("topic", address);
    const name = resourceName("subscription", project, `blockrows-replica-${randomUUID()}`);
    const settings = { enableMessageOrdering: true, expirationPolicy: { ttl: EXPIRY }, gaxOpts: CALL };
    const remedies = {
      [Status.NOT_FOUND]: "create the topic with `blockrows setup`",
      [Status.PERMISSION_DENIED]: "grant this account roles/pubsub.editor, or name a subscription that exists",
    };
    return withClient(project, async (client) => {
      const [, made] = await client
        .createSubscription(topic, name, { ...settings, messageRetentionDuration: RETENTION })
        .catch((error) => Promise.reject(explain(error, { to: `subscribe to ${topic}`, remedies })));
      return new Subscription(client, name, true, { ordered: true, rewindable: !!made.topicMessageRetentionDuration });
    });
  }

  /** Has a topic that retains messages send again what it got since a time. */
  async rewind(to: Date): Promise<void> {
    await this.client
      .subscription(this.name)
      .seek(to, CALL)
      .catch((error) => Promise.reject(explain(error, reading(this.name))));
  }

  /** Hands over one batch at a time, in order of arrival, and acknowledges it once `handle` resolves. */
  async receive(handle: (batch: readonly Delivery[]) => Promise<void>, signal: AbortSignal): Promise<void> {
    const subscription = this.client.subscription(this.name, RECEIVING);
    const waiting: Received[] = [];
    let failure: unknown;
    let wake = () => {};
    const onAbort = () => wake();
    signal.addEventListener("abort", onAbort);
    subscription.on("error", (error) => {
      failure ??= explain(error, reading(this.name));
      wake();
    });
    subscription.on("message", (message) => {
      if (waiting.push(message) === 1) wake();
    });
    try {
      while (!signal.aborted) {
        if (failure) throw failure;
        // The client hands over a response's messages one tick at a time, and a batch should hold them all.
        if (waiting.length === 0) await new Promise((resolve) => (wake = () => void setImmediate(resolve)));
        const batch = waiting.splice(0);
        if (batch.length > 0) await handle(batch);
        for (const message of batch) message.ack();
      }
    } finally {
      signal.removeEventListener("abort", onAbort);
      await subscription.close();
    }
  }

  async close(): Promise<void> {
    // One that cannot be deleted expires.
    if (this.isOwn) await Promise.allSettled([this.client.subscription(this.name).delete({ timeout: 3000 })]);
    await this.client.close();
  }
}

function parseAddress(kind: "topic" | "subscription", address: string): { project: string; name: string } {
  const [, project, id] = /^pubsub:\/\/([^/]+)\/([^/]+)$/.exec(address) ?? [];
  if (project && id) return { project, name: resourceName(kind, project, id) };
  throw new BlockrowsError(`That is not the address of a ${kind}: write it as pubsub://PROJECT/${kind.toUpperCase()}.`);
}

async function withClient<T>(project: string, start: (client: PubSub) => Promise<T>): Promise<T> {
  const client = new PubSub(pubsubOptions(project));
  try {
    // Left to the first call, missing credentials are an unhandled rejection.
    if (!client.isEmulator) await client.auth.getClient().catch((error) => Promise.reject(credentialsError(error)));
    return await start(client);
  } catch (error) {
    await client.close();
    throw error;
  }
}

function reading(name: string) {
  const remedies = {
    [Status.NOT_FOUND]: "create it with `blockrows setup --subscription`",
    [Status.PERMISSION_DENIED]: "grant this account roles/pubsub.subscriber on it",
  };
  return { to: `read ${name}`, remedies };
}
