import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { identityOf } from "../../src/manifest/project.js";
import { HistoryFile } from "../../src/sinks/sqlite/history-file.js";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { readJsonLines, scratchFolder } from "../support/cli.js";
import { ToyChain, toyManifest, toyModule, toyProject, toyTable } from "../support/toy.js";

const toy = (chain) => ({ manifest: toyManifest, modules: [toyModule], source: chain.source });
const threeBlocks = (finalized) => new ToyChain().move({ add: [{ A: 1, B: 1 }, { A: 2 }, { C: 3 }], finalized });
const fork = (chain) => chain.move({ keep: 1, add: [{ B: 0 }, {}, { D: 4 }], branch: "b", finalized: 4 });

function setting(scheme, name) {
  const file = join(scratchFolder(), name);
  const sinks = [`${scheme}:${file}`];
  return {
    file,
    runTo: (chain, state, to, options = {}) => run({ ...toy(chain), state, sinks, to, ...options }),
    replayRange: (chain, from, to, options = {}) => replay({ ...toy(chain), sinks, from, to, ...options }),
  };
}

describe("jsonl", () => {
  test("a restart cuts off a torn line and writes no message twice", async () => {
    const [{ file, runTo }, chain, state] = [setting("jsonl", "rows.jsonl"), threeBlocks(3), scratchFolder()];
    await runTo(chain, state, 2);
    appendFileSync(file, '{"action":"APPLY","table":"to');
    await runTo(chain, state, 3);
    expect(readJsonLines(file).map(({ offset }) => offset)).toEqual([1, 2, 3, 4]);
  });

  test("an older copy of the file is not continued with a hole", async () => {
    const [{ file, runTo }, chain, state] = [setting("jsonl", "rows.jsonl"), threeBlocks(3), scratchFolder()];
    await runTo(chain, state, 1);
    const older = readFileSync(file);
    await runTo(chain, state, 2);
    writeFileSync(file, older);
    await expect(runTo(chain, state, 3)).rejects.toThrow("ends at offset 2, so it lacks messages");
  });

  test("a state directory from a backup is refused until it starts a new stream", async () => {
    const [{ file, runTo }, chain, state, backup] = [
      setting("jsonl", "rows.jsonl"),
      threeBlocks(3),
      scratchFolder(),
      scratchFolder(),
    ];
    await runTo(chain, state, 1);
    copyFileSync(join(state, "state.db"), join(backup, "state.db"));
    await runTo(chain, state, 3);
    await expect(runTo(chain, backup, 3)).rejects.toThrow("run once with --new-stream");
    await runTo(chain, backup, 3, { newStream: true });
    expect(readJsonLines(file).map(({ offset }) => offset)).toEqual([1, 2, 3, 4, 1, 2, 3, 4]);
  });

  test("a replay replaces an earlier one only once it is whole", async () => {
    const { file, replayRange } = setting("jsonl", "rows.jsonl");
    await replayRange(threeBlocks(3), 1, 3);
    const whole = readFileSync(file, "utf8");
    const broken = { ...toyModule, fold: () => expect.unreachable("A bug.") };
    await expect(replayRange(threeBlocks(3), 1, 3, { modules: [broken] })).rejects.toThrow("A bug.");
    expect([readFileSync(file, "utf8"), readdirSync(join(file, ".."))]).toEqual([whole, ["rows.jsonl"]]);
    await replayRange(threeBlocks(3), 3, 3);
    expect(readFileSync(file, "utf8")).toBe(`${whole.split("\n")[3]}\n`);
  });

  test("a replay removes the partial file of a killed one, and no other", async () => {
    const { file, replayRange } = setting("jsonl", "rows.jsonl");
    const [folder, ended] = [join(file, ".."), spawnSync(process.execPath, ["--version"]).pid];
    const others = [`other.jsonl.${ended}.partial`, `rows.jsonl.${process.ppid}.partial`];
    for (const name of [...others, `rows.jsonl.${ended}.partial`]) writeFileSync(join(folder, name), "{");
    await replayRange(threeBlocks(3), 1, 3);
    expect(readdirSync(folder).sort()).toEqual([...others, "rows.jsonl"].sort());
  });

  test("a leftover that cannot be removed stops no replay", async () => {
    const { file, replayRange } = setting("jsonl", "rows.jsonl");
    mkdirSync(`${file}.${spawnSync(process.execPath, ["--version"]).pid}.partial`);
    await replayRange(threeBlocks(3), 1, 3);
    expect(readJsonLines(file)).toHaveLength(4);
  });

  test("a replay leaves alone a run's stream, and a file that is not ours", async () => {
    const { file, runTo, replayRange } = setting("jsonl", "rows.jsonl");
    await runTo(threeBlocks(3), scratchFolder(), 3);
    await expect(replayRange(threeBlocks(3), 1, 3)).rejects.toThrow("holds the stream of a run");
    writeFileSync(file, "my notes");
    await expect(replayRange(threeBlocks(3), 1, 3)).rejects.toThrow("holds something other than blockrows messages");
    await expect(runTo(threeBlocks(3), scratchFolder(), 3)).rejects.toThrow(
      "holds something other than blockrows messages",
    );
    expect(readFileSync(file, "utf8")).toBe("my notes");
  });
});

describe("sqlite", () => {
  function select(file, table) {
    const database = openDatabaseToRead(file);
    const rows = database.prepare(`SELECT * FROM ${table} ORDER BY global_sequence`).all();
    database.close();
    return rows.map(
      (row) => `${row.block_hash}:${row.index} ${row.ordering_key.slice(4)}=${row.deleted ? "deleted" : row.value}`,
    );
  }
  const AFTER_FORK = ["a1:0 A=1", "a1:1 B=1", "b2:0 B=deleted", "b4:0 D=4"];

  test("through a reorg it equals a replay, and its view has the live entities", async () => {
    const [{ file, runTo }, chain, state] = [setting("sqlite", "rows.db"), threeBlocks(1), scratchFolder()];
    await runTo(chain, state, 3);
    await runTo(fork(chain), state, 4);
    expect(select(file, "toy_cell")).toEqual(AFTER_FORK);
    expect(select(file, "toy_cell_latest")).toEqual(["a1:0 A=1", "b4:0 D=4"]);
  });

  test("a batch that undoes its own rows, however many, leaves only the winner's", () => {
    const file = join(scratchFolder(), "rows.db");
    const rowsOf = (hash, count) =>
      Array.from({ length: count }, (_, index) => {
        const block = { number: 1, hash, timestamp: 1 };
        return { table: toyTable, key: `toy:${hash}${index}`, block, index, values: ["", `${index}`], restored: false };
      });
    const [orphans, winners] = [rowsOf("a", 35), rowsOf("b", 17)];
    const commits = [{ rows: orphans }, { reorg: { lastValidBlock: 0, undone: orphans }, rows: winners }];
    const history = new HistoryFile({
      path: file,
      tables: [toyTable],
      identity: identityOf(toyProject),
      from: 1,
      stream: { id: "s" },
    });
    history.write({ commits, through: 1, finalized: 0, stream: { id: "s", firstOffset: 1 } });
    history.commit();
    history.close();
    expect(select(file, "toy_cell")).toEqual(winners.map(({ index }) => `b:${index} b${index}=${index}`));
  });

  test("a run makes a file of small pages, and continues a replay's large ones", async () => {
    const pageBytes = ({ file }) => readFileSync(file).readUInt16BE(16);
    const [ran, replayed, chain] = [setting("sqlite", "rows.db"), setting("sqlite", "rows.db"), threeBlocks(3)];
    await replayed.replayRange(chain, 1, 2);
    for (const { runTo } of [ran, replayed]) await runTo(chain, scratchFolder(), 3);
    expect([ran, replayed].map(pageBytes)).toEqual([4096, 16_384]);
    expect(select(replayed.file, "toy_cell")).toEqual(select(ran.file, "toy_cell"));
  });

  test("a reorg leaves the copying of the log to the next block", () => {
    const file = join(scratchFolder(), "rows.db");
    const identity = identityOf(toyProject);
    const history = new HistoryFile({ path: file, tables: [toyTable], identity, from: 1, stream: { id: "s" } });
    const sizeAfter = (number, name, reorg = undefined) => {
      const block = { number, hash: `a${number}`, timestamp: 1 };
      const rows = [{ table: toyTable, key: "toy:A", block, index: 0, values: [name, "1"], restored: false }];
      const stream = { id: "s", firstOffset: number };
      history.write({ commits: [{ reorg, rows }], through: number, finalized: 0, stream });
      history.commit();
      return statSync(file).size;
    };
    const longerThanTheLog = "x".repeat(20e6);
    expect(sizeAfter(1, longerThanTheLog, { lastValidBlock: 0, undone: [] })).toBeLessThan(1e6);
    expect(sizeAfter(2, "")).toBeGreaterThan(20e6);
    history.close();
  });

  test("a batch that fails part way leaves no row for the next to write", () => {
    const file = join(scratchFolder(), "rows.db");
    const commitOf = (hash) => {
      const block = { number: 1, hash, timestamp: 1 };
      return { rows: [{ table: toyTable, key: `toy:${hash}`, block, index: 0, values: ["", "1"], restored: false }] };
    };
    function* failing() {
      yield commitOf("a");
      throw new Error("The rest cannot be read.");
    }
    const history = new HistoryFile({ path: file, tables: [toyTable], identity: identityOf(toyProject), from: 1 });
    expect(() => history.write({ commits: failing(), through: 1, finalized: 1 })).toThrow("The rest");
    history.write({ commits: [commitOf("b")], through: 1, finalized: 1 });
    history.commit();
    history.close();
    expect(select(file, "toy_cell")).toEqual(["b:0 b=1"]);
  });

  test.each(["run", "replay"])("a %s that takes over removes the orphans of a lost stream", async (command) => {
    const [{ file, runTo, replayRange }, chain] = [setting("sqlite", "rows.db"), threeBlocks(1)];
    await runTo(chain, scratchFolder(), 3);
    await (command === "run" ? runTo(fork(chain), scratchFolder(), 4) : replayRange(fork(chain), 1, 4));
    expect(select(file, "toy_cell")).toEqual(AFTER_FORK);
  });

  test("overlapping replays leave each row once, and the file alone holds them", async () => {
    const [{ file, replayRange }, chain] = [setting("sqlite", "rows.db"), fork(threeBlocks(1))];
    for (const [from, to] of [
      [2, 4],
      [1, 2],
      [1, 4],
    ])
      await replayRange(chain, from, to);
    copyFileSync(file, `${file}.copy`);
    expect(select(`${file}.copy`, "toy_cell")).toEqual(AFTER_FORK);
  });

  test("an opening is kept in a new file, dropped after whole history, and refused after a gap", async () => {
    const [fresh, whole, short] = [1, 2, 3].map(() => setting("sqlite", "rows.db"));
    await whole.replayRange(threeBlocks(3), 1, 2);
    await short.replayRange(threeBlocks(3), 1, 1);
    const openAt3 = ({ runTo }) => runTo(threeBlocks(3), scratchFolder(), 3, { from: 3 });
    await Promise.all([fresh, whole].map(openAt3));
    expect(select(fresh.file, "toy_cell")).toEqual(["a3:0 C=3", "a3:1 A=2", "a3:2 B=1"]);
    expect(select(whole.file, "toy_cell")).toEqual(["a1:0 A=1", "a1:1 B=1", "a2:0 A=2", "a3:0 C=3"]);
    await expect(openAt3(short)).rejects.toThrow("would leave a gap: run once with --new-stream and ?from=2");
  });

  test("a file that was removed under its stream is not continued with a hole", async () => {
    const [{ file, runTo }, state] = [setting("sqlite", "rows.db"), scratchFolder()];
    await runTo(threeBlocks(3), state, 2);
    for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
    await expect(runTo(threeBlocks(3), state, 3)).rejects.toThrow("lacks rows that this stream wrote");
  });

  test("rows of another manifest are refused, and any text stays as it is", async () => {
    const { file, replayRange } = setting("sqlite", "new/folder/rows.db");
    const name = `'); DROP TABLE toy_cell; --\0\ufeff😀`;
    await replayRange(new ToyChain().move({ add: [{ [name]: 1 }], finalized: 1 }), 1, 1);
    await expect(replayRange(threeBlocks(3), 1, 3, { modules: [{ ...toyModule, version: 2 }] })).rejects.toThrow(
      "was written with version 1",
    );
    const database = openDatabaseToRead(file);
    expect(database.prepare("SELECT hex(name) AS name FROM toy_cell").all()).toEqual([
      { name: Buffer.from(name).toString("hex").toUpperCase() },
    ]);
    database.close();
  });

  test("a file that is no database is named, and kept", async () => {
    const { file, replayRange } = setting("sqlite", "rows.db");
    writeFileSync(file, "my notes, which are long enough to be taken for a header".repeat(9));
    await expect(replayRange(threeBlocks(3), 1, 3)).rejects.toThrow(`Cannot write ${file} (file is not a database)`);
    expect([readFileSync(file, "utf8").length, existsSync(`${file}-wal`)]).toEqual([504, false]);
  });
});
