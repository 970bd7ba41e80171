import { expect, test } from "vitest";
import { noActivity } from "../../src/operate/activity.js";
import { statusOf } from "../../src/operate/status.js";

const NOW = 1_800_000_000_000;

function problemsOf({ age = 12, head = 1000, advancedAgo = 1, waited = 0, stream = {}, sinks = undefined }) {
  const progress = { offset: 5, through: 1000, finalized: 900 };
  const record = {
    id: "s",
    name: "topic",
    phase: "following",
    queued: { ...progress, offset: 9 },
    acknowledged: progress,
  };
  const tip = { number: 1000, hash: "0x", timestamp: NOW / 1000 - age };
  return statusOf({
    standing: { chainId: 1, tip, head, distrusted: [], streams: [{ ...record, ...stream }] },
    activity: {
      ...noActivity(60),
      advancedAt: NOW - advancedAgo * 1000,
      sinks: sinks ?? { s: { stopped: false, waitingSince: NOW - waited * 1000 } },
    },
    ...{ running: true, now: NOW },
  }).problems;
}

const STALLED = "old: the chain, the source or the run has stalled.";

test.each([
  ["a block at the age limit", { age: 60 }, []],
  ["a provider that repeats an old head", { age: 61 }, [`Block 1,000 is 1m 1s ${STALLED}`]],
  [
    "a halted chain with timestamps in the future",
    { age: -999, advancedAgo: 90 },
    [`Block 1,000 is 1m 30s ${STALLED}`],
  ],
  ["a few blocks behind", { head: 1003 }, []],
  ["a backfill", { head: 5000 }, ["Catching up: 4,000 blocks behind the head."]],
  ["a sink that hangs with no error", { waited: 61 }, ["topic is 1m 1s behind."]],
  ["a sink of final blocks that gathers them", { waited: 300, stream: { finalOnly: true } }, []],
  ["an unopened stream", { stream: { phase: "waiting" } }, ["The stream of topic has not reached the chain's tip."]],
  [
    "a new sink being filled",
    { stream: { phase: "behind" } },
    ["The stream of topic has not reached the chain's tip."],
  ],
  ["a sink that is no longer given", { sinks: {}, stream: { phase: "behind", setAside: true } }, []],
])("readiness with %s", (_, given, problems) => {
  expect(problemsOf(given)).toEqual(problems);
});
