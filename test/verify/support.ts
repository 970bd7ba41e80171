import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { run } from "../../src/api/run.js";
import { messageToJson } from "../../src/rows/json.js";
import { messagesOf } from "../../src/rows/message.js";
import { scratchFolder } from "../support/cli.js";
import { TestNode } from "../support/node.js";

export const MARGIN = ["morpho", "aave-v3", "aave-v4", "compound-v3"];

export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 20 });

export const lastBlockOf = (recording) => recording.blocks.at(-1).number;

/** Gives the node, and the options or flags that follow the recording on it. */
export async function serve(recording, faults = { allFinal: true }, head = undefined) {
  const node = new TestNode(recording, faults, head);
  const rpc = await node.listen();
  onTestFinished(() => node.close());
  const manifest = recording.manifestPath;
  return { node, rpc, chain: { manifest, rpc, pollIntervalMs: 10 }, flags: ["--manifest", manifest, "--rpc", rpc] };
}

/** A sink that keeps its messages as JSON lines parse, and its last HEAD. */
export function keptSink(tables, name = "kept", extra = {}) {
  const sink = { messages: [], head: undefined };
  const open = async ({ identity: { chainId } }) => ({
    async write(batch) {
      for (const message of messagesOf(batch)) sink.messages.push(JSON.parse(messageToJson(message, { chainId })));
    },
    announce: async (head) => void Object.assign(sink, { head }),
    close: async () => {},
    ...extra,
  });
  return Object.assign(sink, { plan: { name, tables, finalOnly: false, defaultFrom: "deployment", open } });
}

/** A run in this process. Its log is kept by level. */
export function startRun(options) {
  const controller = new AbortController();
  const logged = { info: [], warn: [], error: [] };
  const keep = (level) => (message, fields) => logged[level].push({ message, ...fields });
  const log = { info: keep("info"), warn: keep("warn"), error: keep("error") };
  const done = run({ state: join(scratchFolder(), "state"), log, signal: controller.signal, ...options });
  const stop = () => {
    controller.abort();
    return done;
  };
  onTestFinished(() => stop().catch(() => {}));
  return { done, stop, logged };
}
