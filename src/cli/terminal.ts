// What every command shares of the process: standard error, signals and the exit code.
import { BlockrowsError } from "../support/errors.js";
import type { Log, LogFields } from "../support/log.js";
import { printable } from "../support/printable.js";

const { stderr } = process;
const ERASE_LINE = "\r\x1b[K";
let statusLine = "";

/** Shows a line that stays below the log, on a terminal only. An empty one removes it. */
export function showStatus(line: string): void {
  if (!stderr.isTTY || (!line && !statusLine)) return;
  statusLine = line.slice(0, Math.max(0, (stderr.columns || 80) - 1));
  stderr.write(ERASE_LINE + statusLine);
}

function writeLine(line: string): void {
  stderr.write(statusLine ? `${ERASE_LINE}${line}\n${statusLine}` : `${line}\n`);
}

type Severity = "INFO" | "WARNING" | "ERROR";

function plainLine(severity: Severity, message: string, fields: LogFields): string {
  const prefix = severity === "INFO" ? "" : `${severity.toLowerCase()}: `;
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return [prefix + message, ...given.map(([name, value]) => `${name}=${value}`)].join(" ");
}

function jsonLine(severity: Severity, message: string, fields: LogFields): string {
  return JSON.stringify({ severity, time: new Date().toISOString(), message, ...fields });
}

function logger(severity: Severity) {
  const lineOf = stderr.isTTY ? plainLine : jsonLine;
  return (message: string, fields: LogFields = {}) => writeLine(printable(lineOf(severity, message, fields)));
}

/** Plain lines on a terminal. Elsewhere JSON, with the `severity` that Cloud Logging reads. */
export const log: Log = { info: logger("INFO"), warn: logger("WARNING"), error: logger("ERROR") };

/** For text that may quote an argument, since a URL can hold a key. */
export function withoutUrls(text: string): string {
  return text.replace(/\b(https?|wss?):\/\/[^\s'"]+/gi, "$1://…");
}

/** Reports what ended a command. Only a bug gets a stack trace. */
export function fail(error: unknown): void {
  showStatus("");
  const report =
    error instanceof BlockrowsError ? printable(error.message) : withoutUrls(String((error as Error)?.stack ?? error));
  writeLine(`error: ${report}`);
  process.exitCode ||= 1;
}

const STOP_GRACE_MS = 10_000;
/** What shells give a process that Ctrl-C ended. */
const INTERRUPTED = 130;

/** Aborts at Ctrl-C or SIGTERM. A second one, or a stop that hangs, ends the process, which state survives. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = () => {
    if (controller.signal.aborted) process.exit(INTERRUPTED);
    controller.abort();
    setTimeout(() => process.exit(process.exitCode), STOP_GRACE_MS).unref();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return controller.signal;
}

/** For work that has an end. If a signal stops it first, the command fails with `whenStopped`. */
export async function interruptible(whenStopped: string, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const signal = stopSignal();
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = INTERRUPTED;
    throw new BlockrowsError(whenStopped);
  }
}
