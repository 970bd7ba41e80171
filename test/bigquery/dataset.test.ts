import { expect, test } from "vitest";
import { bigqueryScheme } from "../../src/sinks/bigquery/index.js";
import { silentLog } from "../../src/support/log.js";
import { historyOf, openSink, replayInto, storedMessages, streamOf, writeBlocks } from "../support/bigquery.js";
import { startFake } from "./fake.js";

const history = await historyOf("morpho");
const { identity, tables, messages, first, last } = history;
const [root] = identity.contracts;
const markets = `p.d.${tables[0].name}`;
const ledger = `p.d.blockrows_chain_${identity.chainId}`;

function setUp(address, more = {}) {
  const [plan] = bigqueryScheme.plan(address, more.tables ?? tables);
  return plan.setUp({ identity, log: silentLog, signal: new AbortController().signal, printOnly: false, ...more });
}

async function expectRefusal(fake, work, message) {
  fake.calls.length = 0;
  await expect(work()).rejects.toThrow(message);
  expect(fake.calls.filter(({ kind }) => !/^(get|query)/.test(kind))).toEqual([]);
}

test("setup creates the dataset, tables and views, and a second one changes nothing", async () => {
  const { fake, address } = await startFake({ location: "EU" });
  expect(await setUp(address)).toHaveLength(3 + 2 * tables.length);
  expect(fake.model.getDataset("p.d").location).toBe("EU");
  expect([...fake.model.tables.keys()].sort()).toEqual(
    [ledger, ...tables.flatMap(({ name }) => [`p.d.${name}`, `p.d.${name}_latest`])].sort(),
  );
  expect(await setUp(address)).toEqual(["p.d is ready."]);
});

test("printing the DDL touches nothing", async () => {
  const { fake, address } = await startFake();
  const statements = await setUp(address, { printOnly: true });
  expect(statements.map((statement) => statement.split(" ")[1]).slice(0, 3)).toEqual(["SCHEMA", "TABLE", "VIEW"]);
  expect(fake.calls).toEqual([]);
});

test("a new column is added to an existing table", async () => {
  const { fake, address } = await startFake();
  await setUp(address, { tables: tables.map((table) => ({ ...table, columns: table.columns.slice(0, -1) })) });
  await replayInto(address, history);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

const withFee = (change) => (table) => ({
  schema: { fields: table.schema.fields.map((field) => (field.name === "fee" ? { ...field, ...change } : field)) },
});

test.each([
  [withFee({ type: "INT64" }), "has fee as NULLABLE INTEGER, not NULLABLE STRING"],
  [withFee({ mode: "REQUIRED" }), "has fee as REQUIRED STRING, not NULLABLE STRING"],
  [withFee({ name: "fees" }), "has a column fees that this release does not know"],
  [({ schema }) => ({ schema: { fields: schema.fields.slice(1) } }), "lacks the column block_num"],
  [() => ({ rangePartitioning: undefined }), "is not partitioned on block_num from 0 to 1000000000 by 250000"],
  [() => ({ clustering: { fields: ["ordering_key"] } }), "is not clustered by chain_id, ordering_key"],
  [() => ({ expirationTime: "1" }), "is set to expire"],
])("any other difference is an error before anything is changed: %#", async (change, problem) => {
  const { fake, address } = await startFake();
  await setUp(address);
  fake.model.dropTable(`p.d.${tables[1].name}_latest`);
  Object.assign(fake.model.getTable(markets), change(fake.model.getTable(markets)));
  const message = `${markets} ${problem}: make it match \`blockrows setup --print\`, or write to a new dataset.`;
  await expectRefusal(fake, () => replayInto(address, history), message);
});

test.each([
  [`version ${identity.modules.morpho} of the morpho module, not 99`, { modules: { morpho: 99 } }],
  [`a manifest that differs in ${root.protocol} ${root.address}`, { contracts: identity.contracts.slice(1) }],
  ["full history, not a baseline", { baseline: 5 }],
  ["another novelty", { novelty: true }],
])("refuses rows that were written with %s", async (difference, change) => {
  const { fake, address } = await startFake();
  await replayInto(address, history, { to: first + 20 });
  await expectRefusal(
    fake,
    () => replayInto(address, history, { identity: { ...identity, ...change } }),
    `p.d holds rows of chain ${identity.chainId} that were written with ${difference}, and their index would collide with these: use the manifest and release that wrote them, or write to a new dataset, or delete this chain's rows and the view blockrows_chain_${identity.chainId} (see docs/recovery.md).`,
  );
});

test("another chain shares the tables", async () => {
  const { fake, address } = await startFake();
  await replayInto(address, history);
  await replayInto(address, history, { identity: { ...identity, chainId: 5, modules: { morpho: 99 } } });
  const stored = storedMessages(fake, tables);
  expect(stored.filter(({ row }) => row.chain_id !== 5)).toEqual(messages);
  expect(stored).toHaveLength(2 * messages.length);
});

test.each([
  [(model) => model.dropTable(markets), /is not the table that blockrows_chain_\d+ describes/],
  [(model) => model.dropTable(ledger), /has rows of chain \d+, but no view/],
  [(model) => Object.assign(model.getTable(ledger).view, { query: "SELECT 1" }), /was edited, or written by a later/],
  [(model) => Object.assign(model.getTable(`${markets}_latest`).view, { query: "SELECT 1" }), /is not the view/],
  [(model) => Object.assign(model.getDataset("p.d"), { defaultTableExpirationMs: "1" }), /lets its tables expire/],
])("refuses a dataset that was changed by hand: %#", async (damage, message) => {
  const { fake, address } = await startFake();
  await replayInto(address, history);
  damage(fake.model);
  await expectRefusal(fake, () => replayInto(address, history), message);
});

test("a stream does not go on in a dataset that lost its blocks, until they are replayed", async () => {
  const stream = streamOf();
  await (await openSink((await startFake()).address, history, { stream })).close();
  const { address } = await startFake();
  const restart = () => openSink(address, history, { stream: { ...stream, acknowledgedBlock: last } });
  await expect(restart()).rejects.toThrow(`p.d was made anew after this stream wrote blocks ${first} to ${last} to it`);
  await replayInto(address, history);
  await (await restart()).close();
});

test.each([
  ["p", {}, /PROJECT\/DATASET/],
  ["p/d`; DROP", {}, /PROJECT\/DATASET/],
  ["p/d", { timeout: "soon" }, /timeout is in seconds/],
  ["p/d", { location: '"' }, /location is a name/],
  ["p/d", { "emulator-rest": "127.0.0.1:1" }, /together/],
])("refuses the address %s %o", (target, options, message) => {
  expect(() => bigqueryScheme.plan({ target, options }, tables)).toThrow(message);
});

test("a dataset that setup made takes a baseline, and one that holds rows keeps to its kind", async () => {
  const based = { ...history, identity: { ...identity, baseline: 100 } };
  for (const [writer, other] of [
    [based, history],
    [history, based],
  ]) {
    const { fake, address } = await startFake();
    await setUp(address);
    await replayInto(address, writer, { from: 100, to: 110 });
    await expectRefusal(fake, () => openSink(address, other), /were written with .*baseline.*docs\/recovery.md/);
  }
});

test("a replay that resumes is told what the dataset holds, and writes the rest", async () => {
  const { fake, address } = await startFake();
  await replayInto(address, history, { to: 200 });
  const sink = await openSink(address, history, { resumes: true });
  expect(sink.heldThrough).toBe(200);
  await writeBlocks(sink, history, 201, last);
  await sink.finish();
  await sink.close();
  expect(storedMessages(fake, tables)).toEqual(messages);
});
