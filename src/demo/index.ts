import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatUnits } from "viem";
import { run } from "../api/run.js";
import { metaMorphoVaultStateTable } from "../gen/tables/morpho.js";
import type { Commit } from "../rows/commit.js";
import type { Row } from "../rows/row.js";
import { printable } from "../support/printable.js";
import { openDatabaseToRead } from "../support/sqlite.js";
import { shortHex } from "../support/words.js";
import { FORK_BLOCK, LAST_BLOCK, loadSample, sampleSource } from "./sample-chain.js";

interface DemoOptions {
  readonly file: string;
  readonly pauseMs: number;
  readonly say: (line?: string) => void;
}

/** Runs the real pipeline on the sample chain into a SQLite file, and tells what happens. */
export async function runDemo({ file, pauseMs, say }: DemoOptions): Promise<void> {
  const sample = loadSample();
  const state = mkdtempSync(join(tmpdir(), "blockrows-demo-"));
  say(`Following a sample chain of the real Morpho contracts into ${printable(file)}.\n`);
  try {
    await run({
      manifest: sample.manifest,
      source: (project) => sampleSource(sample, project, () => sleep(pauseMs)),
      state,
      sinks: [`sqlite:${file}`],
      to: LAST_BLOCK,
      onProgress: ({ commits }) => say(describe(commits).join("\n")),
    });
  } finally {
    rmSync(state, { recursive: true, force: true });
  }
  say(`\nCurrent rows, from ${metaMorphoVaultStateTable.name}_latest:\n`);
  say(currentVaults(file).join("\n"));
}

function describe(commits: readonly Commit[]): string[] {
  const first = commits[0]?.block.number ?? 0;
  const last = commits.at(-1)?.block.number;
  if (first < FORK_BLOCK) {
    return [`blocks ${first} to ${last} are final: ${commits.flatMap(({ rows }) => rows).length} rows`];
  }
  const line = (action: string, { key }: Row, note: string) =>
    `  ${action.padEnd(6)}${shortHex(key).padEnd(27)}${note}`.trimEnd();
  return commits.flatMap((commit) => [
    `block ${commit.block.number} ${shortHex(commit.block.hash)}${blockNote(commit)}`,
    ...(commit.reorg?.undone ?? []).map((row) => line("UNDO", row, `its row of block ${row.block.number}`)),
    ...commit.rows.map((row) => line("APPLY", row, rowNote(row, commit))),
  ]);
}

function blockNote({ reorg, rows }: Commit): string {
  if (reorg) return " is on another branch: a reorg";
  return rows.length > 0 ? "" : " changes nothing";
}

function rowNote({ restored }: Row, { reorg }: Commit): string {
  if (restored) return "restored to its last good row";
  return reorg ? "the replacement" : "";
}

function currentVaults(file: string): string[] {
  const database = openDatabaseToRead(file);
  try {
    const vaults = database
      .prepare(`SELECT * FROM ${metaMorphoVaultStateTable.name}_latest ORDER BY vault LIMIT 5`)
      .all();
    const cells = vaults.map(({ vault, block_num, last_total_assets, decimals_offset, name }) => [
      shortHex(vault),
      String(block_num),
      Number(formatUnits(BigInt(last_total_assets), 18 - decimals_offset)).toFixed(2),
      printable(name),
    ]);
    return [["vault", "block", "assets", "name"], ...cells].map(
      ([vault = "", block = "", assets = "", name]) =>
        `  ${vault.padEnd(15)}${block.padStart(5)}${assets.padStart(14)}  ${name}`,
    );
  } finally {
    database.close();
  }
}
