import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readBook } from "../../src/book/read.js";
import { Consumer, sqliteStore } from "../../src/consumer/index.js";
import { TableWriter } from "../../src/sinks/sqlite/table-writer.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { addressOf } from "../support/fold.js";
import { BOOK, deletion, fill, foldExchange, fromBook, live, registration, trades, updates } from "./exchange.js";

const BLOCKS = [
  [registration()],
  [
    updates([
      live({ slot: 0, id: 1, price: 270_050, size: 150 }),
      live({ slot: 1, id: 2, price: 270_100, size: 1200 }),
      live({ slot: 2, id: 3, price: 269_900, size: 75, side: "bid" }),
      live({ slot: 3, id: 4, price: 269_950, size: 5, side: "bid" }),
    ]),
    fromBook("PassiveBandUpdated", { lowPrice: 250_000, baseAtHigh: 0n, quoteAtLow: 5_000_000_000n, totalShares: 1n }),
  ],
  [trades([fill({ price: 270_050, size: 25, left: 125, trade: 9 })]), updates([deletion({ slot: 3, id: 4 })])],
  [trades([fill({ slot: 2, id: 3, side: "bid", price: 269_900, size: 5, left: 70, trade: 10 })])],
];

async function sinkOf(blocks) {
  const path = join(scratchFolder(), "sink.db");
  const { project, rows } = await foldExchange(blocks);
  const database = openDatabase(path);
  database.exec("BEGIN");
  const writers = new Map(project.tables.map((table) => [table, new TableWriter(database, table, 143)]));
  for (const row of rows) writers.get(row.table).insert(row);
  for (const writer of writers.values()) writer.flush();
  database.exec("COMMIT");
  database.close();
  return path;
}

test("shows the ladder and the last trades of a sink, in whole tokens", async () => {
  const { code, stdout } = await runCli(["book", await sinkOf(BLOCKS)]);
  expect(code).toBe(0);
  expect(stdout).toMatchInlineSnapshot(`
    "Market 0x00000000000000000000000000000000000000b0 on chain 143, active
    Base   0x00000000000000000000000000000000000000ba
    Quote  0x00000000000000000000000000000000000000cc

               price   size  total  orders
       ask  2,701.00  12.00  13.25       1
       ask  2,700.50   1.25   1.25       1
    spread      1.50
       bid  2,699.00   0.70   0.70       1
       bid  2,500.00   2.00   2.70       0  *
    * includes passive depth, which is an estimate

             time (UTC)  block  taker     price  size
    2023-11-14 22:13:56      4   sell  2,699.00  0.05
    2023-11-14 22:13:44      3    buy  2,700.50  0.25
    "
  `);
});

test("shows the same from a mirror", async () => {
  const path = join(scratchFolder(), "mirror.db");
  const consumer = await Consumer.open({ store: await sqliteStore(path) });
  await consumer.receive((await foldExchange(BLOCKS)).messages.map((message) => ({ action: "APPLY", ...message })));
  await consumer.close();
  const [mirror, sink] = await Promise.all([
    runCli(["book", `sqlite:${path}`]),
    runCli(["book", await sinkOf(BLOCKS)]),
  ]);
  expect(mirror).toEqual(sink);
});

test.each([
  ["past a power of ten", [97, 98, 99, 100, 101], [101, 100, 99]],
  ["that are fewer than asked for", [9, 10], [10, 9]],
  ["after a gap", [10, 11, 12, 13, 90, 91, 92], [92, 91, 90]],
  ["on both sides of a gap", [10, 11, 12, 14], [14, 12, 11]],
  ["above 2^53", [0n, 1n, 2n, 3n].map((n) => 2n ** 63n + n), [3n, 2n, 1n].map((n) => 2n ** 63n + n)],
])("finds the last trades %s", async (_, ids, last) => {
  const path = await sinkOf([[registration()], ...ids.map((trade) => [trades([fill({ passive: true, trade })])])]);
  expect(readBook(path, { trades: 3 }).trades.map(({ trade_id }) => trade_id)).toEqual(last.map(String));
});

test("lists several markets, and takes one by its address in any case", async () => {
  const other = addressOf(0xb1);
  const path = await sinkOf([...BLOCKS, [registration("D", other)]]);
  const book = (...flags) => runCli(["book", path, ...flags]);
  const [list, chosen, vague] = await Promise.all([
    book(),
    book("--market", other.toUpperCase()),
    book("--market", "0x00"),
  ]);
  expect(list.stdout).toMatch(new RegExp(`${BOOK}.*\\n.*${other}`));
  expect(chosen.stdout).toContain("Nothing rests on the book.\n\nNo trades.");
  expect(vague).toMatchObject({
    code: 1,
    stderr: "error: 2 markets start with 0x00: give more of the address, or --chain-id.\n",
  });
});

test("refuses a file that is missing or no database, and creates none", async () => {
  const [missing, text] = ["missing.db", "rows.jsonl"].map((name) => join(scratchFolder(), name));
  writeFileSync(text, "{}\n".repeat(100));
  for (const { code, stderr } of await Promise.all([missing, text].map((path) => runCli(["book", path])))) {
    expect(code).toBe(1);
    expect(stderr).toMatch(/^error: Cannot read an order book from .*: give the file of a sqlite: sink or mirror.*\n$/);
  }
  expect(existsSync(missing)).toBe(false);
});
