#!/usr/bin/env node
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { bookCommand } from "./book.js";
import { consumeCommand } from "./consume.js";
import { demoCommand } from "./demo.js";
import { doctorCommand } from "./doctor.js";
import { addEnvironment } from "./environment.js";
import { replayCommand } from "./replay.js";
import { runCommand } from "./run.js";
import { setupCommand } from "./setup.js";
import { snapshotCommand } from "./snapshot.js";
import { statusCommand } from "./status.js";
import { tablesCommand } from "./tables.js";
import { fail, withoutUrls } from "./terminal.js";
import { uiCommand } from "./ui.js";
import { verifyCommand } from "./verify.js";

// Each loads its work with import(), so that --help stays quick.
const COMMANDS = [
  // In the order of --help.
  demoCommand,
  runCommand,
  replayCommand,
  verifyCommand,
  consumeCommand,
  doctorCommand,
  setupCommand,
  statusCommand,
  snapshotCommand,
  uiCommand,
  bookCommand,
  tablesCommand,
];

const LINGER_MS = 2000;

const program = new Command("blockrows")
  .description("One row per entity per block, from lending markets and order books, delivered reorg-safe.")
  .version(manifest.version)
  .configureOutput({ outputError: (text, write) => write(withoutUrls(text)) });

for (const create of COMMANDS) program.addCommand(addEnvironment(create().copyInheritedSettings(program)));

// A reader that has had enough, such as head, is no error.
for (const output of [process.stdout, process.stderr]) {
  output.on("error", (error) => error.code === "EPIPE" || output === process.stderr || fail(error));
}

await program.parseAsync().catch(fail);

// Google's REST client cannot cancel a request, so one that was never answered would keep the process alive.
process.stdout.write("", () => setTimeout(() => process.exit(), LINGER_MS).unref());
