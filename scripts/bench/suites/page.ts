// How long the page's questions take on a file of 100,000 rows, in its two worst shapes.
import assert from "node:assert/strict";
import { join } from "node:path";
import { morphoBlueMarketStateTable as table } from "../../../src/gen/tables/morpho.js";
import { Catalog } from "../../../src/operate/rows/catalog.js";
import { openStore } from "../../../src/operate/rows/store.js";
import { HistoryFile } from "../../../src/sinks/sqlite/history-file.js";
import { scratchFolder } from "../measure.js";

const ROWS = 100_000;
const hex = (value: number, digits: number) => `0x${value.toString(16).padStart(digits, "0")}`;
const keyOf = (entity: number) => `morpho_blue:${hex(entity, 64)}`;

function writeFile(path: string, entities: number): void {
  const identity = { chainId: 1, contracts: [], modules: {} };
  const file = new HistoryFile({ path, tables: [table], identity, from: 0, stream: undefined });
  const commits = Array.from({ length: ROWS }, (_, number) => {
    const block = { number, hash: hex(number, 64), timestamp: 1_700_000_000 + 12 * number };
    const values = table.columns.map(({ kind }) => (kind === "text" ? hex(number % entities, 40) : `${number * 7919}`));
    const row = { table, key: keyOf(number % entities), block, index: 0, values, restored: false };
    return { block, rows: [row], createdAt: 0 };
  });
  file.write({ commits, through: ROWS, finalized: ROWS });
  file.commit();
  file.close();
}

const QUESTIONS = {
  tables: ["tables", {}],
  "first page": ["rows", { table: table.name }],
  search: ["rows", { table: table.name, search: "abc" }],
  history: ["history", { table: table.name, key: keyOf(0), chain: "1" }],
} as const;

const folder = scratchFolder();
for (const entities of [1, ROWS]) {
  const file = join(folder, `${entities}.db`);
  writeFile(file, entities);
  const catalog = new Catalog(openStore({ file }));
  const times = Object.entries(QUESTIONS).map(([name, [question, parameters]]) => {
    const before = process.cpuUsage();
    catalog.answer(question, parameters);
    const { user, system } = process.cpuUsage(before);
    return `${name} ${Math.round((user + system) / 1000)} ms`;
  });
  assert.equal(catalog.answer(...QUESTIONS.tables).tables[0]?.entities, entities);
  console.log(`${ROWS} rows of ${entities} entities, CPU time: ${times.join(", ")}`);
}
