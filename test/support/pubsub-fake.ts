// A strict Pub/Sub over gRPC. It refuses what the service refuses and the emulator lets through, and misbehaves on demand.
import { promisify } from "node:util";
import { protos } from "@google-cloud/pubsub";
import { grpc, IamProtos } from "google-gax";
import { checkName, checkPublish, refusal, Subscription, status } from "./pubsub-fake-model.js";

export { refusal, status };

const { Empty } = protos.google.protobuf;
const v1 = protos.google.pubsub.v1;
const iam = IamProtos.google.iam.v1;

const PUBLISHER = "google.pubsub.v1.Publisher";
const SUBSCRIBER = "google.pubsub.v1.Subscriber";

/** Each method's service, request, response and permission. */
const METHODS = {
  TestIamPermissions: ["google.iam.v1.IAMPolicy", iam.TestIamPermissionsRequest, iam.TestIamPermissionsResponse],
  CreateTopic: [PUBLISHER, v1.Topic, v1.Topic, "topics.create"],
  GetTopic: [PUBLISHER, v1.GetTopicRequest, v1.Topic, "topics.get"],
  DeleteTopic: [PUBLISHER, v1.DeleteTopicRequest, Empty, "topics.delete"],
  Publish: [PUBLISHER, v1.PublishRequest, v1.PublishResponse, "topics.publish"],
  CreateSubscription: [SUBSCRIBER, v1.Subscription, v1.Subscription, "subscriptions.create"],
  GetSubscription: [SUBSCRIBER, v1.GetSubscriptionRequest, v1.Subscription, "subscriptions.get"],
  DeleteSubscription: [SUBSCRIBER, v1.DeleteSubscriptionRequest, Empty, "subscriptions.delete"],
  Seek: [SUBSCRIBER, v1.SeekRequest, v1.SeekResponse, "subscriptions.consume"],
  Pull: [SUBSCRIBER, v1.PullRequest, v1.PullResponse, "subscriptions.consume"],
  StreamingPull: [SUBSCRIBER, v1.StreamingPullRequest, v1.StreamingPullResponse, "subscriptions.consume"],
  Acknowledge: [SUBSCRIBER, v1.AcknowledgeRequest, Empty, "subscriptions.consume"],
  ModifyAckDeadline: [SUBSCRIBER, v1.ModifyAckDeadlineRequest, Empty, "subscriptions.consume"],
};

/** What Google's predefined roles allow, for `permissions`. */
export const ROLES = {
  publisher: ["topics.publish"],
  subscriber: ["subscriptions.consume", "topics.attachSubscription"],
};

function found(resources, name) {
  if (!resources.has(name)) throw refusal(status.NOT_FOUND, `Resource not found (resource=${name.split("/").pop()}).`);
  return resources.get(name);
}

function create(resources, name, collection, resource) {
  checkName(name, collection);
  if (resources.has(name)) throw refusal(status.ALREADY_EXISTS, "Resource already exists in the project.");
  resources.set(name, resource);
}

/** Resources go by their full names, such as `projects/p/topics/t`. */
class FakePubSub {
  /** Each has its `config`, and the `messages` that it accepted, in order. */
  topics = new Map();
  subscriptions = new Map();
  /** The caller's permissions, such as `ROLES.publisher`. Unset, everything is allowed. */
  permissions = undefined;
  /**
   * Wraps every unary call, and the opening of a streaming pull: `async ({ method, request }, proceed) => proceed()`.
   * Throw a `refusal` before `proceed` for an error, or after it for a lost reply. Wait for a stall.
   */
  intercept = undefined;
  #lastMessageId = 0;

  createTopic(name, config = {}) {
    create(this.topics, name, "topics", { config: { ...config, name }, messages: [] });
    return this.topics.get(name).config;
  }

  /** Ordered, unless `config` says otherwise. */
  createSubscription(name, topic, config = {}) {
    found(this.topics, topic);
    const ackDeadlineSeconds = config.ackDeadlineSeconds || 10;
    const ttlSeconds = Number(config.expirationPolicy?.ttl?.seconds ?? Infinity);
    const retentionSeconds = Number(config.messageRetentionDuration?.seconds ?? 600);
    if (ackDeadlineSeconds < 10 || ackDeadlineSeconds > 600) throw refusal(status.INVALID_ARGUMENT, "Bad deadline.");
    if (ttlSeconds < 86_400 || retentionSeconds < 600 || retentionSeconds > ttlSeconds) {
      throw refusal(status.INVALID_ARGUMENT, "Bad expiration or retention.");
    }
    const whole = { enableMessageOrdering: true, ...config, name, topic, ackDeadlineSeconds };
    create(this.subscriptions, name, "subscriptions", new Subscription(whole));
    return whole;
  }

  /** Stores `{ data, attributes, orderingKey }` messages unchecked. One that was stored before is a late duplicate. */
  publish(topic, messages) {
    const { messages: accepted } = found(this.topics, topic);
    const attached = [...this.subscriptions.values()].filter(({ config }) => config.topic === topic);
    const publishTime = { seconds: Math.floor(Date.now() / 1000), nanos: (Date.now() % 1000) * 1e6 };
    const messageIds = messages.map(({ data, attributes = {}, orderingKey = "" }) => {
      const message = { data, attributes, orderingKey, publishTime, messageId: String(++this.#lastMessageId) };
      accepted.push(message);
      for (const subscription of attached) subscription.add(message);
      return message.messageId;
    });
    for (const subscription of attached) subscription.deliver();
    return messageIds;
  }

  /** Withholds one key from a subscription until the function that it returns is called. */
  hold(name, key) {
    const subscription = found(this.subscriptions, name);
    subscription.held.add(key);
    return () => {
      subscription.held.delete(key);
      subscription.deliver();
    };
  }

  /** Ends a subscription's streaming pulls, as the service does now and then. */
  breakStreams(name, code = status.UNAVAILABLE) {
    const subscription = found(this.subscriptions, name);
    const streams = [...subscription.streams];
    subscription.streams.clear();
    for (const stream of streams) {
      subscription.detach(stream);
      stream.call.emit("error", refusal(code, "The stream was closed."));
    }
  }

  #handlers = {
    TestIamPermissions: ({ resource, permissions }) => {
      const exists = this.topics.has(resource) || this.subscriptions.has(resource);
      return { permissions: permissions.filter((name) => exists && this.#allows(name.replace("pubsub.", ""))) };
    },
    CreateTopic: (topic) => this.createTopic(topic.name, topic),
    GetTopic: ({ topic }) => found(this.topics, topic).config,
    DeleteTopic: ({ topic }) => found(this.topics, topic) && this.topics.delete(topic) && {},
    Publish: (request) => {
      found(this.topics, request.topic);
      checkPublish(request);
      return { messageIds: this.publish(request.topic, request.messages) };
    },
    CreateSubscription: (config) => {
      this.#require("topics.attachSubscription");
      return this.createSubscription(config.name, config.topic, config);
    },
    GetSubscription: ({ subscription }) => found(this.subscriptions, subscription).config,
    DeleteSubscription: ({ subscription }) => {
      this.breakStreams(subscription, status.NOT_FOUND);
      return this.subscriptions.delete(subscription) && {};
    },
    Seek: () => Promise.reject(refusal(status.UNIMPLEMENTED, "The fake cannot seek.")),
    Pull: ({ subscription, maxMessages }) => ({
      receivedMessages: found(this.subscriptions, subscription).lease(maxMessages),
    }),
    StreamingPull: ({ subscription }) => found(this.subscriptions, subscription),
    Acknowledge: ({ subscription, ackIds }) => found(this.subscriptions, subscription).acknowledge(ackIds) ?? {},
    ModifyAckDeadline: ({ subscription, ackIds, ackDeadlineSeconds }) =>
      found(this.subscriptions, subscription).extend(ackIds, ackDeadlineSeconds) ?? {},
  };

  #allows(permission) {
    return this.permissions?.includes(permission) ?? true;
  }

  #require(permission) {
    if (permission && !this.#allows(permission)) {
      throw refusal(status.PERMISSION_DENIED, "User not authorized to perform this action.");
    }
  }

  async answer(method, request) {
    const proceed = () => {
      this.#require(METHODS[method][3]);
      return this.#handlers[method](request);
    };
    return this.intercept ? this.intercept({ method, request }, proceed) : proceed();
  }

  stream(call) {
    const stream = { call, outstanding: 0 };
    let opened;
    const open = async (request) => {
      const subscription = await this.answer("StreamingPull", request);
      stream.maxOutstanding = request.maxOutstandingMessages > 0 ? request.maxOutstandingMessages : Infinity;
      stream.ackDeadlineSeconds = request.streamAckDeadlineSeconds;
      if (stream.ackDeadlineSeconds < 10 || stream.ackDeadlineSeconds > 600) {
        throw refusal(status.INVALID_ARGUMENT, "Bad stream_ack_deadline_seconds.");
      }
      call.sendMetadata(new grpc.Metadata());
      if (!call.cancelled) subscription.streams.add(stream);
      call.on("cancelled", () => subscription.detach(stream));
      return subscription;
    };
    call.on("data", (request) => {
      opened ??= open(request).catch((error) => void call.emit("error", error));
      opened.then((subscription) => {
        for (const [i, ackId] of request.modifyDeadlineAckIds.entries()) {
          subscription?.extend([ackId], request.modifyDeadlineSeconds[i]);
        }
        subscription?.acknowledge(request.ackIds);
      });
    });
    call.on("end", async () => {
      (await opened)?.detach(stream);
      call.end();
    });
  }
}

/** Listens on a free loopback port, or on `port`. `env` points a process at it, and `stop` ends it. */
export async function startFakePubSub({ port = 0 } = {}) {
  const fake = new FakePubSub();
  const server = new grpc.Server({ "grpc.max_receive_message_length": -1, "grpc.max_concurrent_streams": 100 });
  for (const [method, [service, Request, Response]] of Object.entries(METHODS)) {
    const streaming = method === "StreamingPull";
    const unary = (call, reply) => fake.answer(method, call.request).then((answer) => reply(null, answer), reply);
    server.register(
      `/${service}/${method}`,
      streaming ? (call) => fake.stream(call) : unary,
      (response) => Response.encode(Response.fromObject(response)).finish(),
      (bytes) => Request.toObject(Request.decode(bytes), { defaults: true, longs: Number }),
      streaming ? "bidi" : "unary",
    );
  }
  const bound = await promisify(server.bindAsync).call(
    server,
    `127.0.0.1:${port}`,
    grpc.ServerCredentials.createInsecure(),
  );
  const host = `127.0.0.1:${bound}`;
  const stop = async () => server.forceShutdown();
  return Object.assign(fake, { host, port: bound, env: { PUBSUB_EMULATOR_HOST: host }, stop });
}
