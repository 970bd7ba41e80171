// What the sink assumes of BigQuery, checked from end to end. The tests run it on the fake, and `npm run check-bigquery` on a real project.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parseAddress } from "../../src/sinks/bigquery/address.js";
import { Dataset } from "../../src/sinks/bigquery/dataset.js";
import { encodingOf } from "../../src/sinks/bigquery/encode.js";
import { WriteApi } from "../../src/sinks/bigquery/write-api.js";
import { StreamEnded } from "../../src/sinks/bigquery/write-errors.js";
import {
  asReplayed,
  bySequence,
  CREATED_AT,
  historyOf,
  openedAt,
  openSink,
  persist,
  replayInto,
  streamOf,
  writeBlocks,
} from "./bigquery.js";
import { truthAt } from "./recording.js";

const DOCUMENTED_QUERIES = Array.from(
  readFileSync(new URL("../../docs/bigquery.md", import.meta.url), "utf8").matchAll(/```sql\n(.+?)\n```/gs),
  ([, sql]) => sql,
);
const SECONDS_A_DAY = 86_400;
const VIRTUAL_SHARES = 1_000_000n;

/** `to` is the `SinkAddress` of a dataset that does not exist. Yields a sentence for each check that has passed. */
export async function* checkService(to) {
  const [address, { signal }] = [parseAddress(to), new AbortController()];
  const dataset = new Dataset(address, signal);
  assert.equal(await dataset.get(), undefined, `${dataset.name} exists: name a dataset that does not.`);
  const history = await historyOf("morpho");
  const query = (sql) => persist(() => dataset.query(sql));
  const read = async (table, source) => {
    const times = "UNIX_MICROS(timestamp) AS timestamp, UNIX_MICROS(sink_created_at) AS sink_created_at";
    const rows = await query(`SELECT * REPLACE (${times}) FROM ${source}`);
    return rows.map((row) =>
      asReplayed(table, Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null))),
    );
  };
  const readAll = async (suffix) => {
    const tables = history.tables.map((table) => read(table, `\`${dataset.name}.${table.name}${suffix}\``));
    return (await Promise.all(tables)).flat().sort(bySequence);
  };

  await writeAwkwardly(to, history);
  assert.deepEqual(await readAll(""), history.messages);
  yield "After an opening, a takeover and overlapping replays, the tables equal a replay.";

  const latest = new Map(history.messages.map((message) => [message.row.ordering_key, message]));
  assert.deepEqual(await readAll("_latest"), [...latest.values()].filter(({ row }) => !row.deleted).sort(bySequence));
  yield "The views give each live entity's newest row.";

  await checkDocumentedQueries(history, dataset, query, read);
  yield "The documented queries agree with the contracts' getters.";

  await checkOffsetsAndFencing(new WriteApi(address, signal), history, dataset);
  yield "A repeated append lands once, and a finalized stream takes no more.";

  const ledger = `blockrows_chain_${history.identity.chainId}`;
  const seen = await dataset.getTable(ledger);
  assert.equal(await persist(() => dataset.patchTable(ledger, seen, { description: "First." })), true);
  assert.equal(await persist(() => dataset.patchTable(ledger, seen, { description: "Second." })), false);
  yield "A change to the ledger is refused if it has changed since it was read.";
}

async function writeAwkwardly(to, history) {
  const at = (share) => history.commits[Math.floor(share * history.commits.length)].block.number;
  const run = await persist(() => openSink(to, history, { from: at(0.4), stream: streamOf() }));
  try {
    await writeBlocks(run, openedAt(history, at(0.4)), at(0.4), at(0.6));
    await replayInto(to, history, { from: at(0.5), to: at(0.7) });
    await writeBlocks(run, history, at(0.6) + 1, at(0.8));
    await replayInto(to, history);
  } finally {
    await run.close();
  }
}

async function checkDocumentedQueries({ recording, identity, tables, first, last }, dataset, query, read) {
  const block = (first + last) >> 1;
  const [utilisation, allocation, state, ...unchecked] = DOCUMENTED_QUERIES.map((sql) =>
    sql
      .replaceAll("my-project.my_dataset", dataset.name)
      .replaceAll("chain_id = 1", `chain_id = ${identity.chainId}`)
      .replaceAll("20000000", block),
  );
  assert.deepEqual(unchecked, []);
  const marketsAt = (number) =>
    new Map([...truthAt(recording, number)].filter(([key]) => key.startsWith("morpho_blue:")));

  const days = await query(utilisation);
  assert.equal(new Set(days.map(({ market_id }) => market_id)).size, marketsAt(last).size);
  for (const { market_id, day, utilisation: found } of days) {
    const midnight = Date.parse(day.value) / 1000 + SECONDS_A_DAY;
    const { number } = recording.blocks.findLast(({ timestamp }) => timestamp < midnight);
    const { total_borrow_assets: owed, total_supply_assets: lent } = marketsAt(number).get(
      `morpho_blue:${market_id}`,
    ).fields;
    assert.equal(found, lent === "0" ? null : Number(owed) / Number(lent));
  }

  const truth = truthAt(recording);
  const positions = await query(allocation);
  const held = [...truth.values()].filter(({ fields }) => (fields.supply_shares ?? "0") !== "0");
  assert.ok(held.length > 0);
  assert.equal(positions.length, held.length);
  for (const { vault, market_id, assets } of positions) {
    const shares = BigInt(truth.get(`metamorpho:${vault}:${market_id}`).fields.supply_shares);
    const { total_supply_assets: lent, total_supply_shares: issued } = truth.get(`morpho_blue:${market_id}`).fields;
    const roundedDown = (shares * (BigInt(lent) + 1n)) / (BigInt(issued) + VIRTUAL_SHARES);
    assert.ok([roundedDown, roundedDown + 1n].includes(BigInt(assets.toFixed())), `${vault} in ${market_id}`);
  }

  const borrowed = (key, { total_borrow_assets, total_supply_shares }) => [
    key,
    total_borrow_assets,
    total_supply_shares,
  ];
  assert.deepEqual(
    (await read(tables[0], `(${state})`)).map(({ row }) => borrowed(row.ordering_key, row)).sort(),
    [...marketsAt(block)].map(([key, { fields }]) => borrowed(key, fields)).sort(),
  );
}

/** Writes under a chain id of its own. */
async function checkOffsetsAndFencing(api, { commits }, dataset) {
  const [row] = commits[0].rows;
  const stamp = { chainId: 0, createdAt: CREATED_AT };
  const append = (offset) => [{ offset, rows: [row], encoded: [encodingOf(row.table).encode(row, stamp)] }];
  try {
    const stream = await persist(() => api.createStream(row.table.name));
    for (const offset of [0, 0, 1]) await persist(() => api.drain(row.table, stream, append(offset)));
    assert.equal(await persist(() => api.finalize(stream)), 2);
    assert.ok([2, undefined].includes(await persist(() => api.finalize(stream))));
    await assert.rejects(api.drain(row.table, stream, append(2)), StreamEnded);
    const { counts } = await persist(() => dataset.census(stamp.chainId, [row.table.name], { from: 0 }));
    assert.equal(counts[row.table.name], 2);
  } finally {
    await api.close();
  }
}
