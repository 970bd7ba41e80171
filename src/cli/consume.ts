import { Command, Option } from "commander";
import type { Guarantee, Replica, Table } from "../consumer/index.js";
import { SinkClosed } from "../sinks/sink.js";
import { BlockrowsError } from "../support/errors.js";
import { quote } from "../support/printable.js";
import { positiveNumber, wholeNumber } from "./flags.js";
import { tuneHeap } from "./heap.js";
import { print } from "./print.js";
import { sqlitePath } from "./sqlite-path.js";
import { log, stopSignal } from "./terminal.js";

interface Flags {
  into?: string;
  listen?: string;
  replica?: boolean;
  snapshot?: string;
  table?: string[];
  maxAge?: number;
  guarantee?: Guarantee;
  keepFinished?: number;
}

const REPORT_EVERY_MS = 10_000;

export function consumeCommand(): Command {
  const guarantee = new Option("--guarantee <kind>", "per-key suits a filtered subscription (default: complete)");
  return new Command("consume")
    .description("print a subscription's messages, or keep its current rows")
    .argument("<address>", "pubsub://PROJECT/SUBSCRIPTION, or with --replica pubsub://PROJECT/TOPIC")
    .option("--into <sqlite:FILE>", "mirror the rows into a SQLite file")
    .option("--listen <host:port>", "answer current, stale or unknown over HTTP, on loopback")
    .option("--replica", "read a topic through a temporary subscription of its own")
    .option("--snapshot <file|url>", "the rows from before the subscription began")
    .option("--table <names...>", "keep only these tables")
    .option("--max-age <seconds>", "how old a current block may be (default: 60)", positiveNumber("--max-age", "60"))
    .addOption(guarantee.choices(["complete", "per-key"]))
    .option(
      "--keep-finished <n>",
      "finished rows to keep a table (default: 10000)",
      wholeNumber("--keep-finished", "10000"),
    )
    .action(async (address: string, flags: Flags) => {
      const signal = stopSignal();
      await tuneHeap();
      const printing = flags.into === undefined && flags.listen === undefined;
      return (printing ? printMessages : keepRows)(address, flags, signal);
    });
}

async function printMessages(address: string, flags: Flags, signal: AbortSignal): Promise<void> {
  const unused = (["snapshot", "table"] as const).find((name) => flags[name]);
  if (unused) throw new BlockrowsError(`--${unused} is of no use for printing: add --into or --listen.`);
  const { Subscription } = await import("../consumer/subscription.js");
  const { lineWriter } = await import("../consumer/lines.js");
  const subscription = await (flags.replica ? Subscription.create(address) : Subscription.open(address));
  log.info("Listening for messages.");
  if (subscription.settings.ordered === false) log.warn("The subscription is not ordered, so neither is the output.");
  const linesOf = lineWriter(log);
  try {
    await subscription.receive(async (batch) => {
      // Throwing leaves the batch unacknowledged.
      if (!(await print(linesOf(batch)))) throw new SinkClosed();
    }, signal);
  } catch (error) {
    if (!(error instanceof SinkClosed)) throw error;
  } finally {
    await subscription.close();
  }
}

async function keepRows(address: string, flags: Flags, signal: AbortSignal): Promise<void> {
  const { into, listen, snapshot, guarantee, keepFinished, maxAge: maxAgeSeconds } = flags;
  const { Replica, sqliteStore } = await import("../consumer/index.js");
  const { serve, sidecarAddress } = await import("../consumer/sidecar.js");
  // A bad address is refused before a file or a subscription is made.
  if (listen !== undefined) sidecarAddress(listen);
  const tables = flags.table && (await tablesNamed(flags.table));
  const store = into === undefined ? undefined : await sqliteStore(await mirrorPath(into), tables);
  const source = flags.replica ? { topic: address } : { subscription: address };
  const replica = await Replica.follow({ ...source, store, snapshot, tables, guarantee, keepFinished, maxAgeSeconds });
  replica.on("problem", ({ kind, message, streamId, key }) => {
    if (kind !== "stopped") log.error(message, { stream: streamId, key });
  });
  const reporting = setInterval(await reporter(replica), REPORT_EVERY_MS);
  try {
    const sidecar = listen === undefined ? undefined : await serve(replica, listen);
    log.info("Consuming.", { into, url: sidecar?.url });
    if (signal.aborted) void replica.close();
    signal.addEventListener("abort", () => void replica.close());
    await replica.stopped.finally(() => sidecar?.close());
  } finally {
    clearInterval(reporting);
    await replica.close();
  }
}

async function tablesNamed(names: readonly string[]): Promise<Table[]> {
  const { TABLES } = await import("../gen/tables.js");
  return names.map((name) => {
    const table = TABLES.find((one) => one.name === name);
    if (table) return table;
    throw new BlockrowsError(`There is no table named ${quote(name)}: \`blockrows tables\` lists them.`);
  });
}

function mirrorPath(into: string): Promise<string> {
  if (/^sqlite:(?!(\/\/)?$)/.test(into)) return sqlitePath(into);
  throw new BlockrowsError(`--into cannot be ${quote(into)}: write it as sqlite:FILE.`);
}

/** Logs when the rows become current, and why when they are not. */
async function reporter(replica: Replica): Promise<() => void> {
  const { diagnose } = await import("../consumer/replica.js");
  let reported: string | undefined;
  return () => {
    const streams = replica.streams();
    const doubt = replica.isCurrent() ? "none" : (streams.find((stream) => stream.doubt)?.doubt ?? "no-head");
    if (doubt === reported) return;
    reported = doubt;
    if (doubt === "none") log.info("The rows are current.", { block: streams[0]?.block?.number });
    else log.warn("The rows are not current.", { why: diagnose(streams) });
  };
}
