// Writes all that is derived from proto/state and autogen.config.json. With --check, fails if any of it is out of date.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bigqueryFiles } from "./bigquery.js";
import { eventFiles } from "./events-proto.js";
import type { Files } from "./output.js";
import { readSchema } from "./schema.js";
import { tableDocs } from "./table-docs.js";
import { tableFiles } from "./tables.js";

const GENERATORS = [
  // Each turns the schema into files.
  tableFiles,
  tableDocs,
  eventFiles,
  bigqueryFiles,
];

const schema = readSchema(".");
const files: Files = Object.assign({}, ...GENERATORS.map((generate) => generate(schema)));

const changed = Object.entries(files).filter(
  ([path, text]) => !existsSync(path) || readFileSync(path, "utf8") !== text,
);
const orphaned = readdirSync("src/gen", { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => join(entry.parentPath, entry.name))
  .filter((path) => !(path in files));

if (process.argv.includes("--check")) {
  const stale = [...changed.map(([path]) => path), ...orphaned];
  if (stale.length > 0) {
    console.error(`Out of date: ${stale.join(", ")}. Run \`npm run generate-all\`.`);
    process.exitCode = 1;
  }
} else {
  for (const path of orphaned) rmSync(path);
  for (const [path, text] of changed) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
