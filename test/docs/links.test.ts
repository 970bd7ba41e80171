// What the manual names exists, and what exists is in the manual.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { PAGES, proseOf, textOf } from "./pages.js";

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function exists(target) {
  const [path, anchor] = target.split("#");
  return existsSync(path) && (anchor === undefined || anchorsOf(path).includes(anchor));
}

/** Relative links, as paths from the root. */
function linksOf(page) {
  const targets = proseOf(page).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? [];
  return targets.map((target) => (target.startsWith("#") ? page + target : join(dirname(page), target)));
}

test.each(PAGES)("the links and paths in %s lead somewhere", (page) => {
  const paths = proseOf(page).match(/(?<=`)(?:src|test|proto|deploy|examples|scripts)\/[\w./-]+(?=`)/g) ?? [];
  expect([...linksOf(page), ...paths].filter((target) => !exists(target))).toEqual([]);
});

test("the README links to every page", () => {
  const linked = new Set(["README.md", ...linksOf("README.md")]);
  expect(PAGES.filter((page) => !linked.has(page))).toEqual([]);
});

test("every page that the code mentions exists", () => {
  const mentions = ["src", "deploy", "examples"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => /\.(ts|mjs|yaml|service)$/.test(path))
    .flatMap((path) => textOf(path).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []);
  expect(mentions).toContain("docs/recovery.md");
  expect(mentions.filter((target) => !exists(target))).toEqual([]);
});

test("every command and flag is in the manual", async () => {
  const help = async (...command) => (await runCli([...command, "--help"])).stdout;
  const commands = (await help()).match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(commands).toContain("replay");
  expect(commands.filter((command) => !textOf("docs/running.md").includes(`\`${command}\``))).toEqual([]);

  const flagsIn = (text) => text.match(/--[a-z][a-z-]*/g) ?? [];
  const flags = (await Promise.all(commands.map((command) => help(command)))).flatMap(flagsIn);
  const documented = new Set(PAGES.map(textOf).flatMap(flagsIn));
  expect(flags).toContain("--sink");
  expect(flags.filter((flag) => !documented.has(flag))).toEqual([]);
});
