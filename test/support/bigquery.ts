// Drives the BigQuery sink in this process, and reads back what it wrote.
import { setTimeout as delay } from "node:timers/promises";
import { identityOf } from "../../src/manifest/project.js";
import { bigqueryScheme } from "../../src/sinks/bigquery/index.js";
import { openingCommit } from "../../src/stream/arbiter.js";
import { TransientError } from "../../src/support/errors.js";
import { silentLog } from "../../src/support/log.js";
import { foldChain } from "./fold.js";
import { loadRecording } from "./recording.js";

export const CREATED_AT = 1_800_000_000_123;
const [QUICK_TRIES, MAX_TRIES] = [20, 300];

/** A recording's rows, as commits for a sink and as the JSON messages of a replay. */
export async function historyOf(chain, options = {}) {
  const recording = typeof chain === "string" ? loadRecording(chain) : chain;
  const { project, rows, messages } = await foldChain(recording, options);
  const commits = [];
  for (const row of rows) {
    if (commits.at(-1)?.block !== row.block) commits.push({ block: row.block, rows: [], createdAt: CREATED_AT });
    commits.at(-1).rows.push(row);
  }
  const [first, last] = [project.deploymentBlock, recording.blocks.at(-1).number];
  return { recording, tables: project.tables, identity: identityOf(project), commits, messages, first, last };
}

export function batchOf({ commits }, from, through) {
  const within = commits.filter(({ block }) => block.number >= from && block.number <= through);
  return { commits: within, through, finalized: through };
}

/** The history as a stream that opens at the block sees it. */
export function openedAt(history, number) {
  const { commits, first, last } = history;
  const live = new Map(
    batchOf(history, first, number).commits.flatMap(({ rows }) => rows.map((row) => [row.key, row])),
  );
  const own = commits.find(({ block }) => block.number === number);
  const opening = openingCommit({ ...own, createdAt: CREATED_AT }, [...live.values()]);
  const restores = opening.rows.length - own.rows.length;
  return { ...history, commits: [opening, ...batchOf(history, number + 1, last).commits], restores };
}

/** The context of a run's stream. Using it again is a restart with the same state directory. */
export function streamOf(acknowledgedBlock = undefined) {
  let text;
  return { id: "stream", acknowledgedBlock, notes: { load: () => text, save: (saved) => (text = saved) } };
}

/** Repeats a call as the pipeline does, but waits only once the failures persist, as a real quota's do. */
export async function persist(call) {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof TransientError) || tries === MAX_TRIES) throw error;
      if (tries > QUICK_TRIES) await delay(1000);
    }
  }
}

/** `to` is a `SinkAddress`. Without a `stream` in the context, it is the sink of a replay. */
export function openSink(to, { tables, identity, first }, context = {}) {
  const [plan] = bigqueryScheme.plan(to, tables);
  return plan.open({ identity, from: first, log: silentLog, signal: new AbortController().signal, ...context });
}

export async function writeBlocks(sink, history, from, to, step = 50) {
  for (let start = from; start <= to; start += step) {
    await persist(() => sink.write(batchOf(history, start, Math.min(start + step - 1, to))));
  }
}

export async function replayInto(address, history, { from = history.first, to = history.last, ...context } = {}) {
  const sink = await persist(() => openSink(address, history, { from, ...context }));
  try {
    await writeBlocks(sink, history, from, to);
    await persist(() => sink.finish());
  } finally {
    await sink.close();
  }
}

/** A stored row as a replay's JSON has it. Lists are parsed, so an empty one and an unset one still differ. */
export function asReplayed(table, { sink_created_at: _, timestamp, ...stored }) {
  const row = { ...stored, timestamp: timestamp / 1e6 };
  for (const name of ["block_num", "index", "chain_id"]) row[name] = Number(row[name]);
  for (const { name, kind, list } of table.columns.filter((column) => column.name in row)) {
    if (list) row[name] = JSON.parse(row[name]);
    else if (kind === "number") row[name] = Number(row[name]);
  }
  return { table: table.name, row };
}

export const bySequence = (a, b) => (a.row.global_sequence < b.row.global_sequence ? -1 : 1);

/** Every row in the fake's dataset, in the order of a replay. */
export function storedMessages({ model }, tables, dataset = "p.d") {
  const made = tables.filter(({ name }) => model.tables.has(`${dataset}.${name}`));
  return made
    .flatMap((table) => model.rowsOf(`${dataset}.${table.name}`).map((row) => asReplayed(table, row)))
    .sort(bySequence);
}
