import { Code, ConnectError } from "@connectrpc/connect";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Follower } from "../../src/sources/substreams/follower.js";
import { createSubstreamsSource, openOutput } from "../../src/sources/substreams/index.js";
import { silentLog } from "../../src/support/log.js";
import { ancestorOf, childOf, straightChain, TestNode } from "../support/node.js";
import { changesOf, emptyChain, foreignPackage } from "../support/substreams/foreign.js";
import { listening, padded } from "../support/substreams/scenario.js";
import { SubstreamsServer } from "../support/substreams/server.js";

const START = { anchor: undefined, unfinalized: [], facts: [] };
const isData = ({ message }) => message.case === "blockScopedData";

/** A chain of 100 blocks, final up to 76, with a row in every tenth. */
async function setUp({ intercept = undefined, chainId = 7, ...options } = {}) {
  const node = new TestNode(emptyChain(100));
  const outputOf = ({ number, hash }) =>
    number % 10 === 0 ? changesOf({ ordering_key: "pool", price: hash }) : undefined;
  const server = new SubstreamsServer(node, { outputOf, intercept });
  const [url, waits, stop] = [await listening(server), [], new AbortController()];
  onTestFinished(() => stop.abort());
  let now = 0;
  const clock = {
    now: () => now,
    steadyNow: () => now,
    after(ms, callback) {
      waits.push(ms);
      now += ms;
      queueMicrotask(callback);
      return () => {};
    },
  };
  const sourceOf = (code) => {
    const output = openOutput({ package: foreignPackage({ code }), chainId });
    return createSubstreamsSource({ url, output, log: silentLog, clock, ...options });
  };
  const source = sourceOf("one");
  const read = (range, from = source) => from.read({ position: START, signal: stop.signal, ...range });
  return { node, server, source, sourceOf, read, waits, stop, clock };
}

/** Applies updates as the ledger does, and checks what a source promises. */
class Reader {
  blocks = [];
  finalized = 0;
  reorgs = 0;
  cursor;

  apply({ keep, blocks, finalized, cursor }) {
    expect(Math.min(keep, finalized)).toBeGreaterThanOrEqual(this.finalized);
    const kept = this.blocks.filter(({ number }) => number <= keep);
    if (blocks.length > 0) {
      if (kept.length < this.blocks.length) this.reorgs++;
      expect(blocks[0].header.number).toBeGreaterThan(keep);
      this.blocks = [...kept, ...blocks.map(({ header }) => header)];
    }
    Object.assign(this, { finalized, cursor: cursor ?? this.cursor });
  }

  async follow(updates, isDone = () => false) {
    while (!isDone(this)) {
      const { value, done } = await updates.next();
      if (done) break;
      this.apply(value);
    }
    return this;
  }

  until(updates, head) {
    return this.follow(updates, () => this.blocks.at(-1)?.hash === head.hash);
  }

  get numbers() {
    return this.blocks.map(({ number }) => number);
  }

  get position() {
    const anchor = this.blocks.findLast(({ number }) => number <= this.finalized);
    const unfinalized = this.blocks.filter(({ number }) => number > this.finalized);
    return { anchor, unfinalized, facts: [], cursor: this.cursor };
  }
}

function expectCanonical(reader, head) {
  expect(reader.blocks.map(({ hash }) => hash)).toEqual(reader.numbers.map((number) => ancestorOf(head, number).hash));
}

const TENTHS = [10, 20, 30, 40, 50, 60, 70];

describe("history", () => {
  test("is read in production mode, with the key, and its last batch is kept", async () => {
    const { read, server, source, stop } = await setUp({ apiKey: "a-key", token: "a-token" });
    expect(await source.heights(stop.signal)).toEqual({ head: 100, finalized: 76 });
    expect((await new Reader().follow(read({ to: 70, finalOnly: true }))).numbers).toEqual(TENTHS);
    const [{ headers, ...request }, ...others] = server.requests;
    expect(others).toEqual([]);
    expect(request).toMatchObject({
      productionMode: true,
      finalBlocksOnly: true,
      startBlockNum: 1n,
      stopBlockNum: 71n,
    });
    expect([headers.get("x-api-key"), headers.get("authorization")]).toEqual(["a-key", "Bearer a-token"]);
  });

  test("has the real header of a stop or a last block that the endpoint leaves out", async () => {
    const { read, node } = await setUp();
    const reader = await new Reader().follow(read({ to: 35, stops: [3, 20, 33, 50], finalOnly: true }));
    expect([reader.numbers, reader.finalized]).toEqual([[3, 10, 20, 30, 33, 35], 35]);
    expect(reader.blocks.at(-1).timestamp).toBe(ancestorOf(node.head, 35).timestamp);
    expectCanonical(reader, node.head);

    await reader.follow(read({ position: reader.position, to: 50, finalOnly: true }));
    expect(reader.numbers.slice(6)).toEqual([40, 50]);
  });

  test("with no output after its end is vouched for by the first block of the tip", async () => {
    const { read, server } = await setUp();
    expect((await new Reader().follow(read({ to: 75, finalOnly: true }))).numbers).toEqual([...TENTHS, 75]);
    expect(server.requests.map(({ stopBlockNum }) => stopBlockNum)).toEqual([76n, 0n]);
  });

  test("that is sparse is handed on without waiting for more, with its cursor", async () => {
    const { read } = await setUp({
      async *intercept(responses, _, { signal }) {
        yield (await responses.next()).value;
        yield (await responses.next()).value;
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
      },
    });
    const { value } = await read({}).next();
    expect([value.blocks.length, value.finalized, value.head]).toEqual([1, 10, 100]);
    expect(JSON.parse(value.cursor).cursor).toBe(value.blocks[0].header.hash);
  });
});

describe("a stream that breaks after every second block goes on from its latest cursor", () => {
  const FAULTS = {
    "a cut socket": (server) => server.cut(),
    "an early clean end": () => {},
    "an unavailable server": () => Promise.reject(new ConnectError("shutting down", Code.Unavailable)),
    silence: (_, signal) => new Promise((resolve) => signal.addEventListener("abort", resolve)),
  };

  test.for(Object.keys(FAULTS))("%s", async (fault) => {
    const { read, server } = await setUp({
      silenceMs: fault === "silence" ? 400 : undefined,
      giveUpAfterMs: Infinity,
      awaitsFirstContact: true,
      async *intercept(responses, _, { signal }) {
        let sent = 0;
        for await (const response of responses) {
          yield response;
          if (isData(response) && ++sent === 2) break;
        }
        await new Promise((resolve) => setTimeout(resolve, 20));
        await FAULTS[fault](server, signal);
      },
    });
    expect((await new Reader().follow(read({ to: 70, finalOnly: true }))).numbers).toEqual(TENTHS);
    const cursors = server.requests.map(({ startCursor }) => Number(startCursor));
    expect(cursors).toEqual(cursors.toSorted((a, b) => a - b));
    expect(cursors.at(-1)).toBeGreaterThanOrEqual(50);
  });
});

describe("failures", () => {
  const failing = (error) => ({
    async *intercept(responses) {
      yield (await responses.next()).value;
      throw error;
    },
  });

  test.for([1, 2, 5])("%i clean ends without a block are not taken for the end of the range", async (ends) => {
    const { read, server } = await setUp({
      intercept: (responses) => (server.requests.length <= ends ? [] : responses),
    });
    expect((await new Reader().follow(read({ to: 25, finalOnly: true }))).numbers).toEqual([10, 20, 25]);
  });

  test("a range that no later block vouches for fails, after the blocks that came", async () => {
    const { read } = await setUp({
      async *intercept(responses) {
        for await (const response of responses) {
          if (response.message.value.clock?.number > 10) return;
          yield response;
        }
      },
    });
    const reader = new Reader();
    await expect(reader.follow(read({ to: 25, finalOnly: true }))).rejects.toThrow(
      "The Substreams endpoint ended the stream after block 10, so the blocks from there to 25 may have rows: try later, or give another endpoint.",
    );
    expect([reader.numbers, reader.finalized]).toEqual([[10], 10]);
  });

  test("the waits grow while no block comes, until the patience ends", async () => {
    const { read, waits } = await setUp({
      ...failing(new ConnectError("busy", Code.Unavailable)),
      giveUpAfterMs: 1000,
    });
    await expect(read({}).next()).rejects.toThrow("The Substreams endpoint failed (Unavailable: busy)");
    expect(waits).toEqual([100, 200, 400, 800]);
  });

  test("long work on the stores is progress, however often it is cut", async () => {
    const { read, server, clock } = await setUp({
      async *intercept(responses) {
        if (server.requests.length > 3) return yield* responses;
        await clock.sleep(90_000);
        yield { message: { case: "progress", value: {} } };
        throw new ConnectError("shutting down", Code.Unavailable);
      },
    });
    expect((await new Reader().follow(read({ to: 20 }))).numbers).toEqual([10, 20]);
  });

  test("a refused key stops at once, and is not repeated in the error", async () => {
    const { read, waits } = await setUp({
      ...failing(new ConnectError("no key s3cret", Code.Unauthenticated)),
      apiKey: "s3cret",
    });
    await expect(read({}).next()).rejects.toThrow(
      "The Substreams endpoint refused the request (Unauthenticated: no key …): set SUBSTREAMS_API_KEY or SUBSTREAMS_API_TOKEN to a valid one.",
    );
    expect(waits).toEqual([]);
  });

  test("fatal_error stops the read, after the blocks before it", async () => {
    const { read } = await setUp({
      async *intercept(responses) {
        for (let i = 0; i < 3; i++) yield (await responses.next()).value;
        yield { message: { case: "fatalError", value: { module: "db_pools", reason: "divided by zero" } } };
      },
    });
    const reader = new Reader();
    await expect(reader.follow(read({ to: 70 }))).rejects.toThrow(
      "The Substreams package failed in db_pools: divided by zero",
    );
    expect(reader.numbers).toEqual([10, 20]);
  });

  test("an endpoint of another chain is refused", async () => {
    const { read } = await setUp({ chainId: 1 });
    await expect(read({}).next()).rejects.toThrow(
      "The Substreams endpoint serves chain 7, not 1: give one of that chain.",
    );
  });

  test("a cursor of another package is refused", async () => {
    const { read, sourceOf } = await setUp();
    const { position } = await new Reader().follow(read({ to: 20 }));
    await expect(read({ position }, sourceOf("two")).next()).rejects.toThrow(
      /^The stored cursor is of package \w{16}, not \w{16}:/,
    );
  });

  test.for(["ftp://host", "https://user:key@host", "https://host/key", "not a url"])(
    "%s is no endpoint, and is not shown",
    async (url) => {
      await expect(setUp({ url })).rejects.toThrow(/^--substreams is not an endpoint's address: write HOST:PORT/);
    },
  );
});

describe("the tip", () => {
  const forkAt = (node, lastValid, length) => padded(ancestorOf(node.head, lastValid), length);

  test("empty blocks arrive, a deep undo comes with its replacement, and leaving closes the stream", async () => {
    const { read, node, server } = await setUp();
    const updates = read({});
    const reader = await new Reader().until(updates, node.head);
    expect(reader.numbers).toEqual([...TENTHS, ...Array.from({ length: 25 }, (_, i) => 76 + i)]);
    node.setHead(forkAt(node, 76, 20));
    await reader.until(updates, node.head);
    expect(reader.reorgs).toBe(1);
    expectCanonical(reader, node.head);
    await updates.return();
    await vi.waitFor(() => expect(server.connections).toBe(0), { timeout: 60_000 });
  });

  test.for([[[]], [[90]]])("an unfinalized block that a stream skips is read again, with stops %j", async ([stops]) => {
    const { read, node, server } = await setUp({
      async *intercept(responses) {
        for await (const response of responses) {
          if (server.requests.length > 1 || response.message.value.clock?.number !== 90n) yield response;
        }
      },
    });
    const reader = await new Reader().until(read({ stops }), node.head);
    expect(reader.numbers).toEqual([...TENTHS, ...Array.from({ length: 25 }, (_, i) => 76 + i)]);
    expect([reader.finalized, reader.reorgs, server.requests.length]).toEqual([76, 0, 2]);
  });

  test("the cursor of an update with an undo resumes on the new branch", async () => {
    const { read, node, server } = await setUp();
    const reader = await new Reader().until(read({}), node.head);
    node.setHead(forkAt(node, 95, 3));
    await reader.until(read({ position: reader.position }), node.head);
    const forked = node.head;
    node.setHead(padded(forked, 4));
    await reader.until(read({ position: reader.position }), node.head);
    expect([reader.reorgs, server.requests.at(-1).startCursor]).toEqual([1, forked.hash]);
    expectCanonical(reader, node.head);
  });

  test("a position from another source is checked against the stream from its anchor on", async () => {
    const { read, node } = await setUp();
    const reader = await new Reader().until(read({}), node.head);
    node.setHead(forkAt(node, 90, 12));
    await reader.until(read({ position: { ...reader.position, cursor: undefined } }), node.head);
    expect(reader.reorgs).toBe(1);
    expectCanonical(reader, node.head);
  });

  test("an unfinalized last block is followed through a fork until it is final", async () => {
    const { read, node } = await setUp();
    const updates = read({ to: 95 });
    const reader = await new Reader().until(updates, ancestorOf(node.head, 95));
    node.setHead(forkAt(node, 90, 40));
    await reader.follow(updates);
    expect([reader.numbers.at(-1), reader.finalized]).toEqual([95, 95]);
    expectCanonical(reader, node.head);
  });
});

describe("the follower", () => {
  const chain = straightChain(emptyChain(20));
  const recordOf = ({ number, hash, timestamp }) => ({ header: { number, hash, timestamp } });
  const send = (follower, head, from, finalHeight) => {
    for (let n = from; n <= head.number; n++)
      follower.add(recordOf(ancestorOf(head, n)), Math.min(n, finalHeight), "cursor");
  };

  function following() {
    const follower = new Follower(START, undefined, 1);
    send(follower, chain, 1, 10);
    follower.take();
    return follower;
  }

  test("makes nothing of an undo and blocks that a reconnection repeats", () => {
    const follower = following();
    follower.undo(ancestorOf(chain, 15), "cursor");
    send(follower, chain, 16, 10);
    send(follower, chain, 5, 10);
    expect(follower.hasNews).toBe(false);
  });

  test("takes an undo to a block that history left out", () => {
    const follower = new Follower(START, undefined, 1);
    follower.add(recordOf(ancestorOf(chain, 5)), 5, "cursor");
    follower.add(recordOf(ancestorOf(chain, 11)), 10, "cursor");
    follower.take();
    follower.undo(ancestorOf(chain, 10), "cursor");
    send(follower, padded(ancestorOf(chain, 10), 1), 11, 10);
    expect(follower.take()).toMatchObject({ keep: 10, blocks: [{ header: { number: 11 } }] });
  });

  test("makes nothing of an undo that the engine repeats after its cached history, but notices a real one", () => {
    const [follower, fork] = [following(), padded(childOf(ancestorOf(chain, 15), null, "fork"), 14)];
    follower.undo(ancestorOf(chain, 15), "cursor");
    send(follower, fork, 16, 30);
    follower.take();
    follower.undo(ancestorOf(chain, 15), "stale");
    expect([follower.at, follower.cursor, follower.hasNews]).toEqual([30, "cursor", false]);
    expect(() => send(follower, padded(chain, 10), 16, 10)).toThrow("dropped block 30, which had been final");
  });

  test("stops at an undo below finality", () => {
    expect(() => following().undo(ancestorOf(chain, 9), "cursor")).toThrow("dropped block 10, which had been final");
  });

  test("starts over from finality where a stream skips unfinalized blocks after an undo", () => {
    const follower = following();
    follower.undo(ancestorOf(chain, 15), "cursor");
    expect(() => follower.checkGap(21, 10)).toThrow("went from block 15 to block 21");
    expect([follower.at, follower.cursor, follower.hasNews]).toEqual([10, undefined, false]);
  });

  test("leaves a reader on the stream's branch, whenever it takes the news or restarts", () => {
    const step = fc.record({
      depth: fc.nat(5),
      length: fc.integer({ min: 1, max: 7 }),
      next: fc.constantFrom("wait", "take", "restart"),
    });
    const property = fc.property(fc.array(step, { maxLength: 25 }), (steps) => {
      const reader = new Reader();
      let [follower, head, finalHeight] = [new Follower(START, undefined, 1), chain, 10];
      send(follower, head, 1, finalHeight);
      for (const [i, { depth, length, next }] of steps.entries()) {
        const lastValid = ancestorOf(head, Math.max(finalHeight, head.number - depth));
        head = padded(childOf(lastValid, null, `fork ${i}`), length - 1);
        finalHeight = Math.max(finalHeight, head.number - 6);
        if (next === "restart") {
          follower = new Follower(reader.position, undefined, 1);
          send(follower, head, follower.at + 1, finalHeight);
        } else {
          follower.undo(lastValid, "cursor");
          send(follower, head, lastValid.number + 1, finalHeight);
        }
        if (next === "take") reader.apply(follower.take());
      }
      reader.apply(follower.take());
      expect(reader.numbers).toEqual(Array.from({ length: head.number }, (_, i) => i + 1));
      expectCanonical(reader, head);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
