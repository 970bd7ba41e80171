// The manual's pages, and the code in them.
import { readdirSync, readFileSync } from "node:fs";

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "src/modules/perps/provisional/README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? [`docs/${name}`] : [])),
];

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

export const textOf = (path) => readFileSync(path, "utf8");

export const proseOf = (page) => textOf(page).replace(FENCED, "");

export function blocksOf(page, language) {
  return [...textOf(page).matchAll(FENCED)].flatMap(([, name, code]) => (name === language ? [code] : []));
}

/** The commands of a page's `sh` blocks, in order, each on one line and without its comment. */
export function commandsOf(page) {
  return blocksOf(page, "sh")
    .flatMap((code) => code.replaceAll("\\\n", "").split(/\n| && /))
    .map((line) => line.replace(/(^|\s)#.*/, "").replace(/\s+/g, " "))
    .map((line) => line.trim())
    .filter(Boolean);
}
