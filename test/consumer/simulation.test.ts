import { join } from "node:path";
import { expect, test } from "vitest";
import { sqliteStore } from "../../src/consumer/index.js";
import { scratchFolder } from "../support/cli.js";
import { LEVELS, ORDERS } from "./simulation/chain.js";
import { Schedule } from "./simulation/schedule.js";

const SCHEDULES = Number(process.env.SCHEDULES ?? 200);

async function simulate(seeds, storeOf = () => undefined) {
  const totals = { current: 0, stale: 0, views: 0, rewinds: 0 };
  for (let seed = 1; seed <= seeds; seed++) {
    const counts = await new Schedule(seed, storeOf(seed)).run().catch((cause) => {
      throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
    });
    for (const name in totals) totals[name] += counts[name];
  }
  return totals;
}

test(`${SCHEDULES} schedules of faults give no wrong answer, and leave no key stale`, {
  timeout: 900_000,
}, async () => {
  const totals = await simulate(SCHEDULES);
  if (process.env.SCHEDULES) console.log("Answers judged:", totals);
  // A consumer that never answered would otherwise pass.
  expect(totals.current).toBeGreaterThan(50 * SCHEDULES);
  expect(totals.views).toBeGreaterThan(10 * SCHEDULES);
  expect(totals.rewinds).toBeGreaterThan(0);
});

test("so do schedules whose consumer restarts from SQLite", async () => {
  const folder = scratchFolder();
  const totals = await simulate(12, (seed) => () => sqliteStore(join(folder, `${seed}.db`), [LEVELS, ORDERS]));
  expect(totals.current).toBeGreaterThan(0);
});
