// Bundles the entry points, because loading some libraries file by file costs more than a short replay.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { build, type Plugin } from "esbuild";

const ENTRY_POINTS = [
  "src/index.ts",
  "src/perps.ts",
  "src/cli/main.ts",
  "src/consumer/index.ts",
  "src/modules/index.ts",
  "src/projections/index.ts",
  "src/projections/orderbook/index.ts",
  // Threads are started by path, so each is a file of its own.
  "src/sinks/sqlite/thread.ts",
  "src/operate/rows/thread.ts",
];
const BUNDLED = [
  "viem",
  "zod",
  "@bufbuild/protobuf",
  "@connectrpc/connect",
  "@connectrpc/connect-node",
  "@substreams/core",
];

/** connect-node loads all of undici for a `Headers` class that it installs only on Node 16. */
const withoutUndici: Plugin = {
  name: "without-undici",
  setup({ onLoad }) {
    onLoad({ filter: /connect-node.*node-headers-polyfill\.js$/ }, () => ({ contents: "" }));
  },
};

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ENTRY_POINTS,
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  plugins: [withoutUndici],
  logLevel: "warning",
});
await build({
  entryPoints: ["src/operate/page/main.ts", "src/operate/page/style.css", "src/operate/page/body.html"],
  outdir: "dist/operate/page",
  loader: { ".html": "copy" },
  banner: { js: "/*! Includes uPlot, (c) Leon Sorokin, under the MIT licence. */" },
  bundle: true,
  minify: true,
  target: "es2022",
  logLevel: "warning",
});
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" });
