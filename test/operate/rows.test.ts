import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readHistory } from "../../src/operate/rows/history.js";
import { Tokens } from "../../src/operate/rows/tokens.js";
import { cellOf } from "../../src/operate/rows/units.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { loadRecording, truthAt } from "../support/recording.js";
import { get, replayed, startServing } from "./served.js";

const VAULTS = "uniswap_margin_markets_meta_morpho_vault_state";

function tokensOfVaults(...vaults) {
  const database = openDatabase(":memory:");
  database.exec(`CREATE TABLE ${VAULTS}_latest (chain_id, vault, asset, decimals_offset)`);
  for (const vault of vaults) database.prepare(`INSERT INTO ${VAULTS}_latest VALUES (1, ?, ?, ?)`).run(...vault);
  return new Tokens(database, [{ name: VAULTS }]);
}

const tokens = tokensOfVaults(["v1", "usdc", 12], ["v2", "wide", 0], ["v3", "odd", 12], ["v4", "odd", 10]);

test.each([
  ["WAD", "860000000000000000", {}, "0.86"],
  ["RAY", "1020000000000000000000000000", {}, "1.02"],
  ["bps", "8250", {}, "82.5%"],
  ["parts per 10^7", "3000", {}, "0.03%"],
  ["RAY per year", "35000000000000000000000000", {}, "3.5% a year"],
  // Morpho's initial rate at target, which its source gives as 4% a year.
  ["WAD per second", "1268391679", {}, "4% a year"],
  ["seconds", "90000", {}, "1d 1h"],
  ["Unix seconds", "1700000000", {}, "2023-11-14 22:13:20 UTC"],
  ["Unix seconds", "18446744073709551615", {}, "18446744073709551615"],
  ["price units", "1234567891", { price_precision: "10000" }, "123,456.7891"],
  ["price units", "1234", {}, "1,234 price units"],
  ["loan token atoms", "-1234567890", { loan_token: "usdc" }, "-1,234.57"],
  ["asset atoms", "1500000", { vault: "v1" }, "1.5"],
  ["loan token atoms", "1500000", { loan_token: "usdc", chain_id: 2 }, "1,500,000 atoms"],
  ["asset atoms", "1500000", { vault: "v2" }, "1,500,000 atoms"],
  ["asset atoms", "1500000", { asset: "odd" }, "1,500,000 atoms"],
])("in %s, %s with %o reads %s", (unit, value, fields, shown) => {
  const row = tokens.withParent({ chain_id: 1, value, ...fields });
  expect(cellOf({ name: "value", kind: "decimal", unit }, row, tokens)).toEqual([shown, value]);
});

test("a thinned history is small and in order, and keeps its ends and extremes", () => {
  const table = { name: "t", columns: [{ name: "v", kind: "number" }] };
  const keepsShape = (values) => {
    const database = openDatabase(":memory:");
    database.exec("CREATE TABLE t (ordering_key, chain_id, block_num, timestamp, deleted, v)");
    database
      .prepare("INSERT INTO t SELECT 'k', 1, key, key, NULL, value FROM json_each(?)")
      .run(JSON.stringify(values));
    const [{ times, values: kept }] = readHistory(database, table, tokens, "k", 1).series;
    const landmarks = (all) => [all[0], all.at(-1), Math.min(...all), Math.max(...all)];
    expect(landmarks(kept)).toEqual(landmarks(values));
    expect(kept).toEqual(times.toSorted((a, b) => a - b).map((time) => values[time]));
    expect(kept.length).toBeLessThanOrEqual(1600);
  };
  const histories = fc.uniqueArray(fc.integer(), { minLength: 2, maxLength: 6000, size: "max" });
  fc.assert(fc.property(histories, keepsShape), { seed: 1, numRuns: 10 });
});

test("a market's depth is its resting orders, summed from the best price", async () => {
  const file = await replayed("spot-d");
  const database = openDatabase(file.replace("sqlite:", ""));
  database.exec("DELETE FROM orderbook_passive_band");
  database.close();
  const { url } = await startServing(["ui", file]);
  const truth = [...truthAt(loadRecording("spot-d"))];
  const [market] = (await get(`${url}/api/rows?table=orderbook_spot_market`)).json.entities;
  const { price_precision, size_precision } = truth.find(([key]) => key === market.key)[1].fields;
  const bids = truth
    .filter(([key, { fields }]) => key.startsWith(`active_order:31337:${market.book}`) && fields.side === "bid")
    .map(([, { fields }]) => fields);
  const totalFrom = (price) => bids.reduce((sum, bid) => sum + BigInt(bid.price >= price ? bid.stored_size : 0), 0n);
  const prices = [...new Set(bids.map(({ price }) => Number(price)))].sort((a, b) => b - a);
  expect(prices.length).toBeGreaterThan(2);
  expect((await get(`${url}/api/depth?book=${market.book}&chain=31337`)).json.bids).toEqual(
    prices.map((price) => [price / price_precision, Number(totalFrom(price)) / size_precision]),
  );
});

test("a file that is missing or of another kind is refused", async () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "notes"), "Not a database at all.");
  openDatabase(join(cwd, "other.db")).close();
  for (const name of ["missing.db", "notes", "other.db"]) {
    expect(await runCli(["ui", `sqlite:${name}`, "--listen", "0"], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: Cannot read rows from .*: give the file of a sqlite: sink or mirror\.\n$/),
    });
  }
});
