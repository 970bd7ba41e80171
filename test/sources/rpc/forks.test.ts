import { describe, expect, test } from "vitest";
import { extractChain } from "../../support/fold.js";
import { ancestorOf, childOf, forkScript, grow, RpcError, seeded, straightChain } from "../../support/node.js";
import { chainOf, created, ping } from "./chains.js";
import { hideLogs, morpho, setUp } from "./harness.js";

const recording = chainOf(900, (n) =>
  n % 10 === 0 ? [created(n + 1), ping(n + 1)] : [ping(), ping(n - (n % 10) + 1)],
);
const main = straightChain(recording);
const at = (number) => ancestorOf(main, number);
/** A branch that leaves `main` after a block. Its logs come one block later. */
function fork(after, length, salt = "fork") {
  const filler = childOf(at(after), null, salt);
  return grow(recording, filler, length - 1, salt).at(-1) ?? filler;
}

async function following(number, faults = {}, options = {}) {
  const world = setUp(faults, { recording, head: at(number), ...options }).start();
  await world.pass(2000);
  return world;
}

test.for([1, 2, 3, 4])("follows forks through faults, lagging backends and restarts, with seed %i", async (seed) => {
  const random = seeded(seed);
  const heads = forkScript(morpho, random);
  const faults = {
    seed,
    maxRange: 20,
    maxBatch: 20,
    failureRate: 0.1,
    lagRate: 0.2,
    noLogTimestamps: seed > 2,
    noHashPins: seed === 4,
  };
  const world = setUp(faults, { head: heads[0], seed }).start();
  for (const head of heads) {
    const restarts = random() < 0.15;
    if (restarts) await world.stop();
    world.node.setHead(head);
    if (restarts) world.start();
    await world.pass(random() * 900);
  }
  await world.pass(20_000);
  await world.expectChain();
  expect(world.reader.reorgs).toBeGreaterThan(3);
  expect(world.reader.finalized).toBe(world.node.finalized);
});

describe("after a restart", () => {
  test("a fork that is final by now starts with its first block, though that has no logs", async () => {
    const world = await following(100);
    await world.stop();
    world.node.setHead(fork(95, 700));
    await world.start().pass(5000);
    await world.expectChain();
    expect(world.reader.reorgs).toBe(1);
  });

  test("a reader of final blocks gets that fork as final blocks", async () => {
    const world = await following(100);
    await world.stop();
    const before = world.reader.updates.length;
    world.node.setHead(fork(95, 100));
    await world.start({ finalOnly: true, to: 150 }).ended();
    await world.expectChain(world.node, 150);
    const early = world.reader.updates
      .slice(before)
      .filter(({ blocks, finalized }) => blocks.at(-1)?.header.number > finalized);
    expect(early).toEqual([]);
  });

  test("nothing is undone if nothing changed", async () => {
    const world = await following(100);
    await world.stop();
    world.node.setHead(at(300));
    await world.start().pass(3000);
    await world.expectChain();
    expect(world.reader.reorgs).toBe(0);
  });

  test("a discovery that the first answers lacked is repaired before its block is final", async () => {
    const world = await following(100, { onCall: hideLogs((log) => Number(log.blockNumber) === 90) });
    await world.stop();
    world.node.faults.onCall = undefined;
    world.node.setHead(at(300));
    await world.start().pass(3000);
    await world.expectChain();
    expect(world.reader.reorgs).toBe(1);
  });

  test("without a cursor, the unfinalized blocks are read again", async () => {
    const world = await following(100, { onCall: hideLogs((log) => Number(log.blockNumber) === 90) });
    await world.stop();
    world.node.faults.onCall = undefined;
    await world.start({ position: { ...world.reader.position, cursor: undefined } }).pass(3000);
    await world.expectChain();
  });
});

describe("the tip", () => {
  test("a long unfinalized stretch takes few requests, and every block is delivered", async () => {
    const world = await following(800, { finalityDepth: 700 }, { pollIntervalMs: 10_000 });
    await world.expectChain();
    expect(world.reader.position.unfinalized.length).toBe(700);
    expect(world.node.requests).toBeLessThan(30);
  });

  test("a read with `to` delivers that block before it is final, and ends when it is", async () => {
    const world = setUp({}, { recording, head: at(100) }).start({ to: 95 });
    await world.pass(1000);
    await world.expectChain(world.node, 95);
    expect(world.reader.finalized).toBe(76);
    world.node.setHead(at(130));
    await world.ended();
    expect([world.reader.finalized, world.reader.tip.number]).toEqual([95, 95]);
  });

  test("by the time it has `to`, the reader holds no first answer", async () => {
    const seen = new Set();
    const isNew = (log) => seen.size < seen.add(`${log.blockHash} ${log.logIndex}`).size;
    const world = setUp({}, { recording, head: at(100) }).start({ to: 109 });
    await world.pass(1000);
    world.node.faults.onCall = hideLogs((log) => Number(log.blockNumber) > 100 && isNew(log));
    world.node.setHead(at(109));
    while (world.reader.tip.number < 109) await world.pass(5);
    await world.expectChain();
  });

  test("a deployment beyond the head gives an empty update, then its blocks", async () => {
    const contracts = [{ ...recording.manifest.contracts[0], startBlock: 110 }];
    const world = await following(100, {}, { recording: { ...recording, manifest: { chainId: 1, contracts } } });
    expect(world.reader.updates).toMatchObject([{ keep: 109, blocks: [], head: 100 }]);
    await world.moveTo(at(112));
    expect(world.reader.records.map(({ header }) => header.number)).toEqual([110, 111, 112]);
  });

  test("a node that takes no hash in a filter is read by range", async () => {
    const onCall = (call, answer) => {
      if (call.params[0]?.blockHash) throw new RpcError(-32602, "unknown field");
      return answer();
    };
    const world = await following(100, { onCall });
    await world.moveTo(at(102), 2000);
    await world.expectChain();
  });

  test("it stops growing 50,000 blocks above finality, and is unhealthy until finality moves", async () => {
    const world = setUp(
      { finalityDepth: 60_000 },
      { recording: chainOf(50_100, () => []), giveUpAfterMs: Infinity },
    ).start();
    await world.pass(30_000);
    expect(world.reader.tip.number).toBe(50_000);
    expect(world.health).toEqual([{ ok: false, reason: expect.stringContaining("finalized none of 50000 blocks") }]);
    world.node.finalized = 200;
    await world.pass(10_000);
    expect([world.reader.tip.number, world.health.at(-1).ok]).toEqual([50_100, true]);
  });

  test("the manifest's finality is a depth", async () => {
    const world = await following(
      100,
      {},
      { recording: { ...recording, manifest: { ...recording.manifest, finality: 5 } } },
    );
    expect(world.reader.finalized).toBe(95);
  });

  test("a pushed head wakes the follower, and polling takes over when pushes stop", async () => {
    const world = await following(100, {}, { scheme: "ws", pollIntervalMs: 60_000 });
    await world.moveTo(at(101), 100);
    await world.expectChain();
    await world.pass(2000);
    world.node.listeners.clear();
    await world.moveTo(at(102), 30_000);
    expect(world.reader.tip.number).toBe(101);
    await world.pass(31_000);
    await world.expectChain();
  });
});

describe("several endpoints", () => {
  test("fail over when the first goes down", async () => {
    const world = await following(100, [{}, {}]);
    world.node.faults.down = true;
    await world.moveTo(at(105));
    await world.expectChain();
    expect(world.health).toEqual([]);
  });

  test("fail over when the first is stuck", async () => {
    const world = await following(100, [{}, {}]);
    world.nodes[1].setHead(at(140));
    await world.pass(4000);
    await world.expectChain(world.nodes[1]);
  });

  test("do not flap between two branches of one height", async () => {
    const world = await following(100, [{ failureRate: 0.3 }, { failureRate: 0.3, seed: 2 }]);
    world.nodes[1].setHead(fork(97, 3));
    await world.pass(60_000);
    expect(world.reader.reorgs).toBeLessThanOrEqual(1);
  });

  test("do not flap between two branches that overtake each other", async () => {
    const world = await following(100, [{}, {}]);
    for (let ahead = 1; ahead < 20; ahead++) {
      world.nodes[ahead % 2].setHead(ahead % 2 ? fork(99, ahead + 1) : at(100 + ahead));
      await world.pass(6000);
    }
    expect(world.reader.reorgs).toBe(1);
    await world.expectChain(world.nodes[1]);
  });

  test("never take final blocks from one that is on a branch of its own", async () => {
    const world = setUp([{}, {}], { recording, head: at(400) });
    world.nodes[0].setHead(at(500));
    world.nodes[1].faults.finalityDepth = 200;
    world.nodes[1].setHead(fork(400, 90));
    await world.replay();
  });
});

describe("reported failures", () => {
  test("a backend that is behind answers for a new block's hash with no logs", async () => {
    const world = await following(100, { lagRate: 0.5, lagBlocks: 3 });
    for (let number = 101; number <= 140; number++) await world.moveTo(at(number), 300);
    await world.pass(5000);
    await world.expectChain();
    expect(world.reader.reorgs).toBe(0);
  });

  test("so does one that gets only a part of a batch that was too large", async () => {
    const world = await following(100, { lagRate: 0.5, lagBlocks: 3, maxBatch: 4 });
    for (let number = 108; number <= 260; number += 8) await world.moveTo(at(number), 1500);
    await world.pass(5000);
    await world.expectChain();
    expect(world.reader.reorgs).toBe(0);
  });

  test("an endpoint left on an orphan is no reorg below finality, while the other is down", async () => {
    const world = setUp([{ finalityDepth: 3 }, { finalityDepth: 3 }], { recording, head: at(100) }).start();
    const [ahead, behind] = world.nodes;
    ahead.setHead(at(110));
    await world.pass(5000);
    behind.setHead(grow(recording, at(100), 8, "orphan").at(-1));
    ahead.faults.down = true;
    await world.pass(30_000);
    await world.moveTo(at(115), 30_000);
    await world.expectChain();
  });

  test.for([24, 0])(
    "logs are incomplete for 500 ms after a block appears, with finality %i deep",
    async (finalityDepth) => {
      const world = await following(100, { finalityDepth });
      for (let number = 101; number <= 112; number++) {
        world.node.faults.onCall = hideLogs((log) => Number(log.blockNumber) === number && log.logIndex === "0x0");
        await world.moveTo(at(number), 500);
      }
      world.node.faults.onCall = undefined;
      await world.pass(2000);
      await world.expectChain();
    },
  );

  test("a new block has not settled just because an orphan of its height had", async () => {
    const world = await following(100, { finalityDepth: 10 });
    world.node.faults.onCall = (call, answer) => (call.method === "eth_getBlockByHash" ? null : answer());
    await world.moveTo(grow(recording, at(100), 5, "orphan").at(-1), 1000);
    world.node.faults.onCall = hideLogs((log) => Number(log.blockNumber) === 103);
    await world.moveTo(at(115), 500);
    world.node.faults.onCall = undefined;
    await world.pass(10_000);
    await world.expectChain();
  });

  test("a later answer that lacks logs does not undo them", async () => {
    const world = await following(100);
    let lies = 3;
    world.node.faults.onCall = ({ method, params }, answer) =>
      method === "eth_getLogs" && params[0].toBlock && lies-- > 0 ? [] : answer();
    await world.moveTo(at(110), 3000);
    await world.expectChain();
    expect([world.reader.reorgs, world.reader.finalized]).toEqual([0, 86]);
  });

  test("a log that the node has withdrawn for good is undone", async () => {
    const invent = ({ method }, answer) =>
      method === "eth_getLogs"
        ? answer().flatMap((log) => (log.blockHash === at(99).hash ? [log, { ...log, logIndex: "0x9" }] : log))
        : answer();
    const world = await following(100, { onCall: invent });
    world.node.faults.onCall = undefined;
    await world.moveTo(at(130), 5000);
    await world.expectChain();
    expect(world.reader.finalized).toBe(106);
  });

  test("a node that is still syncing is no reorg", async () => {
    const world = await following(300);
    await world.moveTo(at(10), 5000);
    await world.moveTo(at(290), 5000);
    await world.moveTo(at(305));
    await world.expectChain();
    expect(world.reader.reorgs).toBe(0);
  });

  test.for([5, 60])("a reorg below finality, %i blocks long, stops the read and delivers nothing", async (length) => {
    const world = await following(100);
    const before = world.reader.records;
    const head = fork(72, length);
    await expect(world.moveTo(head, 5000)).rejects.toThrow(
      `Block 76 was final as ${at(76).hash}, but the node now has ${ancestorOf(head, 76).hash}: if the node is right, the reorg is deeper than finality, so set a larger "finality" in the manifest and start a new state directory.`,
    );
    expect(world.reader.records).toEqual(before);
  });

  test.for(["eth_getLogs", "eth_call"])(
    "a block is orphaned before its %s, which then fails for ever",
    async (failing) => {
      const target = (await extractChain(morpho)).calls[0].block.number;
      const base = ancestorOf(straightChain(morpho), target - 1);
      const [orphan] = grow(morpho, base, 1, "orphan");
      const winner = grow(morpho, base, 2, "winner").at(-1);
      const world = setUp({}, { head: base }).start();
      await world.pass(1000);
      world.node.faults.onCall = ({ method, params }, answer) => {
        if (method !== failing || !JSON.stringify(params).includes(orphan.hash)) return answer();
        world.node.setHead(winner);
        throw new RpcError(-32099, "words that no table has");
      };
      await world.moveTo(orphan, 3000);
      expect(world.reader.tip.hash).toBe(winner.hash);
      await world.expectChain();
    },
  );

  test("the head goes backwards, on to a shorter branch", async () => {
    const world = await following(100);
    await world.moveTo(fork(94, 2));
    await world.expectChain();
    await world.moveTo(at(95));
    await world.expectChain();
  });

  test("a block is replaced by one without logs, and its transactions come a block later", async () => {
    const world = await following(100);
    await world.moveTo(fork(99, 2));
    await world.expectChain();
    expect(world.reader.records.slice(-2).map(({ events }) => events.length)).toEqual([0, 2]);
  });

  test("`finalized` is above `latest`, falls, or fails for a while", async () => {
    const world = await following(100);
    const tagAs = (result) => (call, answer) => (call.params[0] === "finalized" ? result(answer()) : answer());
    world.node.faults.onCall = tagAs(() => null);
    await world.moveTo(at(200), 10_000);
    expect([world.reader.tip.number, world.reader.finalized]).toEqual([200, 76]);
    world.node.faults.onCall = tagAs((header) => ({ ...header, number: "0x5" }));
    await world.pass(1000);
    expect(world.reader.finalized).toBe(76);
    world.node.faults.onCall = tagAs((header) => ({ ...header, number: "0xfff" }));
    await world.pass(1000);
    expect(world.reader.finalized).toBe(200);
    await world.expectChain();
  });

  test.for([{ down: true }, { latencyMs: Infinity }])(
    "a run outlives an hour of %o, and is unhealthy meanwhile",
    async (outage) => {
      const world = await following(100, {}, { giveUpAfterMs: Infinity });
      Object.assign(world.node.faults, outage);
      await world.moveTo(at(400), 20_000);
      expect(world.health).toEqual([
        { ok: false, reason: expect.stringMatching(/^RPC endpoint 1 \(a\) (cannot be reached|did not answer)/) },
      ]);
      await world.pass(3_600_000);
      Object.assign(world.node.faults, { down: false, latencyMs: 10 });
      await world.pass(130_000);
      await world.expectChain();
      expect(world.health.map(({ ok }) => ok)).toEqual([false, true]);
    },
  );
});
