// Recorded chains with known right answers. See test/recordings/README.md.
import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

const RECORDINGS = fileURLToPath(new URL("../recordings", import.meta.url));

/** Takes the name of a bundled recording, or the absolute path of another. */
export function loadRecording(name) {
  const folder = isAbsolute(name) ? name : join(RECORDINGS, name);
  const lines = (file) => {
    if (!existsSync(join(folder, file))) return [];
    const text = gunzipSync(readFileSync(join(folder, file))).toString();
    return text
      .trim()
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  };
  const blocks = lines("chain.jsonl.gz");
  const answers = new Map();
  for (const { number, calls = [] } of blocks) {
    for (const { to, data, result } of calls) {
      const key = `${to}:${data}`.toLowerCase();
      if (!answers.has(key)) answers.set(key, []);
      answers.get(key).push({ number, result });
    }
  }
  const manifestPath = join(folder, "deployment.json");
  return {
    blocks,
    truth: lines("truth.jsonl.gz"),
    manifestPath,
    manifest: JSON.parse(readFileSync(manifestPath, "utf8")),
    /** A getter's answer at a recorded block's end, or null where it reverts. */
    answer: (to, data, block) =>
      answers.get(`${to}:${data}`.toLowerCase())?.findLast(({ number }) => number <= block)?.result ??
      (data === "code" ? "0x" : null),
  };
}

/** The live entities at a recorded block's end: `{ table, fields }` by ordering key. */
export function truthAt(recording, block = Infinity) {
  const entities = new Map();
  for (const line of recording.truth) {
    if (line.block > block) break;
    if (line.deleted) entities.delete(line.key);
    else entities.set(line.key, line);
  }
  return entities;
}

/** A row's values of the columns that a truth line has, spelt as the truth spells them. */
export function asTruth(row, fields) {
  const spell = (value) => (Array.isArray(value) ? value.map(spell) : typeof value === "number" ? `${value}` : value);
  return Object.fromEntries(Object.keys(fields).map((column) => [column, spell(row?.[column] ?? null)]));
}
