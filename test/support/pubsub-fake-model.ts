// The rules of Pub/Sub that the fake enforces, from its quota, ordering and filtering pages and from pubsub.proto.
import { protos } from "@google-cloud/pubsub";
import { grpc } from "google-gax";

export const { status } = grpc;
export const refusal = (code, details) => Object.assign(new Error(details), { code, details });

const invalid = (details) => refusal(status.INVALID_ARGUMENT, details);
const longer = (text, limit) => Buffer.byteLength(text) > limit;

export function checkName(name, collection) {
  const pattern = new RegExp(`^projects/[^/]+/${collection}/(?!goog)[A-Za-z][\\w.~+%-]{2,254}$`);
  if (!pattern.test(name)) throw invalid(`Invalid resource name given (name=${name}).`);
}

export function checkPublish(request) {
  const { messages } = request;
  if (messages.length === 0) throw invalid("The value for message_count is too small. You passed 0 in the request.");
  if (messages.length > 1000) throw invalid("The value for message_count is too large.");
  if (protos.google.pubsub.v1.PublishRequest.encode(request).len > 10_000_000) {
    throw invalid("The value for request_size is too large.");
  }
  for (const { data, attributes, orderingKey } of messages) {
    const entries = Object.entries(attributes);
    if (data.length === 0 && entries.length === 0) throw invalid("One or more messages are empty.");
    if (longer(orderingKey, 1024)) throw invalid("The ordering key is too long.");
    if (entries.length > 100) throw invalid("A message has too many attributes.");
    if (entries.some(([key, value]) => !key || /^goog/i.test(key) || longer(key, 256) || longer(value, 1024))) {
      throw invalid("A message has an invalid attribute.");
    }
    if (orderingKey !== messages[0].orderingKey) {
      throw refusal(status.FAILED_PRECONDITION, "In a single publish request, all messages must have the same key.");
    }
  }
}

const TERMS = [
  [/^attributes:(\w+)$/, (value) => value !== undefined],
  [/^attributes\.(\w+) ?= ?"([^"]*)"$/, (value, text) => value === text],
  [/^attributes\.(\w+) ?!= ?"([^"]*)"$/, (value, text) => value !== text],
  [/^hasPrefix\(attributes\.(\w+), ?"([^"]*)"\)$/, (value, text) => value?.startsWith(text) ?? false],
];

/** Understands NOT, AND, OR and parentheses. Like the service, it refuses AND and OR side by side. */
function parseFilter(filter) {
  if (!filter) return () => true;
  if (longer(filter, 256)) throw invalid("The filter is too long.");
  const tokens = filter.match(/hasPrefix\([^)]*\)|attributes\.\w+ ?!?= ?"[^"]*"|[()]|[^\s()]+/g);
  const fail = () => {
    throw invalid(`Invalid filter expression: ${filter}`);
  };
  const term = () => {
    const token = tokens.shift() ?? fail();
    if (token === "NOT") {
      const inner = term();
      return (attributes) => !inner(attributes);
    }
    if (token === "(") {
      const inner = expression();
      return tokens.shift() === ")" ? inner : fail();
    }
    const [pattern, holds] = TERMS.find(([pattern]) => pattern.test(token)) ?? fail();
    const [, name, text] = token.match(pattern);
    return (attributes) => holds(attributes[name], text);
  };
  const expression = () => {
    const terms = [term()];
    const operator = tokens[0] === "OR" ? "OR" : "AND";
    while (tokens[0] === operator && tokens.shift()) terms.push(term());
    return (attributes) => terms[operator === "OR" ? "some" : "every"]((holds) => holds(attributes));
  };
  const matches = expression();
  return tokens.length === 0 ? matches : fail();
}

/** A backlog that gives out one message of a key at a time, and the next only once that is acknowledged. */
export class Subscription {
  /** The open streaming pulls. They take turns, so each sees only part. */
  streams = new Set();
  /** Keys whose messages stay in the backlog. */
  held = new Set();
  #queues = new Map();
  #ready = new Set();
  #leases = new Map();
  #lastId = 0;
  #matches;

  constructor(config) {
    this.config = config;
    this.#matches = parseFilter(config.filter);
  }

  /** The messages that are not yet acknowledged. */
  get backlog() {
    return [...this.#queues.values()].flat();
  }

  add(message) {
    if (!this.#matches(message.attributes)) return;
    const key = (this.config.enableMessageOrdering && message.orderingKey) || Symbol();
    if (!this.#queues.has(key)) {
      this.#queues.set(key, []);
      this.#ready.add(key);
    }
    this.#queues.get(key).push(message);
  }

  /** Leases up to `count` messages to a stream, or to a unary pull. */
  lease(count, stream) {
    const received = [];
    for (const key of this.#ready) {
      if (received.length >= count) break;
      if (this.held.has(key)) continue;
      const ackId = `ack-${++this.#lastId}`;
      this.#ready.delete(key);
      this.#leases.set(ackId, { key, stream });
      this.extend([ackId], stream?.ackDeadlineSeconds ?? this.config.ackDeadlineSeconds);
      if (stream) stream.outstanding++;
      received.push({ ackId, message: this.#queues.get(key)[0] });
    }
    return received;
  }

  deliver() {
    for (const stream of [...this.streams]) {
      const receivedMessages = this.lease(Math.min(1000, stream.maxOutstanding - stream.outstanding), stream);
      if (receivedMessages.length === 0) continue;
      const subscriptionProperties = { messageOrderingEnabled: this.config.enableMessageOrdering };
      stream.call.write({ receivedMessages, subscriptionProperties });
      this.streams.delete(stream);
      this.streams.add(stream);
    }
  }

  acknowledge(ackIds) {
    for (const ackId of ackIds) this.#endLease(ackId, true);
    this.deliver();
  }

  /** Zero seconds is a refusal: the message comes again at once. */
  extend(ackIds, seconds) {
    for (const ackId of ackIds) {
      const lease = this.#leases.get(ackId);
      if (!lease) continue;
      clearTimeout(lease.timer);
      lease.timer = setTimeout(() => this.#expire((other) => other === lease), seconds * 1000).unref();
    }
  }

  /** The service waits for a lost stream's leases to run out. Ending them at once only saves tests that wait. */
  detach(stream) {
    this.streams.delete(stream);
    this.#expire((lease) => lease.stream === stream);
  }

  #expire(chosen) {
    for (const [ackId, lease] of this.#leases) if (chosen(lease)) this.#endLease(ackId, false);
    this.deliver();
  }

  #endLease(ackId, acknowledged) {
    const lease = this.#leases.get(ackId);
    if (!lease) return;
    clearTimeout(lease.timer);
    this.#leases.delete(ackId);
    if (lease.stream) lease.stream.outstanding--;
    const queue = this.#queues.get(lease.key);
    if (acknowledged) queue.shift();
    if (queue.length > 0) this.#ready.add(lease.key);
    else this.#queues.delete(lease.key);
  }
}
