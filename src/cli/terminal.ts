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

function logger(severity: "INFO" | "WARNING" | "ERROR") {
  return (message: string, fields: LogFields = {}) => {
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    const line = stderr.isTTY
      ? [
          severity === "INFO" ? [] : `${severity.toLowerCase()}:`,
          message,
          given.map(([name, value]) => `${name}=${value}`),
        ]
          .flat()
          .join(" ")
      : JSON.stringify({ severity, time: new Date().toISOString(), message, ...fields });
    writeLine(printable(line));
  };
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

/** Aborts at Ctrl-C or SIGTERM. A second one, or a stop that hangs, ends the process, which state survives. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = () => {
    if (controller.signal.aborted) process.exit(130);
    controller.abort();
    setTimeout(() => process.exit(process.exitCode), STOP_GRACE_MS).unref();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return controller.signal;
}
