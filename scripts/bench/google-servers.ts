// Starts the stand-ins for Google's services, each in a process of its own.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** Points this process, and those that it starts, at the server. */
export async function startPubSubServer() {
  const child = spawn(process.execPath, ["--import", "tsx", "scripts/bench/pubsub-server.ts"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  const lines = createInterface(child.stdout);
  [process.env.PUBSUB_EMULATOR_HOST] = await once(lines, "line");
  return { drained: () => once(lines, "line"), stop: () => child.kill() };
}

/** `options` are those of a sink that writes to it. */
export async function startBigQueryServer() {
  const child = fork("scripts/bench/bigquery-server.ts");
  const [options] = await once(child, "message");
  return {
    options,
    async rowsReceived(): Promise<number> {
      child.send("count");
      return (await once(child, "message"))[0];
    },
    stop: () => child.disconnect(),
  };
}
