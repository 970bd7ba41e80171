import { expect, test } from "vitest";
import { simulate } from "./schedule.js";

const QUICK_SEEDS = Array.from({ length: 100 }, (_, i) => i + 1);

/** Changing what a seed picks changes its schedule, so each fault also has a test of its own. */
const SEEDS_THAT_FOUND_BUGS = [
  [10, "a first answer lacked a creation, and the fold's error on a later block stopped the run"],
  [217, "a batch was split, and a backend that was behind answered the part that had no header with no logs"],
  [4140, "an endpoint that was still on an orphan passed for a reorg below finality while the other was down"],
  [4296, "a new block counted as settled because an orphan of its height had, and became final with a log missing"],
  [12685, "a node without batches caught up between its empty logs and the header that was to vouch for them"],
];

test.each(QUICK_SEEDS)("schedule %i", (seed) => simulate(seed));

test.each(SEEDS_THAT_FOUND_BUGS)("schedule %i, in which %s", (seed) => simulate(seed));

test.each([2, 3, 5, 8])("schedule %i is the same every time", async (seed) => {
  const [first, second] = [[], []];
  await simulate(seed, (line) => first.push(line));
  await simulate(seed, (line) => second.push(line));
  expect(first.length).toBeGreaterThan(20);
  expect(second).toEqual(first);
});
