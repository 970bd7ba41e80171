import fc from "fast-check";
import { expect, test } from "vitest";
import { Folder } from "../../src/fold/folder.js";
import { Memory } from "../../src/fold/memory.js";
import { messagesOf } from "../../src/rows/message.js";
import { Journal } from "../../src/stream/journal.js";
import { toyProject, toyRecord, toyTruth } from "../support/toy.js";

const sequence = (block, index) => ((BigInt(block) << 64n) | BigInt(index)).toString().padStart(39, "0");

function newJournal() {
  return new Journal(new Folder(toyProject, { backingOf: new Memory().backingOf, notify() {} }), undefined);
}

/** The spec's two rules, and nothing more. */
function applyTwoRules(held, commits) {
  for (const { action, row, lastValidGlobalSequence } of messagesOf({ commits, through: 0, finalized: 0 })) {
    const entry = held.get(row.key) ?? { last: "" };
    const own = sequence(row.block.number, row.index);
    if (action === "APPLY" && own > entry.last) held.set(row.key, { last: own, value: row.values?.[1] });
    if (action === "UNDO" && entry.last > lastValidGlobalSequence)
      held.set(row.key, { last: lastValidGlobalSequence, stale: true });
  }
}

const summary = (commits) =>
  [...messagesOf({ commits, through: 0, finalized: 0 })].map(
    ({ action, row }) =>
      `${action} ${row.block.hash}:${row.index} ${row.key}=${row.values?.[1] ?? "deleted"}${row.restored ? " restored" : ""}`,
  );

test("the spec's example: orphan N+1 touches E, canonical N touches E", () => {
  const [journal, held] = [newJournal(), new Map()];
  const orphans = [toyRecord(1, "a", { E: 1 }), toyRecord(2, "a", { D: 5 }), toyRecord(3, "a", { E: 2 })];
  applyTwoRules(held, journal.extend(0, orphans, 0));
  const commits = journal.extend(1, [toyRecord(2, "b", { E: 3 })], 0);
  applyTwoRules(held, commits);

  expect(summary(commits)).toEqual([
    "UNDO a3:0 toy:E=2",
    "UNDO a2:0 toy:D=5",
    "APPLY b2:0 toy:E=3",
    "APPLY b2:1 toy:D=deleted restored",
  ]);
  expect(commits[0].reorg.lastValidBlock).toBe(1);
  expect(held.get("toy:E")).toEqual({ last: sequence(2, 0), value: "3" });
});

test("a restore is undone like any row", () => {
  const journal = newJournal();
  journal.extend(0, [toyRecord(1, "a", { E: 1 }), toyRecord(2, "a", { E: 2 })], 0);
  journal.extend(1, [toyRecord(2, "b", {})], 0);
  expect(summary(journal.extend(1, [toyRecord(2, "c", {})], 0))).toEqual([
    "UNDO b2:0 toy:E=1 restored",
    "APPLY c2:0 toy:E=1 restored",
  ]);
});

test("a reorg below finality is refused, and changes nothing", () => {
  const journal = newJournal();
  journal.extend(0, [toyRecord(1, "a", { E: 1 }), toyRecord(2, "a", { E: 2 }), toyRecord(3, "a", { E: 3 })], 0);
  journal.finalize(2);
  expect(() => journal.extend(1, [toyRecord(2, "b", {})], 0)).toThrow(
    "The chain dropped block 2, which had been final",
  );
  expect(journal.tip.hash).toBe("a3");
});

test("over random fork schedules, the two rules give the truth at every block's end, with no stale key", () => {
  const writes = fc.dictionary(fc.constantFrom(..."ABCDEF"), fc.integer({ min: 0, max: 3 }), { maxKeys: 3 });
  const step = fc.record({ drop: fc.nat(6), add: fc.array(writes, { minLength: 1, maxLength: 4 }), lag: fc.nat(12) });
  const property = fc.property(fc.array(step, { maxLength: 25, size: "max" }), (steps) => {
    const [journal, held, chain] = [newJournal(), new Map(), []];
    steps.forEach(({ drop, add, lag }, branch) => {
      const keep = Math.max(journal.anchor?.block.number ?? 0, chain.length - drop);
      chain.length = keep;
      const commits = journal.extend(
        keep,
        add.map((values, i) => toyRecord(keep + 1 + i, `${branch}/`, values)),
        0,
      );
      commits.forEach((commit, i) => {
        chain.push(add[i]);
        applyTwoRules(held, [commit]);
        expect([...held.values()].some(({ stale }) => stale)).toBe(false);
        const live = [...held].filter(([, { value }]) => value).map(([key, { value }]) => [key, value]);
        expect(Object.fromEntries(live)).toEqual(toyTruth(chain));
      });
      journal.finalize(chain.length - lag);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});
