import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeEventLog, erc4626Abi, toEventSelector, toFunctionSelector } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { defineTable } from "../../src/modules/index.js";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { projectOf } from "../support/fold.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { toyManifest, toyModule } from "../support/toy.js";

const MODULE = "examples/erc4626/module.mjs";
const MANIFEST = "examples/erc4626/manifest.json";

test("the page shows the example whole", () => {
  expect(readFileSync("docs/extending.md", "utf8")).toContain(readFileSync(MODULE, "utf8"));
});

test("the example's rows are what a real vault's logs and getters say", async () => {
  const recording = loadRecording("morpho");
  const node = new TestNode(recording, { allFinal: true });
  onTestFinished(() => node.close());
  const file = join(scratchFolder(), "rows.db");
  const flags = ["--module", MODULE, "--manifest", MANIFEST, "--rpc", await node.listen(), "--sink", `sqlite:${file}`];
  expect(await runCli(["replay", ...flags, "--from", 0, "--to", node.head.number])).toMatchObject({ code: 0 });

  const [{ address }] = JSON.parse(readFileSync(MANIFEST, "utf8")).contracts;
  const topics = erc4626Abi.filter(({ name }) => name === "Deposit" || name === "Withdraw").map(toEventSelector);
  const sums = { Deposit: 0n, Withdraw: 0n };
  const expected = recording.blocks.flatMap(({ number, logs }) => {
    const wanted = logs.filter((log) => log.address === address && topics.includes(log.topics[0]));
    for (const { eventName, args } of wanted.map((log) => decodeEventLog({ abi: erc4626Abi, ...log })))
      sums[eventName] += args.assets;
    const getter = (signature) => BigInt(recording.answer(address, toFunctionSelector(signature), number));
    return wanted.length > 0
      ? [[number, sums.Deposit, sums.Withdraw, getter("totalAssets()"), getter("totalSupply()")].join()]
      : [];
  });
  const database = openDatabaseToRead(file);
  const rows = database
    .prepare("SELECT block_num, deposited, withdrawn, total_assets, total_supply FROM erc4626_vault_state")
    .all();
  database.close();
  expect(expected.length).toBeGreaterThan(10);
  expect(rows.map((row) => Object.values(row).join())).toEqual(expected);
});

test.each([
  [{ index: 2100 }, "has the index 2100: choose one from 3000 to 18999"],
  [{ name: 'a"b' }, "write it in snake_case"],
  [{ columns: { timestamp: { type: "uint64" } } }, "cannot have a column timestamp"],
  [{ columns: { size: { type: "float" } } }, "gives size the type float"],
])("a table that no sink could take is refused: %j", (changes, message) => {
  expect(() =>
    defineTable({ index: 3000, name: "a", orderingKey: "a:<b>", meaning: "", columns: {}, ...changes }),
  ).toThrow(message);
});

test("two modules cannot share a table", () => {
  expect(() => projectOf(toyManifest, [toyModule, { ...toyModule, name: "twin" }])).toThrow(
    "both use the table index 1",
  );
});
