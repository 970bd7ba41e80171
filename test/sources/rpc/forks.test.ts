import { expect, test } from "vitest";
import { forkScript, seeded } from "../../support/node.js";
import { morpho, setUp } from "./harness.js";

const FLAKY = { maxRange: 100, maxLogs: 300, maxBatch: 50, failureRate: 0.1, noLogTimestamps: true };

test("a replay reads every block", async () => {
  const world = setUp({ allFinal: true });
  await world.replay();
  expect(world.node.requests).toBeLessThanOrEqual(60);
});

test("a replay is the same behind a flaky provider", () => setUp({ ...FLAKY, allFinal: true }).replay());

test.for([1, 2, 3])("follows every fork of schedule %i", async (seed) => {
  const heads = forkScript(morpho, seeded(seed));
  const world = setUp({}, { head: heads[0] }).start();
  for (const head of heads) await world.moveTo(head, 700);
  await world.pass(2000);
  await world.expectChain();
  expect(world.reader.reorgs).toBeGreaterThan(10);
  expect(world.reader.finalized).toBe(world.node.finalized);
});
