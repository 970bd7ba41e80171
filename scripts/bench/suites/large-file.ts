// What a block costs the SQLite sink as its file grows, until each row lands on an index page of its own.
import { join } from "node:path";
import { balanceTable as table } from "../../../src/gen/tables/orderbook_accounts.js";
import { HistoryFile } from "../../../src/sinks/sqlite/history-file.js";
import { seeded } from "../../../test/support/node.js";
import { round, scratchFolder } from "../measure.js";

const [ENTITIES, ROWS_A_BLOCK] = [4000, 600];
const BLOCKS_BEFORE = [100, 3000];
const [BLOCKS_TIMED, BLOCKS_A_FILL] = [80, 100];

const ADDRESS = `0x${"ab".repeat(20)}`;
const values = table.columns.map(({ kind }) => (kind === "text" ? ADDRESS : "1000000"));
const random = seeded(1);

function commitOf(number: number) {
  const block = { number, hash: `0x${`${number}`.padStart(64, "0")}`, timestamp: number };
  const entities = new Set<number>();
  while (entities.size < ROWS_A_BLOCK) entities.add(Math.floor(random() * ENTITIES));
  const keys = [...entities].map((entity) => `balance:1:${ADDRESS}:${entity}:${ADDRESS}`).sort();
  return {
    block,
    rows: keys.map((key, index) => ({ table, key, block, index, values, restored: false })),
    createdAt: 0,
  };
}

function measure(creator: "run" | "replay") {
  const identity = { chainId: 1, contracts: [], modules: {} };
  const options = { path: join(scratchFolder(), "rows.db"), tables: [table], identity, from: 0, stream: { id: "s" } };
  if (creator === "replay") new HistoryFile({ ...options, stream: undefined }).close();
  const file = new HistoryFile(options);
  let through = 0;
  const timeWrite = (blocks: number) => {
    const stream = { id: "s", firstOffset: through * ROWS_A_BLOCK + 1 };
    const commits = Array.from({ length: blocks }, () => commitOf(++through));
    const startedAt = performance.now();
    file.write({ commits, through, finalized: through, stream });
    file.commit();
    return performance.now() - startedAt;
  };
  const figures = BLOCKS_BEFORE.map((blocks) => {
    while (through < blocks) timeWrite(Math.min(BLOCKS_A_FILL, blocks - through));
    const times = Array.from({ length: BLOCKS_TIMED }, () => timeWrite(1));
    const mean = times.reduce((sum, ms) => sum + ms) / times.length;
    return { "created by": creator, rows: blocks * ROWS_A_BLOCK, "mean ms": round(mean, 0) };
  });
  file.close();
  return figures;
}

console.table([...measure("run"), ...measure("replay")]);
