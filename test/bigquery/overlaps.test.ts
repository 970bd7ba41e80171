import { expect, onTestFinished, test, vi } from "vitest";
import { TransientError } from "../../src/support/errors.js";
import { silentLog } from "../../src/support/log.js";
import {
  batchOf,
  historyOf,
  openedAt,
  openSink,
  persist,
  replayInto,
  storedMessages,
  streamOf,
  writeBlocks,
} from "../support/bigquery.js";
import { restError, writeError } from "../support/bigquery-fake-model.js";
import { seeded } from "../support/node.js";
import { failNext, raise, startFake } from "./fake.js";

const history = await historyOf("morpho");
const { first, last, tables, messages, commits } = history;
/** The block with rows that lies a share of the way through. */
const at = (share) => commits[Math.floor(share * commits.length)].block.number;
const between = (from, to) => messages.filter(({ row }) => row.block_num >= from && row.block_num <= to);

async function open(address, context = {}) {
  const sink = await openSink(address, history, context);
  onTestFinished(() => sink.close());
  return sink;
}

async function runFrom(address, from, to) {
  const sink = await open(address, { from: undefined, stream: streamOf() });
  await writeBlocks(sink, openedAt(history, from), from, to);
  await sink.close();
}

test("replays out of order and overlapping leave each row once, without a query", async () => {
  const { fake, address } = await startFake();
  const warn = vi.fn();
  await replayInto(address, history, { from: at(0.2), to: at(0.4) });
  await replayInto(address, history, { from: at(0.6), to: at(0.7), log: { ...silentLog, warn } });
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/lacks/), { from: at(0.4) + 1, through: at(0.6) - 1 }]]);
  await replayInto(address, history, { from: at(0.3), to: at(0.8) });
  expect(storedMessages(fake, tables)).toEqual(between(at(0.2), at(0.8)));
  await replayInto(address, history);
  expect(fake.count("query")).toBe(0);
  fake.calls.length = 0;
  await replayInto(address, history);
  expect(fake.calls.filter(({ kind }) => !kind.startsWith("get"))).toEqual([]);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("a backfill leaves a run at the tip undisturbed", async () => {
  const { fake, address } = await startFake();
  const run = await open(address, { from: at(0.5), stream: streamOf() });
  await writeBlocks(run, history, at(0.5), at(0.7));
  await replayInto(address, history, { to: at(0.5) - 1 });
  await writeBlocks(run, history, at(0.7) + 1, last);
  expect(fake.count("finalize")).toBe(0);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("a run saves its progress every few minutes, so a replay of that needs nothing of it", async () => {
  const { fake, address } = await startFake();
  const run = await open(address, { stream: streamOf() });
  await writeBlocks(run, history, first, at(0.4));
  expect(fake.count("patchTable")).toBe(1);
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 301_000);
  await run.write(batchOf(history, at(0.4) + 1, at(0.5))).finally(() => clock.mockRestore());
  await replayInto(address, history, { to: at(0.5) });
  expect([fake.count("patchTable"), fake.count("finalize")]).toEqual([2, 0]);
  await writeBlocks(run, history, at(0.5) + 1, at(0.6));
  await replayInto(address, history, { to: at(0.8) });
  await writeBlocks(run, history, at(0.6) + 1, last);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("a run with a new state directory shuts out the old one, which is still alive", async () => {
  const { fake, address } = await startFake();
  const old = await open(address, { stream: streamOf() });
  await writeBlocks(old, history, first, at(0.5));
  const successor = await open(address, { stream: streamOf() });
  await writeBlocks(successor, history, first, at(0.6), 7);
  await expect(writeBlocks(old, history, at(0.5) + 1, last)).rejects.toThrow(
    "A run that started later now writes this chain to p.d: stop this process, or restart it to take the dataset back.",
  );
  await writeBlocks(successor, history, at(0.6) + 1, last);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test.each([
  ["all the history before it", at(0.5) - 1],
  ["history beyond it", at(0.7)],
])("an opening is left out of a dataset with %s", async (_, to) => {
  const { fake, address } = await startFake();
  await replayInto(address, history, { to });
  await runFrom(address, at(0.5), last);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("an opening is kept once, serves later streams, and goes when the history before it arrives", async () => {
  const { fake, address } = await startFake();
  await replayInto(address, history, { from: at(0.4), to: at(0.55) });
  await runFrom(address, at(0.5), at(0.6));
  await runFrom(address, at(0.5), at(0.7));
  await runFrom(address, at(0.65), last);
  const { restores } = openedAt(history, at(0.5));
  const stored = storedMessages(fake, tables);
  expect(restores).toBeGreaterThan(0);
  expect(stored).toHaveLength(between(at(0.4), last).length + restores);
  expect(new Set(stored.map(({ row }) => row.global_sequence)).size).toBe(stored.length);
  await replayInto(address, history, { to: at(0.4) });
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("an opening that was cut short is completed", async () => {
  const { fake, address } = await startFake();
  const opened = openedAt(history, at(0.5));
  const cut = await open(address, { from: at(0.5), stream: streamOf() });
  failNext(fake, "append", () => raise(writeError(14, "reset")));
  await expect(cut.write(batchOf(opened, at(0.5), at(0.6)))).rejects.toThrow(TransientError);
  await runFrom(address, at(0.5), last);
  expect(storedMessages(fake, tables)).toHaveLength(between(at(0.5), last).length + opened.restores);
});

const SEEDS = Number(process.env.BIGQUERY_SEEDS ?? 3);

test.each([...Array(SEEDS).keys()])("writers that overlap, fail and vanish leave each row once: %i", async (seed) => {
  const random = seeded(seed);
  const { fake, address } = await startFake();
  const late = [];
  fake.intercept = async ({ kind }, perform) => {
    const failure = /Table|Dataset|query/.test(kind) ? restError(503, "backendError", "down") : writeError(14, "reset");
    const roll = kind.startsWith("get") ? 1 : random();
    if (random() < 0.1) await Promise.allSettled(late.splice(0).map(async (land) => land()));
    if (random() < 0.02) fake.model.streams.delete([...fake.model.streams.keys()].at(-1));
    if (roll < 0.04) late.push(perform);
    else if (roll < 0.08) await perform();
    return roll < 0.1 ? raise(failure) : perform();
  };
  const writer = async () => {
    const [from, to] = [at(random() ** 2), at(random())].sort((a, b) => a - b);
    const stream = random() < 0.4 ? streamOf() : undefined;
    const sink = await persist(() => open(address, { from, stream }));
    const source = stream ? openedAt(history, from) : history;
    await writeBlocks(sink, source, from, to, 10 + Math.floor(random() * 90));
    if (random() < 0.5) await persist(() => sink.finish());
    return between(from, to);
  };
  for (let round = 0; round < 2; round++) {
    const displaced = (error) => (/started later/.test(error.message) ? [] : raise(error));
    const written = await Promise.all([1, 2, 3].map(() => writer().catch(displaced)));
    const sequences = storedMessages(fake, tables).map(({ row }) => row.global_sequence);
    const distinct = new Set(sequences);
    expect(distinct.size).toBe(sequences.length);
    expect(written.flat().filter(({ row }) => !distinct.has(row.global_sequence))).toEqual([]);
  }
  await replayInto(address, history);
  await Promise.allSettled(late.map(async (land) => land()));
  expect(storedMessages(fake, tables)).toEqual(messages);
});
