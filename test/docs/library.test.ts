import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { transform } from "esbuild";
import { expect, test } from "vitest";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { listening } from "../support/substreams/scenario.js";
import { expectRowsToEqualTruth } from "../support/truth.js";
import { blocksOf } from "./pages.js";
import { projectFolder } from "./stand-ins.js";

const PAGE = "docs/extending.md";

test("the library's example prints a recording's rows", async () => {
  const [recording, folder] = [loadRecording("morpho"), projectFolder(PAGE)];
  const example = blocksOf(PAGE, "ts")[0]
    .replace('network: "mainnet"', `manifest: ${JSON.stringify(recording.manifestPath)}`)
    .replace(/from: [\d_]+/, "from: 0")
    .replace(/to: [\d_]+/, `to: ${recording.blocks.at(-1).number}`);
  writeFileSync(join(folder, "example.mjs"), (await transform(example, { loader: "ts" })).code);
  const env = { RPC_URL: await listening(new TestNode(recording, { allFinal: true })) };
  const options = { cwd: folder, env, maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(process.execPath, ["example.mjs"], options);
  const messages = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(messages.length).toBeGreaterThan(100);
  expectRowsToEqualTruth(messages, recording);
});
