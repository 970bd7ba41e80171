import { spawn } from "node:child_process";
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { builtFile } from "../support/built.js";
import { sendJson } from "../support/listen.js";

const MAX_AT_ONCE = 4;
/** A client that has stopped reading gives up its place. */
const IDLE_MS = 30_000;
const LONGEST_MS = 600_000;

/** Serves `blockrows snapshot`. Each is a process of its own, so neither its size nor its reader's pace touches the run. */
export function snapshotSender(directory: string) {
  let active = 0;
  return async (response: ServerResponse, streams: readonly string[]): Promise<void> => {
    if (active >= MAX_AT_ONCE) {
      const error = `${MAX_AT_ONCE} snapshots are being sent: try again shortly.`;
      return sendJson(response.setHeader("retry-after", "5"), 503, { error });
    }
    active++;
    try {
      await send(directory, response, streams);
    } finally {
      active--;
    }
  };
}

async function send(directory: string, response: ServerResponse, streams: readonly string[]): Promise<void> {
  const flags = [`--state=${directory}`, ...streams.map((name) => `--stream=${name}`)];
  const child = spawn(process.execPath, [builtFile("cli/main.js"), "snapshot", ...flags], {
    env: {},
    stdio: ["ignore", "pipe", "pipe"],
    timeout: LONGEST_MS,
  });
  // A process that cannot start has no pipes.
  await once(child, "spawn");
  response.setTimeout(IDLE_MS).once("close", () => {
    child.kill();
    child.stdout.destroy();
  });
  child.stdout.pipe(response.setHeader("content-type", "application/x-ndjson"), { end: false });
  const [[code], complaint] = await Promise.all([once(child, "close"), text(child.stderr)]);
  if (code === 0) response.end();
  // A snapshot that is cut short must not look whole.
  else if (response.headersSent) response.destroy();
  else sendJson(response, 503, { error: /^error: (.*)/.exec(complaint)?.[1] ?? "The snapshot failed." });
}
