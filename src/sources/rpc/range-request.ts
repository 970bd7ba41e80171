import type { LogFilter } from "../../extract/extractor.js";
import type { BlockHeader } from "../../rows/row.js";
import { release } from "../../support/release.js";
import { headerCall, otherBranch, readHeader, toQuantity } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";
import type { FinalityProof } from "./finality.js";
import { chunks } from "./limit.js";
import { type LogBlock, mergeBlocks, readLogs } from "./log-blocks.js";
import type { RpcCall, SendOptions } from "./wire.js";

/** Without batches nothing ties logs to a header, so a range's empty tail is asked for this many more times. */
const TAIL_RECHECKS = { old: 2, recent: 6, uneven: 24 };
/** An answer with a multiple of this many logs may have been cut at a limit, with no error. */
const ROUND_COUNT = 100;

/** The parameters of `eth_getLogs` that say which logs. */
export interface NodeFilter {
  readonly address?: readonly string[];
  readonly topics?: readonly (readonly string[])[];
}

export interface RangeLogs {
  /** The last block covered, as the backend that sent the logs has it. */
  readonly last: BlockHeader;
  readonly blocks: LogBlock[];
}

export function nodeFilters({ addresses, topics, anyEmitterTopics }: LogFilter, addressesAtOnce: number): NodeFilter[] {
  const byAddress = chunks(addresses, addressesAtOnce).map((address) => ({
    address,
    ...(topics && { topics: [topics] }),
  }));
  return anyEmitterTopics.length > 0 ? [...byAddress, { topics: [anyEmitterTopics] }] : byAddress;
}

export function logsCall(from: number, to: number, filter: NodeFilter): RpcCall {
  return ["eth_getLogs", { fromBlock: toQuantity(from), toBlock: toQuantity(to), ...filter }];
}

/**
 * One try at a range on one endpoint. A backend that is behind answers short with no error,
 * so each batch starts with witnesses: the range's last header, and perhaps a proof that it is final.
 */
export class RangeRequest {
  readonly #witnesses: readonly RpcCall[];

  constructor(
    private readonly endpoint: Endpoint,
    private readonly from: number,
    private readonly to: number,
    private readonly proof: FinalityProof | undefined,
    private readonly options: SendOptions,
  ) {
    this.#witnesses = proof ? [proof.call, headerCall(to)] : [headerCall(to)];
  }

  async read(filters: readonly NodeFilter[]): Promise<RangeLogs> {
    const { endpoint, options } = this;
    const room = endpoint.batch.value - this.#witnesses.length;
    if (room < 1 || filters.length <= room) return this.#readGroup(filters);
    const groups = chunks(filters, room).map((group) => endpoint.insist(options.signal, () => this.#readGroup(group)));
    const answers = await Promise.all(groups);
    const { last } = answers[0] as RangeLogs;
    if (answers.some((answer) => answer.last.hash !== last.hash)) throw otherBranch(this.to);
    return { last, blocks: mergeBlocks(answers.map(({ blocks }) => blocks)) };
  }

  async #readGroup(filters: readonly NodeFilter[]): Promise<RangeLogs> {
    const { endpoint, from, to, proof } = this;
    const calls = [...this.#witnesses, ...filters.map((filter) => logsCall(from, to, filter))];
    const { results, together } = await endpoint.send(calls, {
      ...this.options,
      divisible: to > from,
      witnesses: this.#witnesses.length,
    });
    const replies = results.slice(this.#witnesses.length);
    const last = readHeader(results[this.#witnesses.length - 1], to);
    if (proof && proof.read(results[0]) < to) throw new Failure("missing_block", `has not finalized block ${to}`);
    const lists = filters.map(async (filter, i) => {
      const blocks = mergeBlocks([readLogs(replies[i], filter, from, last)]);
      if (release(replies[i] as unknown[]) % ROUND_COUNT === 0) await this.#checkUncut(filter, blocks, last);
      return together ? blocks : this.#withTail(filter, blocks, last);
    });
    const all = await Promise.all(lists);
    return { last, blocks: all.length === 1 ? (all[0] as LogBlock[]) : mergeBlocks(all) };
  }

  async #checkUncut(filter: NodeFilter, blocks: readonly LogBlock[], last: BlockHeader): Promise<void> {
    const end = blocks.at(-1);
    if (!end || this.from === this.to) return;
    // A block that fills the answer alone would fill the next one too.
    const start = blocks.length === 1 ? end.number + 1 : end.number;
    const rest = start > this.to ? [] : await this.#readFrom(start, filter, last);
    if (rest.some(({ number, logs }) => number > end.number || logs.length > end.logs.length)) {
      throw new Failure("too_many_results", "cut a list of logs short");
    }
  }

  async #withTail(filter: NodeFilter, answer: LogBlock[], last: BlockHeader): Promise<LogBlock[]> {
    const { endpoint } = this;
    let blocks = answer;
    for (let i = 0; i < TAIL_RECHECKS[endpoint.uneven ? "uneven" : this.proof ? "recent" : "old"]; i++) {
      const next = (blocks.at(-1)?.number ?? this.from - 1) + 1;
      if (next > this.to) break;
      const tail = await this.#readFrom(next, filter, last);
      endpoint.uneven ||= tail.length > 0;
      blocks = blocks.concat(tail);
    }
    return blocks;
  }

  #readFrom(from: number, filter: NodeFilter, last: BlockHeader): Promise<LogBlock[]> {
    const { endpoint, to } = this;
    const { signal } = this.options;
    return endpoint.insist(signal, async () => {
      const { results } = await endpoint.send([logsCall(from, to, filter)], { signal, divisible: to > this.from });
      return mergeBlocks([readLogs(results[0], filter, from, last)]);
    });
  }
}
