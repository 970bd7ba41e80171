import type { RawLog } from "../../modules/kit/contract.js";
import type { BlockHeader } from "../../rows/row.js";
import { hex, malformed, otherBranch, quantity, resultOf, topic, WORD_LENGTH } from "./answers.js";
import { Failure } from "./failure.js";

const ADDRESS_LENGTH = 42;

interface ChainLog extends RawLog {
  readonly transactionIndex: number;
}

/** A block as its logs describe it. */
export interface LogBlock {
  readonly number: number;
  readonly hash: string;
  /** Absent unless the logs carry a sane one. */
  timestamp: number | undefined;
  readonly logs: ChainLog[];
}

/** Reads an answer to `eth_getLogs` for the blocks from `from` to `last`. The result still needs `mergeBlocks`. */
export function readLogs(reply: unknown, filter: { topics?: unknown }, from: number, last: BlockHeader): LogBlock[] {
  const entries = resultOf(reply);
  if (entries === null) throw new Failure("missing_block", `has no logs for blocks ${from} to ${last.number}`);
  if (!Array.isArray(entries)) malformed("list of logs");
  const blocks: LogBlock[] = [];
  let previous: Record<string, unknown> = {};
  let address = "";
  let transactionHash = "";
  let logs: ChainLog[] = [];
  for (const entry of entries) {
    if (!Array.isArray(entry?.topics)) malformed("log");
    if (entry.removed === true) continue;
    // Neighbours share most fields, and what is equal to a checked value needs no check.
    if (!address || entry.blockHash !== previous.blockHash || entry.blockNumber !== previous.blockNumber) {
      logs = [];
      blocks.push(blockOf(entry, logs, from, last));
    }
    if (!address || entry.address !== previous.address) address = hex(entry.address, "log address", ADDRESS_LENGTH);
    if (!transactionHash || entry.transactionHash !== previous.transactionHash) {
      transactionHash = hex(entry.transactionHash, "transaction hash");
    }
    const { topics } = entry;
    // A log with half an address or first topic would be skipped as someone else's. The decoder checks the rest.
    if ((topics.length > 0 || filter.topics) && topics[0]?.length !== WORD_LENGTH) malformed("log topic");
    for (let i = 0; i < topics.length; i++) topics[i] = topic(topics[i]);
    logs.push({
      address,
      topics,
      data: hex(entry.data, "log"),
      transactionHash,
      logIndex: quantity(entry.logIndex, "log index"),
      transactionIndex: quantity(entry.transactionIndex ?? 0, "transaction index"),
    });
    previous = entry;
  }
  return blocks;
}

function blockOf(entry: Record<string, unknown>, logs: ChainLog[], from: number, last: BlockHeader): LogBlock {
  const number = quantity(entry.blockNumber, "block number");
  const hash = hex(entry.blockHash, "block hash", WORD_LENGTH);
  if (number < from || number > last.number) throw new Failure("bad_answer", `sent logs of block ${number} unasked`);
  if (number === last.number && hash !== last.hash) throw otherBranch(number);
  const claimed = number === last.number ? last.timestamp : Number(entry.blockTimestamp);
  const sane = Number.isInteger(claimed) && claimed > 0 && claimed <= last.timestamp;
  return { number, hash, timestamp: sane ? claimed : undefined, logs };
}

/** Some nodes count logs by transaction, and Polygon's state-sync logs start again from 0. */
function compareLogs(a: ChainLog, b: ChainLog): number {
  return a.transactionIndex - b.transactionIndex || a.logIndex - b.logIndex;
}

export function identityOf({ address, topics, data, transactionHash, logIndex }: RawLog): string {
  return `${address} ${topics} ${data} ${transactionHash} ${logIndex}`;
}

function inChainOrder(logs: ChainLog[]): ChainLog[] {
  const ascends = (log: ChainLog, i: number) => i === 0 || compareLogs(logs[i - 1] as ChainLog, log) < 0;
  // Only logs in the same place can be copies.
  if (logs.every(ascends) || logs.sort(compareLogs).every(ascends)) return logs;
  const distinct = new Map(logs.map((log) => [`${log.transactionIndex} ${identityOf(log)}`, log]));
  return [...distinct.values()].sort(compareLogs);
}

/** Joins answers into ascending blocks, each with its logs in the chain's order and without exact copies. */
export function mergeBlocks(answers: readonly (readonly LogBlock[])[]): LogBlock[] {
  const byNumber = new Map<number, LogBlock[]>();
  for (const block of answers.flat()) {
    const pieces = byNumber.get(block.number);
    if (!pieces) byNumber.set(block.number, [block]);
    else if (pieces[0]?.hash === block.hash) pieces.push(block);
    else throw otherBranch(block.number);
  }
  return Array.from(byNumber.values(), (pieces) => {
    const { number, hash, timestamp, logs } = pieces[0] as LogBlock;
    const all = pieces.length === 1 ? logs : pieces.flatMap((piece) => piece.logs);
    return { number, hash, timestamp, logs: inChainOrder(all) };
  }).sort((a, b) => a.number - b.number);
}
