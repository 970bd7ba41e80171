import { describe, expect, test } from "vitest";
import { RpcError, seeded, straightChain } from "../../support/node.js";
import { loadRecording } from "../../support/recording.js";
import { blockOf, chainOf, created, ping } from "./chains.js";
import { changeLogs, hideLogs, morpho, setUp } from "./harness.js";

const recording = chainOf(2000, (n) =>
  n % 100 === 0 ? [created(n + 1), ping(n + 1)] : n % 3 ? [] : [ping(), ping(n - (n % 100) + 1)],
);
const head = straightChain(recording);
const behind = (faults, options = {}) =>
  setUp(
    [faults].flat().map((one) => ({ allFinal: true, ...one })),
    { recording, head, ...options },
  );
const spanOf = ({ method, params }) => (method === "eth_getLogs" ? params[0].toBlock - params[0].fromBlock + 1 : 0);
const errorBody = (code, message, id = null) => JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } });
const refuseIf = (condition) => (call, answer) => {
  if (condition(call)) throw new RpcError(-32099, "computer says no");
  return answer();
};

describe("cost", () => {
  test.for(["morpho", "aave-v3"])("a replay of the %s recording takes at most 60 requests", async (name) => {
    const world = setUp({ allFinal: true }, { recording: loadRecording(name) });
    await world.replay();
    expect(world.node.requests).toBeLessThanOrEqual(60);
  });

  test("20 million empty blocks take few requests", async () => {
    const last = 20_000_000;
    const onCall = ({ method, params: [tag] }, answer) => {
      if (method !== "eth_getBlockByNumber") return method === "eth_getLogs" ? [] : answer();
      const block = blockOf(tag.startsWith("0x") ? Number(tag) : last, []);
      return { ...block, parentHash: block.hash };
    };
    const { clock, reader, source, node } = behind({ onCall });
    await clock.run(reader.read(source, { to: last, finalOnly: true }));
    expect(reader.tip.number).toBe(last);
    expect(node.requests).toBeLessThan(25);
  });

  test("a thousand discoveries do not cost a round trip each", async () => {
    const vaults = chainOf(5000, (n) => (n % 5 === 0 ? [created(n + 1), ping(n + 1), ping(1)] : []));
    const world = setUp({ allFinal: true, maxRange: 50, latencyMs: 100 }, { recording: vaults });
    expect(await world.replay()).toBeLessThan(40 * 100);
  });

  test("reading ahead stops while the reader does", async () => {
    const { clock, source, reader, node } = behind({ maxRange: 2 });
    const updates = source
      .read({ position: reader.position, signal: new AbortController().signal })
      [Symbol.asyncIterator]();
    await clock.run(updates.next());
    await clock.run(clock.sleep(60_000));
    expect(node.requests).toBeLessThan(300);
  });

  test("dense blocks with quiet ones among them are never asked for many megabytes at a time", async () => {
    const random = seeded(1);
    const sizes = Array.from({ length: 300 }, () => (random() < 0.5 ? 1 : 400));
    const answers = [];
    const onCall = ({ method }, answer) => {
      const result = answer();
      if (method === "eth_getLogs") answers.push(JSON.stringify(result).length);
      return result;
    };
    const recording = chainOf(sizes.length - 1, (n) => Array(sizes[n]).fill(ping()));
    await setUp({ allFinal: true, onCall }, { recording }).replay();
    expect(Math.max(...answers)).toBeLessThan(4 * 2 ** 20);
  });

  test("ranges grow again after a dense stretch", async () => {
    const dense = chainOf(20_000, (n) => (n < 100 ? Array(10).fill(ping()) : []));
    const world = setUp({ allFinal: true, maxLogs: 50 }, { recording: dense });
    await world.replay();
    expect(world.node.requests).toBeLessThan(400);
  });

  test("a discovered contract that is too dense for the ranges in hand shortens them", async () => {
    const dense = chainOf(5000, (n) => (n === 3000 ? [created(1)] : n > 3000 ? [ping(1)] : []));
    await setUp({ allFinal: true, maxLogs: 100 }, { recording: dense }).replay();
  });

  test("one request in twenty failing costs less than twice the time", async () => {
    const faults = { maxRange: 10, latencyMs: 50 };
    const steady = chainOf(2000, () => [ping()]);
    const timeWith = (more) => behind({ ...faults, ...more }, { recording: steady, head: undefined }).replay();
    expect(await timeWith({ failureRate: 0.05 })).toBeLessThan(2 * (await timeWith({})));
  });

  test("a stop without logs gets a record", async () => {
    const { clock, reader, source } = behind({});
    await clock.run(reader.read(source, { to: 2000, stops: [1001] }));
    expect(reader.records.find(({ header }) => header.number === 1001).header.hash).toBe(recording.blocks[1001].hash);
  });
});

describe("limits", () => {
  const isBatch = (payload, most) => Array.isArray(payload) && payload.length > most;
  const PROVIDERS = {
    "blocks, logs and calls are limited, and requests fail": {
      maxRange: 100,
      maxLogs: 30,
      maxBatch: 10,
      failureRate: 0.1,
    },
    "addresses are limited": { maxAddresses: 3 },
    "logs are cut at 100 with no error": { onCall: changeLogs((logs) => logs.slice(0, 100)) },
    "one range takes many requests, and some of them fail": { maxBatch: 0, maxAddresses: 3, failureRate: 0.2 },
    "there are no batches": { maxBatch: 0 },
    "blocks are limited in unknown words": { onCall: refuseIf((call) => spanOf(call) > 7) },
    "addresses are limited in unknown words": { onCall: refuseIf(({ params }) => params[0]?.address?.length > 5) },
    "a wide range gets a bare 503": {
      onRequest: (payload, respond) =>
        [payload].flat().some((call) => spanOf(call) > 50) ? { status: 503, body: "" } : respond(),
    },
    "a wide range gets a 413 with the error inside": {
      onRequest: (payload, respond) =>
        [payload].flat().some((call) => spanOf(call) > 50)
          ? { status: 413, body: errorBody(-32614, "eth_getLogs is limited to a 50 range") }
          : respond(),
    },
    "a wide range hangs": {
      latencyMs: (payload) => ([payload].flat().some((call) => spanOf(call) > 200) ? Infinity : 10),
    },
    "batches are refused in unknown words": {
      onRequest: (payload, respond) =>
        isBatch(payload, 0) ? { status: 400, body: errorBody(-32600, "no") } : respond(),
    },
    "each call of a batch is refused in unknown words": {
      onRequest: (payload, respond) =>
        isBatch(payload, 1)
          ? { status: 200, body: `[${payload.map(({ id }) => errorBody(-1, "no", id))}]` }
          : respond(),
    },
    "a large batch is answered in part": {
      noLogTimestamps: true,
      onRequest: (payload, respond) =>
        isBatch(payload, 10)
          ? { status: 200, body: JSON.stringify(JSON.parse(respond().body).slice(0, 10)) }
          : respond(),
    },
    "a large batch is always over the rate limit": {
      noLogTimestamps: true,
      onRequest: (payload, respond) => (isBatch(payload, 10) ? { status: 429, body: "" } : respond()),
    },
  };

  test.for(Object.keys(PROVIDERS))("a replay is whole when %s", async (name) => {
    const world = behind(PROVIDERS[name]);
    expect(await world.replay()).toBeLessThan(60_000);
  });

  test.for([
    [429, () => "Too Many Requests"],
    [200, () => errorBody(429, "slow down")],
    [
      200,
      (payload) => `[${[payload].flat().map(({ id }) => errorBody(-32005, "project ID request rate exceeded", id))}]`,
    ],
  ])("the pace adapts to a rate limit inside a %i", async ([status, bodyOf]) => {
    const world = behind({ maxRange: 10 });
    const served = [];
    world.node.faults.onRequest = (payload, respond) => {
      if (served.at(-10) > world.clock.now() - 1000) return { status, body: bodyOf(payload) };
      served.push(world.clock.now());
      return respond();
    };
    const ms = await world.replay();
    expect(world.node.requests).toBeLessThan(served.length * 1.6);
    expect(ms).toBeLessThan(served.length * 100 * 2);
  });

  test.for([() => "20", (now) => new Date(now + 21_000).toUTCString()])(
    "nothing is sent during Retry-After",
    async (header) => {
      const world = behind({});
      const times = [];
      world.node.faults.onRequest = (_, respond) =>
        times.push(world.clock.now()) === 1
          ? { status: 429, body: "", headers: { "retry-after": header(times[0]) } }
          : respond();
      await world.replay();
      expect(times[1] - times[0]).toBeGreaterThanOrEqual(20_000);
    },
  );

  test("maxRps spaces the requests", async () => {
    const world = behind({ maxRange: 100 }, { maxRps: 5 });
    const times = [];
    world.node.faults.onRequest = (_, respond) => times.push(world.clock.now()) && respond();
    await world.replay();
    expect(Math.min(...times.slice(1).map((time, i) => time - times[i]))).toBe(200);
  });

  test("a node without the finalized tag is read to a depth of 64", async () => {
    const world = behind({ noFinalizedTag: true });
    expect(await world.clock.run(world.source.heights(new AbortController().signal))).toEqual({
      head: 2000,
      finalized: 1936,
    });
    await world.replay(1936);
  });

  test("a brief failure of the finalized tag is not taken for its absence", async () => {
    const { clock, node, source } = behind({ noFinalizedTag: true });
    clock.after(1000, () => Object.assign(node.faults, { noFinalizedTag: false }));
    expect(await clock.run(source.heights(new AbortController().signal))).toEqual({ head: 2000, finalized: 2000 });
  });
});

describe("reported failures", () => {
  test.for([{}, { maxBatch: 0 }])("a backend that is behind cuts ranges short with no error, %o", async (more) => {
    for (const seed of [1, 2, 3]) await behind({ seed, lagRate: 0.5, lagBlocks: 300, maxRange: 100, ...more }).replay();
  });

  test("a low answer for the head does not lower the heights", async () => {
    const { clock, source } = behind({ lagRate: 0.7 });
    for (let i = 0; i < 10; i++) {
      expect(await clock.run(source.heights(new AbortController().signal, 2000))).toEqual({
        head: 2000,
        finalized: 2000,
      });
    }
  });

  test("results are null for blocks that exist", async () => {
    const random = seeded(1);
    const onCall = (_, answer) => (random() < 0.2 ? null : answer());
    await setUp({ allFinal: true, noLogTimestamps: true, onCall }).replay();
  });

  const ODDITIES = {
    "reverted logs are marked as removed": (logs) =>
      logs.flatMap((log) => [{ ...log, logIndex: "0x63", removed: true }, log]),
    "logs are counted by transaction": (logs) => logs.map((log) => ({ ...log, logIndex: "0x0" })),
    "logs come twice": (logs) => [...logs, ...logs],
    "logs come out of order": (logs) => logs.toReversed(),
    "timestamps are absent": (logs) => logs.map((log) => ({ ...log, blockTimestamp: undefined })),
    "timestamps are zero": (logs) => logs.map((log) => ({ ...log, blockTimestamp: "0x0" })),
    "timestamps are numbers": (logs) => logs.map((log) => ({ ...log, blockTimestamp: Number(log.blockTimestamp) })),
    "timestamps are in milliseconds": (logs) =>
      logs.map((log) => ({ ...log, blockTimestamp: log.blockTimestamp * 1000 })),
    "transaction hashes are zero": (logs) => logs.map((log) => ({ ...log, transactionHash: `0x${"0".repeat(64)}` })),
    "hex is in upper case": (logs) =>
      JSON.parse(JSON.stringify(logs).replace(/(?<=0x)\w+/g, (digits) => digits.toUpperCase())),
  };

  test.for(Object.keys(ODDITIES))("%s", (name) => behind({ onCall: changeLogs(ODDITIES[name]) }).replay());

  test("one block has 150,000 logs", async () => {
    const { clock, reader, source } = behind(
      {
        onCall: changeLogs(([log]) =>
          Array.from({ length: 150_000 }, (_, logIndex) => ({
            ...log,
            logIndex,
            blockTimestamp: undefined,
            transactionHash: "0x",
          })),
        ),
      },
      { recording: chainOf(0, () => [ping()]), head: undefined },
    );
    await clock.run(reader.read(source, { to: 0 }));
    expect(reader.records[0].events.length).toBe(150_000);
  });
});

describe("several endpoints", () => {
  const hiding = () => ({ onCall: hideLogs((log) => Number(log.blockNumber) === 999) });

  test("share a backfill, whatever their limits", async () => {
    const world = behind([{ maxRange: 10 }, { maxRange: 25 }, { down: true }]);
    await world.replay();
    expect(Math.min(...world.nodes.slice(0, 2).map(({ requests }) => requests))).toBeGreaterThan(20);
  });

  test.for([{ latencyMs: Infinity }, { latencyMs: 3000 }])("one with %o hardly slows the other", async (faults) => {
    const world = behind([{ maxRange: 10, ...faults }, { maxRange: 10 }]);
    const heights = world.source.heights(new AbortController().signal);
    await world.clock.run(world.clock.sleep(10_000).then(() => heights));
    expect(await world.replay()).toBeLessThan(5000);
  });

  test("each is checked for its chain", async () => {
    const { clock, source } = behind([
      {},
      { onCall: ({ method }, answer) => (method === "eth_chainId" ? "0x5" : answer()) },
    ]);
    await expect(clock.run(source.heights(new AbortController().signal))).rejects.toThrow(
      "RPC endpoint 2 (b) serves chain 5, but the manifest is for chain 1: check --rpc and the manifest's chainId.",
    );
  });

  test("a cross-check of two stops at hidden logs", async () => {
    const world = behind([hiding(), {}], { crossCheck: true });
    await expect(world.replay()).rejects.toThrow(
      /^RPC endpoint . \(.\) and RPC endpoint . \(.\) differ on the logs up to block \d+, after 60 s/,
    );
    expect(world.reader.finalized).toBeLessThan(999);
  });

  test("a cross-check of three outvotes them", () =>
    behind([hiding(), { maxRange: 50 }, {}], { crossCheck: true }).replay());
});

describe("giving up", () => {
  test("an address that never answers is refused in seconds", async () => {
    await expect(behind({ down: true }).replay()).rejects.toThrow(
      "RPC endpoint 1 (a) cannot be reached (ECONNREFUSED), after 5 s of trying: check the URL and its key, and that the node is up.",
    );
  });

  test("a replay ends after a minute, with the last cause and without the key", async () => {
    const onCall = ({ method }, answer) => {
      if (method === "eth_getLogs") throw new RpcError(-32000, "key secret-key is\n\u001b[31mdisabled");
      return answer();
    };
    await expect(behind({ onCall }).replay()).rejects.toThrow(
      String.raw`RPC endpoint 1 (a) refused eth_getLogs with "key *** is\u000a\u001b[31mdisabled", after 60 s of trying: try again later, or use another provider.`,
    );
  });

  test.for([
    ["log topic", (log) => ({ ...log, topics: [] })],
    ["log topic", (log) => ({ ...log, topics: log.topics.map((topic) => topic.slice(0, 40)) })],
    ["log address", (log) => ({ ...log, address: log.address.slice(0, 40) })],
    ["log", (log) => ({ ...log, data: log.data.replace(/.$/, "g") })],
    ["block hash", (log) => ({ ...log, blockHash: null })],
  ])("a malformed %s is never skipped", async ([what, spoil]) => {
    await expect(behind({ onCall: changeLogs((logs) => logs.map(spoil)) }).replay()).rejects.toThrow(
      `sent a malformed ${what}, after 10 s`,
    );
  });

  test("a truncated log of a listed contract ends in the decoder's error", async () => {
    const onCall = changeLogs((logs) => logs.map((log) => ({ ...log, data: log.data.slice(0, 11) })));
    await expect(setUp({ allFinal: true, onCall }, { recording: morpho }).replay()).rejects.toThrow(
      /^Log \d+ of block \d+ from .* is not a valid/,
    );
  });
});
