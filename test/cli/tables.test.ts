import { expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { loadRecording } from "../support/recording.js";

test("lists the lending tables with their indexes and keys", async () => {
  const { code, stdout } = await runCli(["tables"]);
  expect(code).toBe(0);
  expect(stdout.match(/^210\d.*$/gm).map((line) => line.split(/ +/).join(" "))).toEqual([
    "2100 uniswap_margin_markets_morpho_blue_market_state morpho_blue:<market_id>",
    "2101 uniswap_margin_markets_meta_morpho_vault_state metamorpho:<vault>",
    "2102 uniswap_margin_markets_meta_morpho_vault_market_state metamorpho:<vault>:<market_id>",
    "2103 uniswap_margin_markets_aave_v3_reserve_state aave_v3:[<pool>:]<asset>",
    "2104 uniswap_margin_markets_aave_v4_spoke_reserve_state aave_v4:<spoke>:<reserve_id>",
    "2105 uniswap_margin_markets_compound_v3_comet_state compound_v3:<comet>",
    "2106 uniswap_margin_markets_compound_v3_comet_asset_state compound_v3:<comet>:<asset>",
  ]);
});

test.each(["2100", "morpho-blue", "uniswap_margin_markets_morpho_blue_market_state"])(
  "describes the columns of %s",
  async (name) => {
    const { stdout } = await runCli(["tables", name]);
    expect(stdout).toMatch(/^rate_at_target +uint256\? +WAD per second +The adaptive model's borrow rate/m);
  },
);

test("gives as JSON the columns that the getters' truth has", async () => {
  const tables = JSON.parse((await runCli(["tables", "--json"])).stdout);
  for (const recording of ["aave-v4", "compound-v3"]) {
    for (const [name, fields] of new Map(loadRecording(recording).truth.map(({ table, fields }) => [table, fields]))) {
      const { columns } = tables.find((table) => table.name === name);
      expect(columns.map((column) => column.name).sort()).toEqual(Object.keys(fields).sort());
    }
  }
  expect(JSON.parse((await runCli(["tables", "2100", "--json"])).stdout)).toEqual(tables[0]);
});

test.each([
  ["loans", 'There is no table "loans": run "blockrows tables" to list them.'],
  [
    "compound",
    'Several tables match "compound": name one of uniswap_margin_markets_compound_v3_comet_state, uniswap_margin_markets_compound_v3_comet_asset_state.',
  ],
])("refuses the name %s", async (name, message) => {
  expect(await runCli(["tables", name])).toEqual({ code: 1, stdout: "", stderr: `error: ${message}\n` });
});
