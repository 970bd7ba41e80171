import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const PROGRAM = fileURLToPath(new URL("main.ts", import.meta.url));

/** Starts the benchmark chain in a process of its own, on a free port. `flags` are its options, such as `{ logs: 1000 }`. */
export async function startMorphoChain(flags = {}) {
  const args = Object.entries({ port: 0, ...flags }).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = spawn(process.execPath, ["--import", "tsx", PROGRAM, ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (!line) throw new Error("The benchmark chain did not start.");
  const ready = JSON.parse(line);
  return {
    ...ready,
    manifest: {
      chainId: ready.chainId,
      contracts: [{ protocol: "morpho_blue", address: ready.morpho, startBlock: 1 }],
    },
    /** Calls one of the `bench_` methods. */
    async ask(method) {
      const response = await fetch(ready.url, {
        method: "POST",
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method }),
      });
      return (await response.json()).result;
    },
    stop: () => child.kill(),
  };
}
