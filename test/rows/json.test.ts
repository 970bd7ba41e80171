import { expect, test } from "vitest";
import { Folder } from "../../src/fold/folder.js";
import { Memory } from "../../src/fold/memory.js";
import { TABLES } from "../../src/gen/tables.js";
import { messageToJson } from "../../src/rows/json.js";
import { messagesOf } from "../../src/rows/message.js";
import { keyPrefix } from "../../src/rows/table.js";
import { projectOf } from "../support/fold.js";
import { toyManifest, toyModule, toyRecord, toyTable } from "../support/toy.js";

test("an UNDO and its restore are these bytes", () => {
  const row = (hash, values, restored) => ({
    table: toyTable,
    key: "toy:A",
    block: { number: 2, hash, timestamp: 9 },
    index: 0,
    values,
    restored,
  });
  const commit = {
    reorg: { lastValidBlock: 1, undone: [row("0xa", ["\u009b", null], false)] },
    rows: [row("0xb", null, true)],
  };
  const lines = [...messagesOf({ commits: [commit], stream: { id: "s", firstOffset: 5 } })].map((message) =>
    messageToJson(message, { chainId: 7 }),
  );
  // 2 << 64 is 36893488147419103232.
  expect(lines).toEqual([
    '{"action":"UNDO","table":"toy_cell","row":{"block_hash":"0xa","block_num":2,"chain_id":7,"global_sequence":"000000000000000000036893488147419103232","index":0,"name":"\\u009b","ordering_key":"toy:A","timestamp":9},"stream_id":"s","offset":5,"commit_offset":6,"reorg_context":{"last_valid_global_sequence":"000000000000000000036893488147419103231"}}',
    '{"action":"APPLY","table":"toy_cell","row":{"block_hash":"0xb","block_num":2,"chain_id":7,"deleted":true,"global_sequence":"000000000000000000036893488147419103232","index":0,"ordering_key":"toy:A","timestamp":9},"stream_id":"s","offset":6,"commit_offset":6,"restored":true}',
  ]);
});

test("the margin tables have the spec's names, indexes and key prefixes", () => {
  const margin = TABLES.filter(({ index }) => index < 2200).map(
    (table) => `${table.index} ${table.name} ${keyPrefix(table, 1)}`,
  );
  expect(margin).toEqual([
    "2100 uniswap_margin_markets_morpho_blue_market_state morpho_blue:",
    "2101 uniswap_margin_markets_meta_morpho_vault_state metamorpho:",
    "2102 uniswap_margin_markets_meta_morpho_vault_market_state metamorpho:",
    "2103 uniswap_margin_markets_aave_v3_reserve_state aave_v3:",
    "2104 uniswap_margin_markets_aave_v4_spoke_reserve_state aave_v4:",
    "2105 uniswap_margin_markets_compound_v3_comet_state compound_v3:",
    "2106 uniswap_margin_markets_compound_v3_comet_asset_state compound_v3:",
  ]);
});

test.each([
  [{ name: "A", value: 1n, stray: 1 }, "toy_cell has no column stray"],
  [{ name: "A", value: -1n }, "In block 1: toy_cell.value would be -1"],
])("an entity that does not fit its message is an error, and changes no state", (entity, message) => {
  const project = projectOf(toyManifest, [{ ...toyModule, fold: (_, state) => state.of(toyTable).set("A", entity) }]);
  const memory = new Memory();
  const folder = new Folder(project, { backingOf: memory.backingOf, notify() {} });
  expect(() => folder.fold(toyRecord(1, "a", { A: 1 }, project))).toThrow(message);
  expect([...memory.entries()]).toEqual([]);
});
