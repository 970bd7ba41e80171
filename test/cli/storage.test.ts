// Faults of the disk, through the command line. Each gives one sentence, and a restart then loses nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { CLI, readJsonLines, runCli, scratchFolder, startCli } from "../support/cli.js";
import { foldChain } from "../support/fold.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";

const recording = loadRecording("morpho");
const node = new TestNode(recording, { allFinal: true });
const LAST = node.head.number;
let [rpc, expected] = ["", []];

beforeAll(async () => {
  rpc = await node.listen();
  expected = (await foldChain(recording)).messages;
});
afterAll(() => node.close());

function setUp(scheme = "jsonl") {
  const folder = scratchFolder();
  const [state, file] = [join(folder, "state"), join(folder, "rows")];
  const flags = ["--manifest", recording.manifestPath, "--rpc", rpc, "--sink", `${scheme}:${file}`];
  const run = (to) => ["run", ...flags, "--state", state, ...(to ? ["--to", to] : [])];
  return { folder, state, file, run, replay: ["replay", ...flags, "--from", 0, "--to", LAST] };
}

/** Runs the command line under a program that takes something away from it. */
async function runUnder([program, ...options], args) {
  const child = spawn(program, [...options, process.execPath, CLI, ...args.map(String)], {
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [stderr, [code]] = await Promise.all([child.stderr.setEncoding("utf8").toArray(), once(child, "close")]);
  return { code, stderr: stderr.join("") };
}

/** No file can grow past the size, so a write is cut short and then fails, as on a full disk. */
const roomFor = (kibibytes) => ["sh", "-c", `ulimit -f ${2 * kibibytes} && exec "$@"`, "sh"];

/** Root ignores a file's mode, unless it gives that power up. */
const BOUND_BY_MODES = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : ["env"];

function expectRefusal({ code, stderr }, sentence) {
  const lines = stderr.split("\n").filter((line) => line && !line.startsWith("{"));
  expect([code, lines]).toEqual([1, [expect.stringMatching(sentence)]]);
}

const EXPECT_WHOLE = {
  jsonl(file) {
    const lines = readJsonLines(file);
    expect(lines.map(({ table, row }) => ({ table, row }))).toEqual(expected);
    expect(lines.filter(({ offset }, i) => offset !== undefined && offset !== i + 1)).toEqual([]);
  },
  sqlite(file) {
    const database = openDatabaseToRead(file);
    const found = [...new Set(expected.map(({ table }) => table))].flatMap((table) =>
      database.prepare(`SELECT global_sequence || ordering_key AS id FROM ${table}`).all(),
    );
    database.close();
    expect(found.map(({ id }) => id).sort()).toEqual(expected.map(({ row }) => row.global_sequence + row.ordering_key));
  },
};

async function expectRecovery(args, file, scheme = "jsonl") {
  expect(await runCli(args)).toMatchObject({ code: 0 });
  EXPECT_WHOLE[scheme](file);
}

describe("a state directory", () => {
  const UNUSABLE = /^error: Cannot use the state directory .*: check that it is a writable folder .* with free space/;

  test.each([
    ["before it is set up", 16],
    ["in the middle of a run", 320],
  ])("on a disk that fills %s", async (_, kibibytes) => {
    const { run, file } = setUp();
    expectRefusal(await runUnder(roomFor(kibibytes), run(LAST)), UNUSABLE);
    await expectRecovery(run(LAST), file);
  });

  test.each([
    ["as a whole", (state) => [state, ...readdirSync(state).map((name) => join(state, name))]],
    ["in its database alone", (state) => [join(state, "state.db")]],
  ])("that is read-only %s", async (_, pathsIn) => {
    const { run, state, file } = setUp();
    await runCli(run(100));
    for (const path of pathsIn(state)) chmodSync(path, 0o555);
    const outcome = await runUnder(BOUND_BY_MODES, run(LAST));
    for (const path of [state, ...readdirSync(state).map((name) => join(state, name))]) chmodSync(path, 0o755);
    expectRefusal(outcome, UNUSABLE);
    await expectRecovery(run(LAST), file);
  });

  test.each([
    ["cut short", (bytes) => bytes.subarray(0, bytes.length / 2)],
    ["overwritten at its start", (bytes) => Buffer.from(bytes).fill(0xab, 0, 100)],
    ["overwritten after its first page", (bytes) => Buffer.from(bytes).fill(0xab, 16384)],
    ["changed inside a row", (bytes) => bytes.toString("latin1").replaceAll('"identity":', '"identity"!')],
  ])("that is %s", async (_, damage) => {
    const { run, state, file } = setUp();
    await runCli(run(100));
    const [path, written] = [join(state, "state.db"), readFileSync(file, "utf8")];
    const sound = readFileSync(path);
    writeFileSync(path, damage(sound), "latin1");
    expectRefusal(await runCli(run(LAST)), /^error: Cannot use the state directory .*: it is damaged, so start from/);
    expect(readFileSync(file, "utf8")).toBe(written);
    writeFileSync(path, sound);
    await expectRecovery(run(LAST), file);
  });

  test("with a second writer, until the first is killed", async () => {
    const { run, file } = setUp();
    const first = startCli(run());
    await vi.waitFor(() => expect(first.output.stderr).toContain("Following the chain."), { timeout: 60_000 });
    expectRefusal(await runCli(run(LAST)), /^error: Another process is using the state directory .*: stop it/);
    await first.kill();
    await expectRecovery(run(LAST), file);
  });
});

describe.each(["jsonl", "sqlite"])("a full disk under a %s sink", (scheme) => {
  const UNWRITABLE = /^error: Cannot write .*rows \(.*\): .* with free space/;

  test("stops a run, which then goes on where it was", async () => {
    const { run, file } = setUp(scheme);
    // The limit holds for every file. So the state directory runs ahead without the sink, and then has little to write.
    await runCli(run(20));
    await runCli(run(LAST).map((arg) => (arg === `${scheme}:${file}` ? "-" : arg)));
    expectRefusal(await runUnder(roomFor(400), run(LAST)), UNWRITABLE);
    await expectRecovery(run(LAST), file, scheme);
  });

  test("stops a replay, which can be run again", async () => {
    const { replay, file, folder } = setUp(scheme);
    expectRefusal(await runUnder(roomFor(300), replay), UNWRITABLE);
    expect(readdirSync(folder).filter((name) => name.endsWith(".partial"))).toEqual([]);
    await expectRecovery(replay, file, scheme);
  });
});
