// Runs the manual's commands as a reader would: page by page, in order, in an empty project.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { readStatus } from "../../src/operate/read-status.js";
import { openDatabaseToRead } from "../../src/support/sqlite.js";
import { runCli, scratchFolder, startCli } from "../support/cli.js";
import { blocksOf, commandsOf, PAGES } from "./pages.js";
import { startStandIns, usesPerpWire } from "./stand-ins.js";

const OURS = /^(node dist\/cli\/main\.js|blockrows) /;

/** Commands that do not run here, each with the check that covers it. */
const COVERED_ELSEWHERE = [
  [/^npm (ci|test)$/, ".ci/run"],
  [/^(sudo )?npm install --global "\$\(npm pack --silent\)"$/, ".ci/checks/package.sh"],
  [/^npm run bench\b/, "scripts/bench/main.ts"],
  [/^npm run simulate /, "test/simulation/simulation.test.ts"],
  // It needs a real project. The same checks run on the fake.
  [/^npm run check-bigquery /, "test/bigquery/sql.test.ts"],
  [/^\.\/build-database-changes-spkg\.sh /, "test/substreams/package.test.ts"],
  [/^export SUBSTREAMS_API_KEY=/, "test/substreams/source.test.ts"],
  // The descriptor set that it writes is made by the test.
  [/^buf build /, "test/docs/stand-ins.ts"],
  // Only the files that these install are checked, as the page says.
  [/^(sudo (install|systemctl)|sudoedit|docker|kubectl) /, ".ci/checks/deploy.sh"],
];

const TOPIC = "setup --network mainnet --sink pubsub://my-project/rows --subscription risk-gate";
const RUN = 'run --network mainnet --rpc "$RPC_URL" --state state';

/** What a page takes for granted. */
const GIVEN = {
  "docs/consuming.md": [TOPIC, `${RUN} --sink pubsub://my-project/rows --listen 8080`],
  "docs/deploying.md": [TOPIC],
  "docs/recovery.md": [TOPIC],
  "docs/verifying.md": [`${RUN} --sink sqlite:rows.db`],
};

/** How a command that never exits shows that it works. */
const WORKS = {
  run({ path }) {
    const { block, head, sinks } = readStatus(path("--state"));
    expect(block.number).toBe(head);
    for (const sink of sinks) expect(sink).toMatchObject({ block: head, backlog: 0 });
    expect(sinks[0].offset).toBeGreaterThan(0);
  },
  async consume({ flag, path, output }) {
    if (flag("--listen")) {
      const { streams } = await (await fetch(`http://${flag("--listen")}/readyz`)).json();
      // The recordings' blocks are too old to be current.
      expect(streams[0].block.number).toBeGreaterThan(0);
    } else if (flag("--into")) expect(latestMarkets(path("--into")).length).toBeGreaterThan(0);
    else expect(output.stdout).toMatch(/^\{"action":/);
  },
  async ui({ flag }) {
    expect(await (await fetch(`http://${flag("--listen")}/`)).text()).toContain("<title>");
  },
};

function latestMarkets(file) {
  const database = openDatabaseToRead(file);
  try {
    return database.prepare("SELECT * FROM uniswap_margin_markets_morpho_blue_market_state_latest").all();
  } finally {
    database.close();
  }
}

/** `npm start` builds, and then runs the demo. */
function ownCommandsOf(page) {
  return commandsOf(page)
    .map((command) => (command === "npm start" ? "blockrows demo" : command))
    .flatMap((command) => (OURS.test(command) ? [command.replace(OURS, "")] : []));
}

/** A command that a substitution missed must fail here, before it can reach anything real. */
function expectOnlyLoopback(args) {
  const endpoints = args.filter(
    (word, i) => /^(http|ws)s?:|^bigquery:/.test(word) || ["--rpc", "--substreams"].includes(args[i - 1]),
  );
  for (const endpoint of endpoints) expect(endpoint).toMatch(/(:\/\/|emulator-rest=)127\.0\.0\.1:\d+/);
  expect(args).not.toContain("--network");
}

/** Gives the process once it works, if it is one that goes on. */
async function perform(args, { folder, env }) {
  expectOnlyLoopback(args);
  const cli = startCli(args, { cwd: folder, env });
  const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
  const path = (name) => join(folder, flag(name).replace(/^sqlite:/, ""));
  const works = flag("--to") ? undefined : WORKS[args[0]];
  const hasEnded = () => cli.child.exitCode !== null;
  if (works) await vi.waitFor(() => hasEnded() || works({ ...cli, flag, path }), { timeout: 100_000, interval: 100 });
  else await cli.exited;
  expect(cli.child.exitCode, `${args.join(" ")}\n${cli.output.stdout}${cli.output.stderr}`).toBe(works ? null : 0);
  return works && cli;
}

/** A page's commands share one chain, except that a perp wire needs a chain of its own. */
const WALKS = PAGES.flatMap((page) => {
  const own = ownCommandsOf(page);
  const walks = [own.filter((command) => !usesPerpWire(command)), own.filter(usesPerpWire)];
  return walks.flatMap((walk) => (walk.length > 0 ? [[page, walk]] : []));
});

test.each(WALKS)("the commands of %s work", async (page, walk) => {
  const commands = [...(GIVEN[page] ?? []), ...walk];
  const standIns = await startStandIns(page, commands);
  const running = [];
  for (const command of commands) running.push(await perform(await standIns.localise(command), standIns));
  for (const cli of running.filter(Boolean).reverse()) {
    const { code, stderr } = await cli.kill("SIGTERM");
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain('"ERROR"');
  }
});

test("every other command names the check that covers it", () => {
  const others = PAGES.flatMap(commandsOf).filter((command) => !OURS.test(command) && command !== "npm start");
  expect(others.filter((command) => !COVERED_ELSEWHERE.some(([pattern]) => pattern.test(command)))).toEqual([]);
  expect(COVERED_ELSEWHERE.filter(([, check]) => !existsSync(check))).toEqual([]);
});

test("the README quotes what the demo prints", async () => {
  const { stdout } = await runCli(["demo"], { cwd: scratchFolder() });
  expect(stdout).toContain(blocksOf("README.md", "text")[0]);
});
