// One seeded schedule of faults, from a chain through sinks and a subscription to a consumer.
import { Consumer, memoryStore } from "../../../src/consumer/index.js";
import { seeded } from "../../support/node.js";
import { Chain, LEVELS, ORDERS } from "./chain.js";
import { Checker, MAX_AGE_SECONDS } from "./checker.js";
import { Sink } from "./sink.js";

const STEPS = 250;

/** How often each event happens, against the others. */
const WEIGHTS = {
  mine: 24,
  fork: 7,
  follow: 45,
  publish: 35,
  announce: 25,
  deliver: 55,
  duplicate: 8,
  reorder: 6,
  holdKey: 2,
  releaseKey: 4,
  pause: 1,
  crashSink: 2,
  crashConsumer: 3,
  loadSnapshot: 1,
  startSecondSink: 0.6,
  stopFirstSink: 2,
  loseDisk: 0.6,
  backUp: 3,
  restoreWithNewStream: 0.6,
  restoreUnannounced: 0.4,
};
const EVENTS = Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight * 5).fill(name));

function randomOf(seed) {
  const next = seeded(seed);
  const below = (n) => Math.floor(next() * n);
  return { below, chance: (p) => next() < p, pick: (items) => items[below(items.length)] };
}

const keyOf = (message) => message.row?.ordering_key ?? `head:${message.stream_id}`;

export class Schedule {
  clock = { now: 1_700_000_000_000 };
  /** Published and not yet acknowledged, in order of arrival. */
  pending = [];
  history = [];
  fromBackup = new Set();
  streams = 0;

  /** `openStore` opens the same store again after each crash. */
  constructor(seed, openStore = undefined) {
    const random = randomOf(seed);
    const store = memoryStore();
    this.random = random;
    this.openStore = openStore ?? (() => store);
    this.encoding = random.pick(["json", "protobuf"]);
    this.options = {
      tables: [LEVELS, ORDERS],
      now: () => this.clock.now,
      maxAgeSeconds: MAX_AGE_SECONDS,
      keepFinished: random.pick([0, 0, 2]),
      guarantee: random.chance(0.1) ? "per-key" : "complete",
    };
    this.chain = new Chain(random, this.clock);
    this.checker = new Checker(this.chain, this.clock);
  }

  async run() {
    for (let blocks = this.random.below(12); blocks > 0; blocks--) this.chain.grow();
    this.sinks = [this.#newSink()];
    await this.#openConsumer();
    if (this.random.chance(0.2)) await this.#joinLate();
    for (let step = 0; step < STEPS; step++) {
      this.clock.now += 1 + this.random.below(400);
      await this[this.random.pick(EVENTS)]();
    }
    await this.#calmDown();
    this.checker.checkEnd(this.consumer);
    await this.consumer.close();
    return this.checker.counts;
  }

  mine = () => this.chain.grow();
  fork = () => this.chain.fork();
  follow = () => this.random.pick(this.sinks).step();
  publish = (sink = this.random.pick(this.sinks)) => this.#send(sink, sink.take(1 + this.random.below(10)));
  announce = (sink = this.random.pick(this.sinks)) => this.#send(sink, [sink.head()]);
  duplicate = () => this.history.length > 0 && this.pending.push(this.random.pick(this.history));
  reorder = () => this.pending.push(...this.pending.splice(this.random.below(this.pending.length), 1));
  holdKey = () => (this.held = this.pending.length > 0 ? keyOf(this.random.pick(this.pending)) : undefined);
  releaseKey = () => (this.held = undefined);
  startSecondSink = () => this.sinks.push(this.#newSink());
  stopFirstSink = () => this.sinks.length > 1 && this.sinks.shift();
  loseDisk = () => (this.sinks = [this.#newSink()]);
  backUp = () => (this.backup = Object.assign(this.sinks.at(-1).copy(), { finalized: this.chain.finalized }));

  pause() {
    this.clock.now += 2 * MAX_AGE_SECONDS * 1000;
    this.#check();
  }

  /** It sends again what it had not noted as sent. */
  crashSink() {
    const sink = this.random.pick(this.sinks);
    sink.published = this.random.below(sink.published + 1);
  }

  /** `run --new-stream`: the new stream opens at the finalized block of the backup, however old that is. */
  restoreWithNewStream() {
    if (!this.backup) return;
    const { chain } = this;
    const then = { head: chain.head, finalized: this.backup.finalized };
    this.sinks = [Object.assign(new Sink(this.#nextId(), { ...this, chain: then }, false), { chain })];
  }

  restoreUnannounced() {
    if (this.backup?.id !== this.sinks.at(-1).id) return;
    this.sinks = [Object.assign(this.backup.copy(), { reusesOffsets: true })];
    this.announce();
  }

  async loadSnapshot() {
    const sink = this.sinks.at(-1);
    if (sink.reusesOffsets) return;
    const snapshot = sink.snapshot();
    await this.consumer.restore(snapshot);
    this.checker.restored(snapshot);
    this.#check();
  }

  async deliver() {
    const batch = this.#pull();
    await this.consumer.receive(batch);
    this.#noteDelivered(batch);
  }

  /** It dies with a batch unacknowledged, before or after saving it. */
  async crashConsumer() {
    const batch = this.#pull();
    const saved = this.random.chance(0.5);
    if (saved) await this.consumer.receive(batch);
    await this.consumer.close();
    await this.#openConsumer();
    this.pending.unshift(...batch);
    this.#noteDelivered(saved ? batch : []);
  }

  /** Some keys' messages, in each key's order. */
  #pull() {
    const flowing = new Set(this.pending.map(keyOf).filter((key) => key !== this.held && this.random.chance(0.5)));
    const limit = 1 + this.random.below(16);
    const batch = [];
    this.pending = this.pending.filter(
      (message) => !(batch.length < limit && flowing.has(keyOf(message)) && batch.push(message)),
    );
    return batch;
  }

  #noteDelivered(batch) {
    for (const message of batch) {
      this.checker.delivered(message);
      if (this.fromBackup.has(message)) this.checker.deliveredFromBackup(message.stream_id);
    }
    this.#check();
  }

  /** The per-key guarantee promises only the end. */
  #check() {
    if (this.options.guarantee === "complete") this.checker.checkAnswers(this.consumer);
  }

  #send(sink, messages) {
    if (sink.reusesOffsets) for (const message of messages) this.fromBackup.add(message);
    this.pending.push(...messages);
    this.history.push(...messages);
  }

  async #joinLate() {
    const [sink] = this.sinks;
    while (sink.tip !== this.chain.head) sink.step();
    sink.take();
    await this.loadSnapshot();
  }

  /** The faults stop, an operator mends a rewound stream, and everything is delivered, much of it twice. */
  async #calmDown() {
    const sink = this.sinks.at(-1).reusesOffsets ? this.#newSink() : this.sinks.at(-1);
    this.releaseKey();
    this.clock.now++;
    this.chain.grow();
    while (sink.tip !== this.chain.head) sink.step();
    this.#send(sink, [...sink.take(), sink.head()]);
    while (this.pending.length > 0) await this.deliver();
    await this.consumer.receive(this.history.filter(() => this.random.chance(0.3)));
  }

  async #openConsumer() {
    this.consumer = await Consumer.open({ ...this.options, store: await this.openStore() });
  }

  #newSink() {
    return new Sink(this.#nextId(), this, this.random.chance(0.25));
  }

  #nextId() {
    return `stream-${String(++this.streams).padStart(3, "0")}`;
  }
}
