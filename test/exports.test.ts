// The package's public names change only on purpose, and its command starts light.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runCli, scratchFolder } from "./support/cli.js";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));

const NAMES = {
  ".": "BlockrowsError TABLES TransientError messageToJson messagesOf replay run verify",
  "./module": `BlockrowsError ZERO_ADDRESS all allOf codeAt defineCollection defineContract defineFact defineGetters
    defineModule defineReader defineTable onlyEvents optional parseAbi`,
  "./margin": `aaveV4SupplyAssets morphoBorrowAssets morphoSupplyAssets projectAaveV3Reserve projectAaveV4Reserve
    projectComet projectMetaMorphoVault projectMorphoMarket`,
  "./consumer": `BlockrowsError Consumer Replica TABLES applyRule createDecoder memoryStore readSnapshots serve
    sqliteStore startReplica`,
  "./orderbook": `PERMISSIONS arePricesStale executableL2 inferBidReserve inferMinimumExecutableSize isApprovalLive
    isFeePolicyLive isFundingDue isHandoverLive isIntentLive isSignerLive isTriggerLive storedL2`,
  "./perps": "defineDecoder perpsModule provisionalWire readMargin",
};

test("these are all the entry points, and their files exist", () => {
  expect(Object.keys(exports)).toEqual([...Object.keys(NAMES), "./events.proto", "./package.json"]);
  const files = Object.values(exports).flatMap((entry) => (typeof entry === "string" ? entry : Object.values(entry)));
  expect(files.filter((file) => !existsSync(file))).toEqual([]);
});

test.each(Object.entries(NAMES))("%s exports these names", (entry, names) => {
  const script = `console.log(Object.keys(await import("blockrows${entry.slice(1)}")).join(" "))`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
  expect(printed.trim().split(" ")).toEqual(names.split(/\s+/));
});

test("--help loads no library but commander", async () => {
  // V8's coverage lists every script that a process loads, CommonJS included.
  const folder = scratchFolder();
  const { code, stdout } = await runCli(["--help"], { env: { NODE_V8_COVERAGE: folder } });
  expect([code, stdout]).toEqual([0, expect.stringContaining("Usage: blockrows")]);
  const { result } = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0]), "utf8"));
  const files = result.flatMap(({ url }) => (url.startsWith("file:") ? fileURLToPath(url) : []));
  // A library that is bundled shows in the comment that the bundler puts before each of its files.
  const sources = files.flatMap((file) => [file, ...(readFileSync(file, "utf8").match(/^\/\/ \S+$/gm) ?? [])]);
  const libraries = sources.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  expect([...new Set(libraries)]).toEqual(["commander"]);
});
