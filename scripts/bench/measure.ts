// Times the built command line.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const REPORT = new URL("report-usage.mjs", import.meta.url).href;
const SIMULATOR = "../shared/bench/spot-exchange.mjs";

const scratch = mkdtempSync(join(tmpdir(), "blockrows-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A folder that goes with the process. */
export function scratchFolder(): string {
  return mkdtempSync(join(scratch, "folder-"));
}

export function startCommand(args: unknown[], env = {}) {
  const started = performance.now();
  const child = spawn(process.execPath, ["--import", REPORT, "dist/cli/main.js", ...args.map(String)], {
    stdio: ["ignore", "ignore", "pipe", "pipe"],
    env: { ...process.env, ...env },
  });
  const [errors, usage] = [child.stdio[2], child.stdio[3]].map((pipe) =>
    pipe.toArray().then((chunks) => chunks.join("")),
  );
  const done = once(child, "close").then(async ([code]) => {
    const seconds = (performance.now() - started) / 1000;
    // `status` exits with 2 for a run that has ended.
    if (code !== (args[0] === "status" ? 2 : 0)) throw new Error(`blockrows ${args[0]} failed: ${await errors}`);
    const { cpuSeconds, mib } = JSON.parse(await usage);
    return { seconds, cpuSeconds, mib };
  });
  return { child, done };
}

/** Wall time includes start-up. */
export function timeCommand(args: unknown[], env = {}) {
  return startCommand(args, env).done;
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(share * values.length))];
}

/** Each figure's median over some runs. */
export function medians<T extends Record<string, number>>(runs: T[]): T {
  const names = Object.keys(runs[0]);
  return Object.fromEntries(
    names.map((name) => [
      name,
      percentile(
        runs.map((run) => run[name]),
        0.5,
      ),
    ]),
  ) as T;
}

export const round = (value: number, digits = 2) => Number(value.toFixed(digits));

export function expectTarget(holds: boolean, target: string): void {
  if (holds) return;
  console.error(`Missed: ${target}.`);
  process.exitCode = 1;
}

/** The folder of a simulated order book recording, or nothing where the simulator is missing. */
export async function simulateExchange(flags: Record<string, number>): Promise<string | undefined> {
  if (!existsSync(SIMULATOR)) return void console.log(`Skipped the simulated exchange: ${SIMULATOR} is missing.`);
  const folder = scratchFolder();
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  const child = spawn(process.execPath, [SIMULATOR, "--out", folder, "--revision", "D", "--no-truth", ...args], {
    stdio: "ignore",
  });
  if ((await once(child, "close"))[0] !== 0) throw new Error("The simulator failed.");
  return folder;
}
