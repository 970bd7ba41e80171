import { expect, onTestFinished } from "vitest";
import { createRpcSource } from "../../../src/sources/rpc/index.js";
import { silentLog } from "../../../src/support/log.js";
import { extractChain, projectOf } from "../../support/fold.js";
import { TestNode } from "../../support/node.js";
import { loadRecording } from "../../support/recording.js";
import { connectTo, VirtualClock } from "../../support/virtual.js";

export const morpho = loadRecording("morpho");

/** A node's `onCall` that rewrites every list of logs. */
export const changeLogs = (change) => (call, answer) => (call.method === "eth_getLogs" ? change(answer()) : answer());

export const hideLogs = (hidden) => changeLogs((logs) => logs.filter((log) => !hidden(log)));

/** Keeps what a source delivers, and holds every update to the contract of `ChainUpdate`. */
export class Reader {
  records = [];
  updates = [];
  finalized = -1;
  reorgs = 0;

  get tip() {
    return this.records.at(-1)?.header;
  }

  get position() {
    const headers = this.records.map(({ header }) => header);
    return {
      anchor: headers.findLast(({ number }) => number <= this.finalized),
      unfinalized: headers.filter(({ number }) => number > this.finalized),
      facts: this.records.flatMap(({ header, facts }) =>
        facts.map(([fact, key, value]) => ({ block: header.number, fact, key, value })),
      ),
      cursor: this.updates.at(-1)?.cursor,
    };
  }

  apply(update) {
    const { keep, blocks, finalized } = update;
    expect(keep).toBeGreaterThanOrEqual(this.finalized);
    expect(finalized).toBeGreaterThanOrEqual(this.finalized);
    if (keep < this.tip?.number) {
      expect(blocks[0].header.number).toBe(keep + 1);
      this.reorgs++;
    } else if (this.tip) expect(keep).toBe(this.tip.number);
    this.records = [...this.records.filter(({ header }) => header.number <= keep), ...blocks];
    this.finalized = finalized;
    this.updates.push(update);
    if (this.tip)
      expect(this.records.filter(({ header }) => header.number > finalized).length).toBe(
        Math.min(this.records.length, this.tip.number - finalized),
      );
  }

  /** Reads on from where it stands, until the updates end or `stop` is called. */
  async read(source, options = {}) {
    const controller = new AbortController();
    this.stop = () => controller.abort();
    for await (const update of source.read({ position: this.position, signal: controller.signal, ...options }))
      this.apply(update);
    return this;
  }
}

/** All that the fold would see, as text that is quick to compare. */
export function contentOf(records) {
  return records
    .filter(({ events }) => events.length > 0)
    .map(({ header, events, answers, facts }) =>
      JSON.stringify([
        header,
        events.map(({ kind, log }) => [kind, log.address, log.topics, log.data]),
        [...answers].sort(),
        facts,
      ]),
    );
}

const expectations = new WeakMap();

/** What extraction gives on the chain that ends in `head`, with no node in between. */
export async function expectedContent({ recording, head }, to = Infinity) {
  if (!expectations.has(head)) {
    const blocks = [];
    for (let block = head; block; block = block.parent) blocks.push(block);
    const sources = new Map(blocks.map(({ number, source }) => [number, source]));
    const answer = (address, data, number) => recording.answer?.(address, data, sources.get(number));
    expectations.set(
      head,
      (
        await extractChain(
          { manifest: recording.manifest, blocks: blocks.reverse(), answer },
          { modules: recording.modules },
        )
      ).records,
    );
  }
  return contentOf(expectations.get(head).filter(({ header }) => header.number <= to));
}

/** A source on virtual time. `faults` is one node's, or a list for the endpoints a, b, c. */
export function setUp(
  faults = {},
  { recording = morpho, head = undefined, scheme = "http", seed = 1, ...options } = {},
) {
  const clock = new VirtualClock(seed);
  const nodes = [faults].flat().map((one) => new TestNode(recording, one, head));
  const hosts = Object.fromEntries(nodes.map((node, i) => ["abc"[i], node]));
  const health = [];
  const open = () => {
    const source = createRpcSource({
      project: projectOf(recording.manifest, recording.modules),
      urls: Object.keys(hosts).map((host) => `${scheme}://${host}/v2/secret-key`),
      pollIntervalMs: 100,
      log: silentLog,
      observer: { onCall() {}, onError() {}, onHealth: (ok, reason) => health.push({ ok, reason }) },
      connect: connectTo(hosts, clock),
      clock,
      ...options,
    });
    onTestFinished(() => source.close());
    return source;
  };
  const [source, reader, node] = [open(), new Reader(), nodes[0]];
  let reading = Promise.resolve();
  const world = {
    clock,
    nodes,
    node,
    source,
    reader,
    health,
    /** Reads final blocks, checks them, and gives the virtual time that it took. */
    async replay(to = node.finalized) {
      const started = clock.now();
      await clock.run(reader.read(source, { to, finalOnly: true }));
      expect(reader.finalized).toBe(to);
      await world.expectChain(node, to);
      return clock.now() - started;
    },
    /** Starts following with a new source, as a restart does. */
    start(readOptions = {}) {
      reading = reader.read(open(), readOptions);
      return world;
    },
    async stop() {
      reader.stop();
      await clock.run(reading);
    },
    /** Lets time pass, and throws the read's error if it has one. */
    pass: (ms) => clock.run(Promise.race([clock.sleep(ms), reading.then(() => new Promise(() => {}))]), ms),
    ended: () => clock.run(reading),
    async moveTo(block, ms = 1000) {
      for (const one of nodes) one.setHead(block);
      await world.pass(ms);
    },
    async expectChain(of = node, to = of.head.number) {
      expect(reader.tip.number).toBe(to);
      if (to === of.head.number) expect(reader.tip.hash).toBe(of.head.hash);
      expect(contentOf(reader.records)).toEqual(await expectedContent(of, to));
    },
  };
  return world;
}
