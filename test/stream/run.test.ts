import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { run } from "../../src/api/run.js";
import { messagesOf } from "../../src/rows/message.js";
import { readState } from "../../src/stream/directory/open.js";
import { readStreams } from "../../src/stream/directory/outbox.js";
import { readSnapshots, snapshotLines } from "../../src/stream/snapshot.js";
import { BlockrowsError, TransientError } from "../../src/support/errors.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { scratchFolder } from "../support/cli.js";
import { ToyChain, toyManifest, toyModule, toyRecord, toyTable } from "../support/toy.js";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

/** A sink that keeps a line for each message. `before` runs ahead of each write, to fail or stall it. */
function memorySink(name, { finalOnly = false, defaultFrom = "deployment", from = undefined } = {}) {
  const sink = { lines: [], ids: new Set(), heads: [], through: -1, before: async () => {} };
  const write = async (batch) => {
    await sink.before();
    for (const { action, row, stream } of messagesOf(batch)) {
      const value = row.values?.[1] ?? "deleted";
      sink.lines.push(
        `${stream.offset} ${action} ${row.block.hash}:${row.index} ${row.key.slice(4)}=${value}${row.restored ? " restored" : ""}`,
      );
      sink.ids.add(stream.id);
    }
    sink.through = batch.through;
  };
  const open = async () => ({ write, announce: async (head) => void sink.heads.push(head), close: async () => {} });
  return Object.assign(sink, { plan: { name, tables: [toyTable], finalOnly, defaultFrom, from, open } });
}

function start(chain, state, sinks, options = {}) {
  const controller = new AbortController();
  const alerts = [];
  const log = { info() {}, warn() {}, error: (message) => alerts.push(message) };
  const toy = { manifest: toyManifest, modules: [toyModule], source: chain.source };
  const done = run({ ...toy, state, sinks: sinks.map(({ plan }) => plan), log, signal: controller.signal, ...options });
  const stop = () => {
    controller.abort();
    return done;
  };
  onTestFinished(() => stop().catch(() => {}));
  return { done, stop, alerts };
}

const threeBlocks = (finalized) => new ToyChain().move({ add: [{ A: 1, B: 1 }, { A: 2 }, { C: 3 }], finalized });
const ALL_THREE = ["1 APPLY a1:0 A=1", "2 APPLY a1:1 B=1", "3 APPLY a2:0 A=2", "4 APPLY a3:0 C=3"];

describe("a restart", () => {
  test("with the clock set back sends later HEADs, and makes a later stream", async () => {
    const [chain, state, sink] = [threeBlocks(1), scratchFolder(), memorySink("live")];
    const clock = vi.spyOn(Date, "now");
    onTestFinished(() => clock.mockRestore());
    const snapshots = [];
    for (const [i, newStream] of [false, false, true].entries()) {
      clock.mockReturnValue(1_800_000_000_000 - i * 3_600_000);
      await start(chain.move({ add: [{ A: 10 + i }] }), state, [sink], { to: 4 + i, newStream }).done;
      snapshots.push({ sentAt: readSnapshots(state)[0].head.sentAt, heads: sink.heads.length });
    }
    const times = sink.heads.map(({ sentAt }) => sentAt);
    expect(times).toEqual([...new Set(times)].sort());
    for (const { sentAt, heads } of snapshots)
      expect(times[heads - 1] - sentAt).toSatisfy((ms) => ms >= 0 && ms <= 1000);
    const [first, second] = sink.ids;
    expect(second > first).toBe(true);
  });

  test("undoes a branch that was orphaned meanwhile", async () => {
    const [chain, state, sink] = [threeBlocks(1), scratchFolder(), memorySink("live")];
    await start(chain, state, [sink], { to: 3 }).done;
    await start(chain.move({ keep: 1, add: [{ B: 5 }, {}, {}], branch: "b", finalized: 4 }), state, [sink], { to: 4 })
      .done;
    expect(sink.lines.slice(4)).toEqual([
      "5 UNDO a3:0 C=3",
      "6 UNDO a2:0 A=2",
      "7 APPLY b2:0 B=5",
      "8 APPLY b2:1 A=1 restored",
      "9 APPLY b2:2 C=deleted restored",
    ]);
    expect(sink.ids.size).toBe(1);
  });

  test("sends what a stopped sink had not taken, while the other sinks went on", async () => {
    const [chain, state, good, bad] = [threeBlocks(3), scratchFolder(), memorySink("good"), memorySink("bad")];
    bad.before = () => Promise.reject(new BlockrowsError("Refused."));
    await expect(start(chain, state, [good, bad], { to: 3 }).done).rejects.toThrow("Refused.");
    expect([good.lines, bad.lines]).toEqual([ALL_THREE, []]);
    bad.before = async () => {};
    await start(chain, state, [good, bad], { to: 3 }).done;
    expect([good.lines, bad.lines]).toEqual([ALL_THREE, ALL_THREE]);
  });

  test("keeps the place of a sink that one run left out", async () => {
    const [chain, state, always, sometimes] = [threeBlocks(1), scratchFolder(), memorySink("a"), memorySink("b")];
    await start(chain, state, [always, sometimes], { to: 1 }).done;
    await start(chain, state, [always], { to: 2 }).done;
    await start(chain, state, [always, sometimes], { to: 3 }).done;
    expect([sometimes.lines, sometimes.ids.size]).toEqual([ALL_THREE, 1]);
  });

  test("with newStream opens a later stream", async () => {
    const [chain, state, sink] = [threeBlocks(3), scratchFolder(), memorySink("topic", { defaultFrom: "latest" })];
    await start(chain, state, [sink], { to: 3 }).done;
    await start(chain, state, [sink], { to: 3, newStream: true }).done;
    expect(sink.lines.slice(3)).toEqual(sink.lines.slice(0, 3));
    const [first, second] = sink.ids;
    expect(second > first).toBe(true);
  });
});

describe("history that waits for its commit", () => {
  /** Gives a final block an update, far below the head, and then stalls. */
  const stalling = (blocks) => ({
    source: (project) => ({
      ...new ToyChain().source(project),
      async *read({ position, signal }) {
        for (let number = (position.anchor?.number ?? 0) + 1; number <= blocks.length; number++) {
          const record = toyRecord(number, "a", blocks[number - 1], project);
          yield { keep: number - 1, blocks: [record], finalized: number, head: 1000 };
          await setImmediate();
        }
        if (!signal.aborted) await once(signal, "abort");
      },
    }),
  });
  const BLOCKS = [{ A: 1, B: 1 }, { A: 2 }, { C: 3 }];
  const offsetOnDisk = (state) => readState(state, readStreams)[0].queued.offset;

  test("reaches the sinks though the source stalls, and only from the disk", async () => {
    const [state, sink] = [scratchFolder(), memorySink("live")];
    const [early, heard] = [[], ({ lastOffset }) => lastOffset > offsetOnDisk(state) && early.push(lastOffset)];
    const open = async () => {
      const opened = await sink.plan.open();
      const write = (batch) => opened.write(batch).then(() => heard({ lastOffset: sink.lines.length }));
      return { ...opened, write, announce: async (head) => heard(head) };
    };
    start(stalling(BLOCKS), state, [{ plan: { ...sink.plan, open } }]);
    await eventually(() => expect(sink.lines).toEqual(ALL_THREE));
    expect(early).toEqual([]);
  });

  test("is kept by a stop, in the state and in its last checkpoint", async () => {
    const [state, stop] = [scratchFolder(), new AbortController()];
    const onProgress = ({ block }) => block === 3 && stop.abort();
    await start(stalling(BLOCKS), state, [memorySink("live")], { onProgress, signal: stop.signal }).done;
    expect(readSnapshots(state)[0].rows.map(({ values }) => values.join("="))).toEqual(["A=2", "B=1", "C=3"]);
    expect(offsetOnDisk(state)).toBe(4);
    expect(readdirSync(join(state, "checkpoints"))).toEqual([expect.stringMatching(/-0+3\.checkpoint$/)]);
  });
});

describe("a stream that begins after deployment", () => {
  const OPENING_AT_2 = ["1 APPLY a2:0 A=2", "2 APPLY a2:1 B=1 restored", "3 APPLY a3:0 C=3"];

  test("at latest opens at the finalized block, and its HEAD says so", async () => {
    const sink = memorySink("topic", { defaultFrom: "latest" });
    await start(threeBlocks(2), scratchFolder(), [sink], { to: 3 }).done;
    expect(sink.lines).toEqual(OPENING_AT_2);
    expect(sink.heads.at(-1)).toMatchObject({
      block: { number: 3 },
      finalized: 2,
      openingOffset: 2,
      lastOffset: 3,
      tables: ["toy_cell"],
    });
  });

  test("opens at exactly its block, in the middle of a batch", async () => {
    const sink = memorySink("file", { from: 2 });
    await start(threeBlocks(3), scratchFolder(), [sink], { to: 3 }).done;
    expect(sink.lines).toEqual(OPENING_AT_2);
  });

  test("waits until its block is final, so that its opening is never undone", async () => {
    const [chain, sink, witness] = [threeBlocks(1), memorySink("file", { from: 2 }), memorySink("witness")];
    const { done } = start(chain, scratchFolder(), [sink, witness], { to: 3 });
    await eventually(() => expect(witness.through).toBe(3));
    expect([sink.lines, sink.heads]).toEqual([[], []]);
    chain.move({ keep: 1, add: [{ B: 5 }, { A: 6 }], branch: "b", finalized: 3 });
    await done;
    expect(sink.lines).toEqual(["1 APPLY b2:0 B=5", "2 APPLY b2:1 A=1 restored", "3 APPLY b3:0 A=6"]);
  });

  test.each([
    [undefined, ALL_THREE],
    [2, OPENING_AT_2],
  ])("from %s gets its past by a replay when it joins an old directory", async (from, lines) => {
    const [chain, state, sink] = [threeBlocks(3).move({ add: [{}] }), scratchFolder(), memorySink("late", { from })];
    await start(chain, state, [memorySink("first")], { to: 4 }).done;
    await start(chain, state, [sink], { to: 4 }).done;
    expect(sink.lines).toEqual(lines);
  });
});

describe("a sink of final blocks", () => {
  test("sees no orphan, UNDO or restore, and has dense offsets", async () => {
    const [chain, live, final] = [threeBlocks(1), memorySink("live"), memorySink("final", { finalOnly: true })];
    const { done } = start(chain, scratchFolder(), [live, final], { to: 3 });
    await eventually(() => expect(live.through).toBe(3));
    chain.move({ keep: 1, add: [{ B: 5 }, { A: 6 }], branch: "b", finalized: 3 });
    await done;
    expect(final.lines).toEqual([...ALL_THREE.slice(0, 2), "3 APPLY b2:0 B=5", "4 APPLY b3:0 A=6"]);
  });

  test("is set aside past its cap, holds up no other, and later fills its gap", async () => {
    const [chain, state] = [threeBlocks(3), scratchFolder()];
    const [live, slow] = [memorySink("live"), memorySink("slow", { finalOnly: true })];
    slow.before = () => Promise.reject(new TransientError("Down."));
    const { done, alerts } = start(chain, state, [live, slow], { to: 5, maxBacklog: 4 });
    for (const block of [3, 4, 5]) {
      await eventually(() => expect(live.through).toBe(block));
      chain.move({ add: [{ D: block }], finalized: block + 1 });
    }
    expect(alerts).toEqual([expect.stringContaining("set aside")]);
    slow.before = async () => {};
    await done;
    expect(slow.lines).toEqual([...ALL_THREE, "5 APPLY a4:0 D=3", "6 APPLY a5:0 D=4"]);
  });
});

describe("an unfinalized block that cannot be folded", () => {
  const fold = (block, state) => {
    if (block.events.some(({ args }) => args.name === "C")) state.of(toyTable).require("B");
    toyModule.fold(block, state);
  };
  const options = { modules: [{ ...toyModule, fold }], to: 3 };

  test("has the blocks before it read again, and undoes only those that changed", async () => {
    const [chain, state, sink] = [new ToyChain(), scratchFolder(), memorySink("live")];
    await start(chain.move({ add: [{ A: 1 }, { A: 2 }] }), state, [sink], { ...options, to: 2 }).done;
    await start(chain.move({ keep: 1, add: [{ A: 2, B: 1 }, { C: 3 }] }), state, [sink], options).done;
    expect(sink.lines.slice(2)).toEqual([
      "3 UNDO a2:0 A=2",
      "4 APPLY a2:0 A=2",
      "5 APPLY a2:1 B=1",
      "6 APPLY a3:0 C=3",
    ]);
  });

  test("stops the run if it fails every time", async () => {
    const chain = new ToyChain().move({ add: [{ A: 1 }, { C: 3 }] });
    await expect(start(chain, scratchFolder(), [memorySink("live")], options).done).rejects.toThrow(
      "In block 2: toy_cell B is used, but its creation was never seen",
    );
  });
});

describe("the state directory", () => {
  const count = (state, table) =>
    readState(state, (database) => database.prepare(`SELECT count(*) AS n FROM ${table}`).get().n);

  test("keeps live entities, and nothing that is final and delivered", async () => {
    const state = scratchFolder();
    await start(threeBlocks(3).move({ add: [{ B: 0 }], finalized: 4 }), state, [memorySink("sink")], { to: 4 }).done;
    expect(["entities", "journal", "outbox", "queue"].map((table) => count(state, table))).toEqual([2, 0, 0, 0]);
  });

  test("gives a snapshot of each stream at its offset, while a sink is stuck", async () => {
    const [state, live, final] = [scratchFolder(), memorySink("live"), memorySink("final", { finalOnly: true })];
    live.before = () => Promise.reject(new TransientError("Down."));
    start(threeBlocks(2).move({ add: [{ B: 0 }] }), state, [live, final]);
    await eventually(() => expect(final.through).toBe(2));
    const linesOf = (name) =>
      [...snapshotLines(readSnapshots(state).filter((one) => one.name === name))].map((line) => JSON.parse(line));
    expect(linesOf("live")).toMatchObject([
      { action: "SNAPSHOT", rows: 2, head: { block_num: 4, last_offset: 5 } },
      { row: { name: "A", value: "2", block_num: 2 } },
      { row: { name: "C", value: "3", block_num: 3 } },
    ]);
    expect(linesOf("final")).toMatchObject([
      { rows: 2, head: { block_num: 2, last_offset: 3 } },
      { row: { name: "A" } },
      { row: { name: "B" } },
    ]);
  });

  test("has one writer", async () => {
    const [chain, state, sink] = [threeBlocks(3), scratchFolder(), memorySink("sink")];
    start(chain, state, [sink]);
    await eventually(() => expect(sink.through).toBe(3));
    await expect(start(chain, state, [sink]).done).rejects.toThrow(
      `Another process is using the state directory ${state}: stop it, or give another --state.`,
    );
  });

  test.each([
    [
      "a manifest that differs in toy",
      { manifest: { ...toyManifest, contracts: [{ ...toyManifest.contracts[0], startBlock: 2 }] } },
    ],
    ["chain 7, not 8", { manifest: { ...toyManifest, chainId: 8 } }],
    ["version 1 of the toy module, not 2", { modules: [{ ...toyModule, version: 2 }] }],
  ])("refuses to mix, and says %s", async (difference, options) => {
    const [chain, state, sink] = [threeBlocks(3), scratchFolder(), memorySink("sink")];
    await start(chain, state, [sink], { to: 2 }).done;
    await expect(start(chain, state, [sink], options).done).rejects.toThrow(`was written with ${difference}`);
    await start(chain, state, [sink], { to: 3 }).done;
    expect(sink.lines).toEqual(ALL_THREE);
  });

  test("refuses another program's database, and leaves it as it was", async () => {
    const state = scratchFolder();
    const other = openDatabase(join(state, "state.db"));
    other.exec("CREATE TABLE theirs (a)");
    other.close();
    const bytes = readFileSync(join(state, "state.db"));
    await expect(start(threeBlocks(3), state, [memorySink("sink")]).done).rejects.toThrow("belongs to another program");
    expect(readFileSync(join(state, "state.db")).equals(bytes)).toBe(true);
  });

  test("names damage, and works again from a sound copy", async () => {
    const [chain, state, copy, sink] = [
      threeBlocks(3),
      scratchFolder(),
      join(scratchFolder(), "copy"),
      memorySink("sink"),
    ];
    await start(chain, state, [sink], { to: 2 }).done;
    mkdirSync(copy);
    copyFileSync(join(state, "state.db"), join(copy, "state.db"));
    writeFileSync(join(state, "state.db"), readFileSync(join(state, "state.db")).fill(0xab, 16384));
    await expect(start(chain, state, [sink]).done).rejects.toThrow("it is damaged, so start from a new one");
    await start(chain, copy, [sink], { to: 3 }).done;
    expect(sink.lines).toEqual(ALL_THREE);
  });
});
