import { expect, test } from "vitest";
import { Consumer, createDecoder, memoryStore, TABLES } from "../../src/consumer/index.js";
import { apply, delivery, feeOf, head, MARKETS, NOW, undo } from "./messages.js";

const ORDERS = "orderbook_order_history";
const decode = createDecoder();

async function consumerOf(messages, options = {}) {
  const clock = { now: NOW };
  const store = memoryStore();
  const consumer = await Consumer.open({ store, now: () => clock.now, ...options });
  const problems = [];
  consumer.on("problem", ({ kind }) => problems.push(kind));
  await consumer.receive(messages);
  const saved = (part) => [...store.load()[part]];
  return { consumer, clock, problems, saved };
}

const viewOf = (consumer, tables = [MARKETS]) => consumer.view({ chainId: 1, tables });

test("a row is current for 60 seconds of block time by default, and a query may ask for less", async () => {
  const { consumer, clock } = await consumerOf([apply(1, "a", { fee: "1" }), head(1)]);
  clock.now += 59_000;
  expect(feeOf(consumer, "a")).toBe("1");
  expect(consumer.get({ chainId: 1, table: MARKETS, key: "a", maxAgeSeconds: 30 })).toEqual({
    status: "stale",
    reason: "old",
  });
  clock.now += 1001;
  expect(feeOf(consumer, "a")).toBe("old");
});

test("a block whose time lies ahead does not outlast its sink", async () => {
  const { consumer, clock } = await consumerOf([apply(1, "a", { fee: "1" }), head(1, { timestamp: 4e9 })]);
  clock.now += 61_000;
  expect(feeOf(consumer, "a")).toBe("old");
});

test("one key's UNDO makes every row of the orphaned branch stale at once", async () => {
  const [a, b, c] = [apply(1, "a", { fee: "1" }), apply(2, "b", { fee: "2" }), apply(3, "c", { fee: "3" })];
  const { consumer } = await consumerOf([a, b, c, head(3), undo(5, 7, b)]);
  expect(["a", "b", "c"].map((key) => feeOf(consumer, key))).toEqual(["1", "undone", "undone"]);
});

test("an unreadable message is reported, and fails only its key, until that key's next row", async () => {
  const broken = decode({ ...delivery(apply(3, "a", {})), data: Buffer.from("{") });
  const { consumer, problems } = await consumerOf([
    apply(1, "a", { fee: "1" }),
    apply(2, "b", { fee: "2" }),
    broken,
    head(3),
  ]);
  expect([feeOf(consumer, "a"), feeOf(consumer, "b"), problems]).toEqual(["unreadable", "2", ["unreadable"]]);
  expect(viewOf(consumer).list(MARKETS).get("a")).toEqual({ status: "stale", reason: "unreadable" });
  await consumer.receive([apply(4, "a", { fee: "4" })]);
  expect(feeOf(consumer, "a")).toBe("4");
});

test("so does one with no attributes", async () => {
  const broken = decode({ data: Buffer.from("noise"), orderingKey: "a" });
  const { consumer } = await consumerOf([apply(1, "a", { fee: "1" }), head(1), broken, apply(1, "a", { fee: "1" })]);
  expect(feeOf(consumer, "a")).toBe("unreadable");
  await consumer.receive([apply(2, "a", { fee: "2" })]);
  expect(feeOf(consumer, "a")).toBe("2");
});

test("a plugin's table counts towards the offsets, and is not kept", async () => {
  const messages = [
    apply(1, "a", { fee: "1" }),
    apply(2, "p", {}, { table: "plugin" }),
    head(2, { tables: [MARKETS, "plugin"] }),
  ];
  const { consumer, saved } = await consumerOf(messages);
  expect([feeOf(consumer, "a"), saved("entries").length]).toEqual(["1", 1]);
  expect(() => consumer.get({ chainId: 1, table: "plugin", key: "p" })).toThrow("keeps no table named plugin");
});

test("an offset that comes again with another creation time shows a disk from a backup", async () => {
  const { consumer, problems, saved } = await consumerOf([apply(1, "a", { fee: "1", sink_created_at: 5 }), head(1)]);
  await consumer.receive([apply(1, "b", { fee: "2", sink_created_at: 9 })]);
  expect([feeOf(consumer, "a"), problems, saved("entries")[0].row]).toEqual(["rewound", ["rewound"], undefined]);
  await consumer.receive([
    apply(1, "a", { fee: "3" }, { stream_id: "s2" }),
    head(1, { stream_id: "s2", opening_offset: 1 }),
  ]);
  expect(feeOf(consumer, "a")).toBe("3");
});

test("so does a HEAD that contradicts any earlier one, or a snapshot from over a minute before", async () => {
  const at = (offset, seconds) => head(offset, { sent_at: NOW + 1000 * seconds });
  expect((await consumerOf([at(10, 1), at(12, 3), at(5, 2)])).problems).toEqual(["rewound"]);
  const { consumer, problems } = await consumerOf([]);
  await consumer.restore({ ...at(10, 0), rows: [] });
  await consumer.receive([at(9, 1)]);
  expect(problems).toEqual([]);
  await consumer.receive([at(9, 61)]);
  expect(problems).toEqual(["rewound"]);
});

test("a replay's rows follow the two rules, and are stored but never current", async () => {
  const replayed = (block, fee) => apply(undefined, "a", { fee }, { block, stream_id: undefined });
  const { consumer, saved } = await consumerOf([replayed(2, "2"), replayed(1, "1")]);
  expect([feeOf(consumer, "a"), saved("entries")[0].row.fee]).toEqual(["no-head", "2"]);
});

function orders(count) {
  return Array.from({ length: count }, (_, i) => [
    apply(2 * i + 1, `order ${i}`, { status: "open" }, { table: ORDERS }),
    apply(2 * i + 2, `order ${i}`, i % 2 ? { status: "filled" } : { deleted: true }, { table: ORDERS }),
  ]).flat();
}

test("finished and deleted entities leave once final, but for the newest, and no duplicate brings them back", async () => {
  const { consumer, saved } = await consumerOf([...orders(100), head(200, { finalized_block_num: 100 })], {
    keepFinished: 3,
  });
  expect(saved("entries")).toHaveLength(50);
  await consumer.receive([head(200, { finalized_block_num: 200 }), ...orders(100).filter(({ offset }) => offset % 2)]);
  expect(saved("entries").map(({ key }) => key)).toEqual(["order 97", "order 98", "order 99"]);
  expect(saved("staged")).toEqual([]);
});

test("so do those of a stream that has sent no HEAD, and after an hour those of a replay", async () => {
  expect((await consumerOf(orders(100), { keepFinished: 3 })).saved("entries")).toHaveLength(3);
  const replayed = orders(100).map(({ action, table, row }) => ({ action, table, row }));
  const { consumer, clock, saved } = await consumerOf(replayed, { keepFinished: 3 });
  expect(saved("entries")).toHaveLength(100);
  clock.now += 3_600_000;
  await consumer.receive([]);
  expect(saved("entries")).toHaveLength(3);
});

test("a replay's trades, which have one row each, leave at once", async () => {
  const { name: table } = TABLES.find(({ finished }) => finished === "always");
  const trades = [1, 2, 3].map((block) => apply(undefined, `t${block}`, {}, { block, table, stream_id: undefined }));
  expect((await consumerOf(trades, { keepFinished: 1 })).saved("entries")).toMatchObject([{ key: "t3" }]);
});

test("a store that went on without a table is refused for that table", async () => {
  const store = memoryStore();
  const tables = TABLES.filter(({ name }) => name === ORDERS);
  await (await Consumer.open({ store })).receive([apply(1, "a", { fee: "1" }), head(1)]);
  await (await Consumer.open({ store, tables })).receive([apply(2, "a", { fee: "2" }), head(2)]);
  await expect(Consumer.open({ store })).rejects.toThrow(
    `The store has missed the rows of ${MARKETS}: leave that table out, or start a new store from a snapshot.`,
  );
});

test("the per-key guarantee needs only a recent HEAD, has no view, and evicts after an hour", async () => {
  const messages = [...orders(2), apply(9, "a", { fee: "9" }), head(20, { finalized_block_num: 20 })];
  const { consumer, clock, saved } = await consumerOf(messages, { guarantee: "per-key", keepFinished: 0 });
  expect([feeOf(consumer, "a"), saved("entries").length, saved("staged")]).toEqual(["9", 3, []]);
  expect(() => viewOf(consumer)).toThrow("A view needs every message");
  clock.now += 3_600_000;
  await consumer.receive([]);
  await consumer.receive([orders(1)[0]]);
  expect([feeOf(consumer, "a"), saved("entries").length]).toEqual(["old", 1]);
});

test("messages do not pile up behind an offset that never comes, and a snapshot mends the stream", async () => {
  const late = Array.from({ length: 6 }, (_, i) => apply(i + 2, "a", { fee: `${i + 2}` }));
  const { consumer, problems, saved } = await consumerOf([...late, head(7)], { maxStaged: 5 });
  expect([feeOf(consumer, "a"), problems, saved("staged")]).toEqual(["behind", ["overflow"], []]);
  await consumer.restore({ ...head(3), rows: [late[1]] });
  expect(feeOf(consumer, "a")).toBe("behind");
  await consumer.restore({ ...head(7), rows: [late[5], apply(1, "b", { fee: "1" })] });
  expect([feeOf(consumer, "a"), feeOf(consumer, "b")]).toEqual(["7", "1"]);
});

test("an opening may be larger than the limit on staged messages", async () => {
  const opening = [1, 2, 3, 4].map((offset) => apply(offset, `k${offset}`, { fee: "1" }, { commit_offset: 4 }));
  const { consumer } = await consumerOf([head(4, { opening_offset: 4 }), ...opening.slice(1)], { maxStaged: 2 });
  await consumer.receive([opening[0]]);
  expect(feeOf(consumer, "k4")).toBe("1");
});

test("a view refuses once the consumer has moved on", async () => {
  const { consumer } = await consumerOf([apply(1, "a", { fee: "1" }), head(1)]);
  const view = viewOf(consumer);
  await consumer.receive([apply(2, "a", { fee: "2" })]);
  expect(() => view.get(MARKETS, "a")).toThrow("The view is out of date");
});

test("tables of different streams share a view only at the same block", async () => {
  const other = (block) => head(0, { stream_id: "s0", tables: [ORDERS], block_num: block, block_hash: `0x${block}` });
  const { consumer } = await consumerOf([apply(1, "a", {}), head(1), other(0)]);
  expect(viewOf(consumer, [MARKETS, ORDERS])).toEqual({ status: "stale", reason: "split" });
  await consumer.receive([other(1)]);
  expect(viewOf(consumer, [MARKETS, ORDERS]).block.number).toBe(1);
});

test("the change feed tells of rows, UNDOs and deletions, and of each whole block, but not of duplicates", async () => {
  const { consumer } = await consumerOf([head(0)]);
  const feed = [];
  consumer.on("change", ({ key, answer }) => feed.push(`${key} ${answer.row?.fee ?? answer.status}`));
  consumer.on("block", ({ block }) => feed.push(block.hash));
  const row = apply(1, "a", { fee: "1" });
  for (const message of [row, row, undo(2, 3, row), apply(3, "a", { deleted: true })])
    await consumer.receive([message]);
  expect(feed).toEqual(["a 1", "0x1", "a stale", "a unknown", "0x3"]);
});

test("after a failed save nothing resolves, so a duplicate is not acknowledged in its place", async () => {
  let failures = 1;
  const store = { ...memoryStore(), save: async () => failures-- > 0 && Promise.reject(new Error("disk full")) };
  const consumer = await Consumer.open({ store });
  await expect(consumer.receive([apply(1, "a", {})])).rejects.toThrow("disk full");
  await expect(consumer.receive([apply(1, "a", {})])).rejects.toThrow("disk full");
});

test("options that make no sense are refused", async () => {
  await expect(Consumer.open({ maxAgeSeconds: Number.NaN })).rejects.toThrow("maxAgeSeconds is NaN");
  await expect(Consumer.open({ guarantee: "weak" })).rejects.toThrow("choose complete or per-key");
});
