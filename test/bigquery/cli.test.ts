import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { historyOf, storedMessages } from "../support/bigquery.js";
import { writeError } from "../support/bigquery-fake-model.js";
import { readJsonLines, runCli, scratchFolder, startCli } from "../support/cli.js";
import { ancestorOf, straightChain, TestNode } from "../support/node.js";
import { failNext, never, raise, startFake } from "./fake.js";

const { recording, tables, messages, first, last } = await historyOf("compound-v3");
const middle = (first + last) >> 1;
const manifest = ["--manifest", recording.manifestPath];
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

async function startServers() {
  const node = new TestNode(recording, { allFinal: true }, ancestorOf(straightChain(recording), middle));
  onTestFinished(() => node.close());
  const source = [...manifest, "--rpc", await node.listen()];
  const advance = (number = last) => node.setHead(ancestorOf(straightChain(recording), number));
  const file = join(scratchFolder(), "rows.jsonl");
  const run = ["run", ...source, "--state", scratchFolder(), "--to", last, "--poll-interval", 10];
  return { ...(await startFake()), source, advance, file, run: [...run, "--sink", `jsonl:${file}`] };
}

test("setup, a replay and a run that takes over leave each row once, though the server is silent once", async () => {
  const { fake, source, advance, run } = await startServers();
  const sink = ["--sink", fake.uri()];
  expect((await runCli(["setup", ...manifest, ...sink, "--print"])).stdout).toMatch(
    /^CREATE SCHEMA IF NOT EXISTS `p.d`;/,
  );
  expect(await runCli(["setup", ...manifest, ...sink])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/ready/),
  });
  failNext(fake, "patchTable", never);
  const range = ["--from", 0, "--to", middle];
  expect((await runCli(["replay", ...source, ...range, "--sink", fake.uri("p/d", { timeout: 2 })])).code).toBe(0);
  advance();
  expect((await runCli([...run, ...sink])).code).toBe(0);
  expect(storedMessages(fake, tables)).toEqual(messages);
  expect(fake.count("query")).toBe(0);
});

test("setup prints the statements of many tables with nothing on standard error", async () => {
  const { code, stdout, stderr } = await runCli([
    "setup",
    "--network",
    "mainnet",
    "--sink",
    "bigquery://p/d",
    "--print",
  ]);
  expect([code, stderr, stdout.match(/^CREATE TABLE/gm).length]).toEqual([0, "", 7]);
});

test("a sink that is down is set aside with an alert, holds up no other, and fills its gap", async () => {
  const { fake, advance, file, run } = await startServers();
  let isDown = true;
  fake.intercept = ({ kind }, perform) => (isDown && kind === "append" ? raise(writeError(8, "quota")) : perform());
  const cli = startCli([...run, "--sink", fake.uri(), "--max-backlog", 20]);
  await eventually(() => expect(cli.output.stderr).toMatch(/"ERROR".*set aside.*bigquery:\/\/p\/d/));
  advance();
  await eventually(() => expect(readJsonLines(file)).toHaveLength(messages.length));
  expect(storedMessages(fake, tables)).toEqual([]);
  isDown = false;
  expect((await cli.exited).code).toBe(0);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("a refused row stops this sink and no other, and the next run goes on", async () => {
  const { fake, advance, file, run } = await startServers();
  advance();
  fake.model.objectionTo = ({ block_num }) => block_num > middle && "Field comet: not today";
  const { code, stderr } = await runCli([...run, "--sink", fake.uri()]);
  expect([code, readJsonLines(file).length]).toEqual([1, messages.length]);
  expect(stderr).toMatch(
    /error: BigQuery refused the row of \w+ with key compound_v3:\S+ at block \d+, column comet: /,
  );
  fake.model.objectionTo = () => undefined;
  expect((await runCli([...run, "--sink", fake.uri()])).code).toBe(0);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("a stream from the latest block opens with every live entity, until a replay supplies the history", async () => {
  const { fake, source, advance, run } = await startServers();
  const cli = startCli([...run, "--sink", fake.uri("p/d", { from: "latest" })]);
  const live = new Set(messages.filter(({ row }) => row.block_num <= middle).map(({ row }) => row.ordering_key));
  await eventually(() => expect(storedMessages(fake, tables)).toHaveLength(live.size));
  advance();
  expect((await cli.exited).code).toBe(0);
  expect((await runCli(["replay", ...source, "--from", 0, "--to", middle, "--sink", fake.uri()])).code).toBe(0);
  expect(storedMessages(fake, tables)).toEqual(messages);
});
