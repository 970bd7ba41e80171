// Google's own Pub/Sub emulator. It is faithful on the plain path, but lets through much that the service refuses.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { freePort, lacks } from "./programs.js";

function findJar() {
  if (process.env.PUBSUB_EMULATOR_JAR) return process.env.PUBSUB_EMULATOR_JAR;
  const { stdout } = spawnSync("dpkg", ["-L", "google-cloud-cli-pubsub-emulator"], { encoding: "utf8" });
  return stdout?.split("\n").find((path) => path.endsWith(".jar"));
}

/** For `describe.skipIf`. */
export function lacksEmulator() {
  return lacks(
    "Google's Pub/Sub emulator",
    findJar() && !spawnSync("java", ["-version"]).error,
    "install Java and the apt package google-cloud-cli-pubsub-emulator, or set PUBSUB_EMULATOR_JAR.",
  );
}

/** Takes some seconds, so share one among a file's tests. `env` points a process at it. */
export async function startEmulator() {
  const port = await freePort();
  const quickStart = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
  const child = spawn("java", [...quickStart, "-jar", findJar(), "--host=127.0.0.1", `--port=${port}`], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "close");
  await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-4000);
      if (log.includes("Server started")) resolve();
    });
    exited.then(() => reject(new Error(`The emulator did not start:\n${log}`)), reject);
  });
  const host = `127.0.0.1:${port}`;
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  return { host, env: { PUBSUB_EMULATOR_HOST: host }, stop };
}
