import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readBook } from "../../src/book/read.js";
import { Consumer, sqliteStore } from "../../src/consumer/index.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { readJsonLines, runCli, scratchFolder } from "../support/cli.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { apply, head, MARKETS, undo } from "./messages.js";

const column = (name, kind, list) => ({ name, kind, list });
const columns = [
  column("amount", "decimal"),
  column("on", "boolean"),
  column("queue", "text", true),
  column("row", "text"),
  column("key", "text"),
  column("unset", "number"),
];
const THINGS = { index: 9000, name: "things", columns };

async function mirror(path, tables = undefined) {
  const consumer = await Consumer.open({ tables, store: await sqliteStore(path, tables) });
  const database = openDatabase(path);
  onTestFinished(() => Promise.all([consumer.close(), database.close()]));
  return { consumer, select: (sql) => database.prepare(sql).all() };
}

test("a view has decimals as text, booleans as 0 or 1, lists as JSON, and chain text as it is", async () => {
  const { consumer, select } = await mirror(join(scratchFolder(), "m.db"), [THINGS]);
  const text = `'); DROP TABLE mirror; -- "\u001b\u{1f600}`;
  const message = apply(
    1,
    "a",
    { amount: `${2n ** 200n}`, on: false, queue: ["x", "y"], row: text, key: "" },
    { table: "things" },
  );
  await consumer.receive([message]);
  const expected = { ...message.row, on: 0, queue: '["x","y"]', unset: null, sink_created_at: null };
  expect(select("SELECT * FROM things_latest")).toEqual([expected]);
});

test("a view leaves out what is deleted, undone, distrusted or of a replaced stream", async () => {
  const { consumer, select } = await mirror(join(scratchFolder(), "m.db"));
  const keys = () => select(`SELECT ordering_key FROM ${MARKETS}_latest ORDER BY 1`).map((row) => row.ordering_key);
  const rows = [..."abcd"].map((key, i) => apply(i + 1, key, { fee: "1" }));
  await consumer.receive([
    ...rows,
    apply(5, "b", { deleted: true }),
    head(5, { distrusted_keys: ["c"] }),
    undo(6, 7, rows[3]),
  ]);
  expect(keys()).toEqual(["a"]);
  await consumer.receive([apply(7, "d", { fee: "0" }), head(7)]);
  expect(keys()).toEqual(["a", "c", "d"]);
  await consumer.receive([apply(1, "d", { fee: "0" }, { stream_id: "s2", commit_offset: 2 })]);
  expect(keys()).toEqual(["d"]);
});

test("a second consumer of a mirror does not disturb the first, and may not write", async () => {
  const path = join(scratchFolder(), "m.db");
  const [first, second] = [await mirror(path), await mirror(path)];
  await first.consumer.receive([apply(1, "a", {})]);
  await expect(second.consumer.receive([apply(2, "b", {})])).rejects.toThrow("Another consumer is writing");
  expect(first.select("SELECT key FROM mirror_entries")).toEqual([{ key: "a" }]);
});

test("a file that is no mirror is refused", async () => {
  const folder = scratchFolder();
  const database = openDatabase(join(folder, "other.db"));
  database.exec("CREATE TABLE precious (x)");
  database.close();
  writeFileSync(join(folder, "notes.txt"), "Some notes. ".repeat(50));
  await expect(sqliteStore(join(folder, "other.db"))).rejects.toThrow("is a database but not a consumer's mirror");
  await expect(sqliteStore(join(folder, "notes.txt"))).rejects.toThrow(
    /Cannot open .*notes.txt \(file is not a database\)/,
  );
  await expect(sqliteStore(join(folder, "no", "m.db"))).rejects.toThrow("a new file in a folder that exists");
});

test("a mirror of the order book's rows has the views of a SQLite sink, and shows the same book", async () => {
  const recording = loadRecording("spot-d");
  const node = new TestNode(recording, { allFinal: true });
  const source = ["--manifest", recording.manifestPath, "--rpc", await node.listen()];
  onTestFinished(() => node.close());
  const folder = scratchFolder();
  const [lines, sunk, mirrored] = ["rows.jsonl", "sink.db", "mirror.db"].map((name) => join(folder, name));
  const range = ["--from", recording.blocks[0].number, "--to", recording.blocks.at(-1).number];
  await runCli(["replay", ...source, ...range, "--sink", `jsonl:${lines}`, `sqlite:${sunk}`]);
  const { consumer, select } = await mirror(mirrored);
  const messages = readJsonLines(lines);
  await consumer.receive(messages);

  const sink = openDatabase(sunk);
  onTestFinished(() => sink.close());
  for (const table of new Set(messages.map((message) => message.table))) {
    const sql = `SELECT * FROM ${table}_latest ORDER BY ordering_key`;
    const expected = sink
      .prepare(sql)
      .all()
      .map(({ deleted: _, ...row }) => ({ sink_created_at: null, ...row }));
    expect(select(sql), table).toEqual(expected);
  }
  const market = messages.find(({ table }) => table === "orderbook_trade").row.order_book;
  expect(readBook(mirrored, { market, trades: 5 }).depth).toEqual(readBook(sunk, { market, trades: 5 }).depth);
});
