import { expect, test } from "vitest";
import { Probe } from "../../../src/sources/rpc/probe.js";
import { silentLog } from "../../../src/support/log.js";
import { projectOf } from "../../support/fold.js";
import { TestNode } from "../../support/node.js";
import { connectTo, VirtualClock } from "../../support/virtual.js";
import { morpho } from "./harness.js";

test("a closed probe leaves no timer to keep the process alive", async () => {
  const clock = new VirtualClock();
  const connect = connectTo({ a: new TestNode(morpho) }, clock);
  const options = { project: projectOf(morpho.manifest), urls: ["http://a"], log: silentLog, connect, clock };
  const probe = new Probe(options, new AbortController().signal);
  await clock.run(probe.heights());
  probe.close();
  expect(clock.pendingTimers).toBe(0);
});
