import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BlockrowsError } from "../../src/support/errors.js";
import { openDatabase } from "../../src/support/sqlite.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { lacks } from "../support/programs.js";
import { ToyChain } from "../support/toy.js";
import { eventually, replayed, serveToy, startServing, toySink } from "./served.js";

const executablePath = process.env.CHROMIUM ?? spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout?.trim();
const VAULTS = "uniswap_margin_markets_meta_morpho_vault_state";
const HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(1)">\x1b[2J\u202e';
const AS_TEXT = '<script>alert(1)</script><img src=x onerror="alert(1)">\\u001b[2J\\u202e';

describe.skipIf(lacks("Chromium", executablePath, "install it, or set CHROMIUM to its path"))("the page", () => {
  let browser;
  beforeAll(async () => {
    const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser?.close());

  /** `surprises` gathers errors, dialogs, breaches of the policy and requests to anywhere else. */
  async function open(url) {
    const [page, surprises] = [await browser.newPage(), []];
    onTestFinished(() => page.close());
    page.on("console", (message) => surprises.push(message.text()));
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("dialog", () => surprises.push("a dialog"));
    page.on("request", (request) => new URL(request.url()).host === new URL(url).host || surprises.push(request.url()));
    const response = await page.goto(url);
    const shows = (selector, expected) =>
      eventually(async () => expect(await page.locator(selector).allTextContents()).toEqual(expected));
    return { page, surprises, shows, policy: response.headers()["content-security-policy"] };
  }

  test("follows a run through a reorg, a sink's end and its own, and shows every name as text", async () => {
    const [chain, sink] = [new ToyChain().move({ add: [{ A: 1, [HOSTILE]: 5 }], finalized: 1 }), toySink(HOSTILE)];
    const { url, state, stop } = await serveToy(chain, [sink, toySink("steady")]);
    const { page, surprises, shows, policy } = await open(url);
    expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+';/);
    await shows("#verdict", ["Ready"]);
    chain.move({ add: [{ A: 1234, [HOSTILE]: 6 }] });
    await shows("#grid tbody td", ["2", AS_TEXT, "6", "2", "A", "1,234"]);
    sink.before = () => Promise.reject(new BlockrowsError("<b>No.</b>"));
    chain.move({ keep: 1, branch: "b", add: [{}] });
    await shows("#grid tbody td:last-child", ["5", "1"]);
    await shows("#reorgs .pill", ["UNDO", "UNDO", "restore", "restore"]);
    await shows("#notices .bad", [`${AS_TEXT} has stopped: <b>No.</b>`]);
    expect(await page.locator("body").innerText()).not.toContain("\u202e");
    expect(await page.locator("img, b").count()).toBe(0);
    expect(surprises).toEqual([]);
    await stop();
    await shows("#verdict", ["Unreachable"]);
    const { stdout } = await runCli(["status", "--state", state]);
    expect(stdout).toContain(AS_TEXT);
    expect(stdout).not.toContain("\x1b");
  });

  test("opens the demo's file as the demo says, searches it, and plots an entity", async () => {
    const file = join(scratchFolder(), "demo.db");
    const [, command] = / {2}blockrows (ui .*)/.exec((await runCli(["demo", "--out", file])).stdout);
    const database = openDatabase(file);
    database.prepare(`UPDATE ${VAULTS} SET name = ? WHERE vault = (SELECT min(vault) FROM ${VAULTS})`).run(HOSTILE);
    database.close();
    const { page, surprises, shows } = await open((await startServing(command.split(" "))).url);
    await page.selectOption("#tables", VAULTS);
    await page.fill("#search", "ONERROR");
    await shows("#range", ["1–1 of 1"]);
    await page.getByRole("cell", { name: AS_TEXT }).click();
    await shows("figcaption", expect.arrayContaining([expect.stringMatching(/^last_total_assets/)]));
    await page.locator(".u-over").first().hover();
    await shows("figure:first-child .u-value", [expect.stringMatching(/^\d{4}-/), expect.stringMatching(/^\d/)]);
    expect(surprises).toEqual([]);
  });

  test("draws a market's depth, and pages through its trades", async () => {
    const { url } = await startServing(["ui", await replayed("spot-d")]);
    const { page, surprises, shows } = await open(`${url}/#orderbook_trade`);
    await page.click("#next");
    await shows("#range", [expect.stringMatching(/^51–100 of /)]);
    await page.click("#grid tbody tr");
    await shows("figure:first-child .u-label", ["price", "bids", "asks"]);
    expect(surprises).toEqual([]);
  });
});
