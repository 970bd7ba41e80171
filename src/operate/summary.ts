// A status in words, for the terminal and the page alike.
import { count, duration, gibibytes } from "../support/words.js";
import type { Reorg } from "./activity.js";
import type { SinkStatus, Status } from "./status.js";

type Figure = readonly [label: string, value: string, detail: string];

const total = (counts: Record<string, number>) => Object.values(counts).reduce((sum, one) => sum + one, 0);
const known = (value: number | undefined) => (value === undefined ? "none" : count(value));

export function verdictOf({ running, ready }: Status): string {
  return ready ? "Ready" : running ? "Not ready" : "Not running";
}

export function figuresOf(status: Status): Figure[] {
  const { block, blockAgeSeconds, head, finalized, rows, reorgDepths, rpc, disk } = status;
  const gap = (from: number | undefined, to: number | undefined, words: string) =>
    from === undefined || to === undefined ? "" : `${count(Math.max(0, to - from))} ${words}`;
  const deepest = Math.max(0, ...Object.keys(reorgDepths).map(Number));
  return [
    ["Block", known(block?.number), blockAgeSeconds === undefined ? "" : `${duration(blockAgeSeconds)} old`],
    ["Head", known(head), gap(block?.number, head, "ahead")],
    ["Finalized", known(finalized), gap(finalized, head, "below the head")],
    ["Rows", count(rows.applied), `${count(rows.undone)} undone, ${count(rows.restored)} restored`],
    ["Reorgs", count(total(reorgDepths)), deepest > 0 ? `deepest ${deepest}` : ""],
    ["RPC calls", count(total(rpc.calls)), `${count(total(rpc.errors))} errors`],
    ["Disk free", disk ? gibibytes(disk.freeBytes) : "unknown", disk ? `of ${gibibytes(disk.totalBytes)}` : ""],
  ];
}

export function describeSink({ block, backlog }: SinkStatus): string {
  return `block ${known(block)}, backlog ${count(backlog)}`;
}

export function describeReorg({ at, block, depth, undone, restored }: Reorg, now: number): string {
  const ago = duration(Math.max(0, now - at) / 1000);
  return `Block ${count(block)}, ${depth} deep: ${count(undone)} undone, ${count(restored)} restored, ${ago} ago`;
}

export function summaryLines(status: Status): string[] {
  const section = (title: string, lines: readonly string[]) =>
    lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
  return [
    `${verdictOf(status)}, on chain ${status.chainId}.`,
    ...status.problems,
    ...status.warnings.map((warning) => `Warning: ${warning}`),
    "",
    ...figuresOf(status).map(([label, value, detail]) =>
      `${label.padEnd(10)}${value.padStart(14)}  ${detail}`.trimEnd(),
    ),
    ...section(
      "Sinks",
      status.sinks.map((sink) => `${sink.state.padEnd(11)}${sink.name}: ${describeSink(sink)}`),
    ),
    ...section("Distrusted keys", status.distrusted.slice(0, 10)),
    ...section(
      "Recent reorgs",
      status.recentReorgs.slice(0, 5).map((reorg) => describeReorg(reorg, status.at)),
    ),
  ];
}
