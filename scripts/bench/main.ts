// `npm run bench [NAME…]` runs the benchmarks in suites/, or only the named ones. Each is a program that prints its figures.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";

const FOLDER = "scripts/bench/suites";

const known = readdirSync(FOLDER).map((file) => basename(file, ".ts"));
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark ${unknown}: choose from ${known.join(", ")}.`);
  process.exit(2);
}

for (const name of asked.length > 0 ? asked : known) {
  console.log(`\n## ${name}\n`);
  const { status } = spawnSync(process.execPath, ["--import", "tsx", `${FOLDER}/${name}.ts`], {
    stdio: "inherit",
    env: { ...process.env, METADATA_SERVER_DETECTION: "none" },
  });
  if (status !== 0) process.exitCode = 1;
}
