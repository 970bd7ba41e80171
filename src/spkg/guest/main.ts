// The program inside the package. Its top level runs once, at the build, and each call starts from a snapshot of that.
import "./globals.js";
import { createProject, type Manifest } from "../../manifest/project.js";
import { BUILT_IN_MODULES } from "../../modules/built-in.js";
import { compileGetters } from "../../modules/kit/reading.js";
import { encodeDatabaseChanges } from "../../rows/database-changes.js";
import { shapeOf } from "../../rows/shape.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import { decodeRecord } from "../record.js";
import type { Task } from "../task.js";
import { extractLevel } from "./extract.js";
import { appendFacts } from "./facts.js";
import { hex, host } from "./host.js";
import { countEntries, crosses, spanOf, writeJournal } from "./journal.js";
import { rowsOf, writeTier } from "./tiers.js";

/** Filled in by the bundler. */
declare const MANIFEST: Manifest;

const project = createProject(MANIFEST, BUILT_IN_MODULES);

// What is done at first use would otherwise be done in every call.
for (const kind of project.kinds.values()) kind.decoders();
for (const table of project.tables) shapeOf(table);
compileGetters();

function emit(output: Uint8Array | undefined): void {
  if (output?.length) host.output(output);
  else host.skipEmptyOutput();
}

function run(task: Task): void {
  if (task.role === "extract") {
    emit(extractLevel(project, task.level));
    return;
  }
  const input = host.input(1);
  // The engine may run a module whose input was skipped.
  if (input.length === 0) {
    if (task.role === "rows" || task.role === "era") emit(undefined);
    return;
  }
  const record = decodeRecord(input, hex);
  if (task.role === "facts") appendFacts(record);
  else if (task.role === "count") countEntries(record);
  else if (task.role === "journal") writeJournal(record, task.layout);
  else if (task.role === "era") emit(crosses(spanOf(record), task.layout.era) ? input : undefined);
  else if (task.role === "tier") writeTier(project, record, task.layout, task.tier);
  else emit(encodeDatabaseChanges(rowsOf(project, record, task.layout)));
}

function main(): void {
  try {
    run(JSON.parse(host.params()));
  } catch (error) {
    const stack = error instanceof Error && !(error instanceof BlockrowsError) ? `\n${error.stack}` : "";
    host.panic(messageOf(error) + stack);
  }
}

Object.assign(globalThis, { main });
