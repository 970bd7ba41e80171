import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TABLES } from "../../src/gen/tables.js";
import { CREATED_AT, historyOf, replayInto, storedMessages } from "../support/bigquery.js";
import { expectRowsToEqualTruth } from "../support/truth.js";
import { startFake } from "./fake.js";

test("rows read under proto2 rules equal the truth, in all seven margin tables", async () => {
  const written = new Set();
  for (const name of ["morpho", "aave-v3", "aave-v4", "compound-v3"]) {
    const [history, { fake, address }] = [await historyOf(name), await startFake()];
    await replayInto(address, history);
    const stored = storedMessages(fake, history.tables);
    expectRowsToEqualTruth(stored, history.recording);
    expect(stored).toEqual(history.messages);
    for (const { table } of stored) written.add(table);
    for (const table of history.tables) {
      const generated = JSON.parse(readFileSync(`src/gen/bigquery/${table.name}.json`, "utf8"));
      expect(fake.model.getTable(`p.d.${table.name}`)).toMatchObject({
        schema: { fields: generated },
        rangePartitioning: { field: "block_num" },
        clustering: { fields: ["chain_id", "ordering_key"] },
      });
    }
    expect(fake.count("query")).toBe(0);
  }
  const margin = TABLES.filter(({ index }) => index >= 2100 && index <= 2106).map(({ name }) => name);
  expect(margin).toHaveLength(7);
  expect([...written]).toEqual(expect.arrayContaining(margin));
});

const column = (name, kind, type, more = {}) => ({ name, kind, type, meaning: "A value.", optional: true, ...more });
const table = {
  index: 9000,
  name: "plugin_values",
  orderingKey: "value:<id>",
  meaning: "One of each kind.",
  columns: [
    column("from", "text", "string"),
    column("amount", "decimal", "int256"),
    column("tick", "number", "int48"),
    column("paused", "boolean", "bool"),
    column("queue", "decimal", "uint256", { list: true }),
  ].map((each, i) => ({ ...each, number: i + 1 })),
};

function historyWith(valueLists) {
  const block = { number: 7, hash: "0x07", timestamp: 1_438_269_988 };
  const rows = valueLists.map((values, index) => ({ table, key: `value:${index}`, block, index, values }));
  const identity = { chainId: 1, contracts: [{ startBlock: 7 }], modules: {} };
  return { tables: [table], identity, commits: [{ block, rows, createdAt: CREATED_AT }], first: 7, last: 7 };
}

test("unset is NULL, while zero, false and empty are not, and wide integers are exact", async () => {
  const { fake, address } = await startFake();
  const [most, least] = [`${2n ** 256n - 1n}`, `${-(2n ** 255n)}`];
  const name = "'`\"\n\0 {{projectId}} 🦄";
  const values = [
    [null, null, null, null, null],
    ["", "0", 0, false, []],
    [name, least, -(2 ** 47), true, [most]],
    null,
  ];
  await replayInto(address, historyWith(values));
  const envelope = (index) => ({
    block_num: "7",
    block_hash: "0x07",
    timestamp: "1438269988000000",
    index: `${index}`,
    global_sequence: `00000000000000000012912720851596686131${2 + index}`,
    ordering_key: `value:${index}`,
    chain_id: "1",
    sink_created_at: "1800000000123000",
  });
  expect(fake.model.rowsOf("p.d.plugin_values")).toStrictEqual([
    envelope(0),
    { ...envelope(1), from: "", amount: "0", tick: "0", paused: false, queue: "[]" },
    { ...envelope(2), from: name, amount: least, tick: "-140737488355328", paused: true, queue: `["${most}"]` },
    { ...envelope(3), deleted: true },
  ]);
});

test("a block larger than one request is split, and a lost reply within it repeats nothing", async () => {
  const { fake, address } = await startFake();
  const history = historyWith(Array.from({ length: 40 }, () => ["x".repeat(300_000), null, null, null, null]));
  fake.intercept = ({ kind }, perform) => {
    const response = perform();
    if (kind === "append" && fake.count("append") === 3) throw Object.assign(new Error("reset"), { code: 14 });
    return response;
  };
  await replayInto(address, history);
  expect(fake.model.rowsOf("p.d.plugin_values").map(({ index }) => Number(index))).toEqual([...Array(40).keys()]);
});
