// Turns a script into a `wasm/rust-v1` binary: QuickJS, with the script already run in its memory.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GLUE, WASI } from "./glue.js";
import { snapshot } from "./snapshot.js";

/** What QuickJS needs, and both of the engine's runtimes have. */
const FEATURES = ["mutable-globals", "sign-ext", "nontrapping-float-to-int", "bulk-memory", "bulk-memory-opt"];

const { resolve } = createRequire(import.meta.url);

let runtime: Uint8Array | undefined;

export function link(script: string): Uint8Array {
  runtime ??= mergeRuntime();
  return snapshot(runtime, script);
}

/** QuickJS with its imports satisfied, so that it imports only from the engine. */
function mergeRuntime(): Uint8Array {
  const folder = mkdtempSync(join(tmpdir(), "blockrows-link-"));
  try {
    writeFileSync(join(folder, "glue.wat"), GLUE);
    writeFileSync(join(folder, "wasi.wat"), WASI);
    const modules = [
      resolve("quickjs-wasi/quickjs.wasm"),
      "qjs",
      "glue.wat",
      "env",
      "wasi.wat",
      "wasi_snapshot_preview1",
    ];
    const options = [...FEATURES.map((feature) => `--enable-${feature}`), "--no-validation", "-o", "merged.wasm"];
    // The tool is itself WebAssembly, and optimising it takes longer than its work.
    const node = ["--liftoff-only", resolve("binaryen/bin/wasm-merge")];
    execFileSync(process.execPath, [...node, ...modules, ...options], { cwd: folder, stdio: "inherit" });
    return readFileSync(join(folder, "merged.wasm"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
