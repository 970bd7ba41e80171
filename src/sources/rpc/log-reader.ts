import type { LogFilter } from "../../extract/extractor.js";
import type { BlockHeader } from "../../rows/row.js";
import { headerCall, otherBranch, readHeader, toQuantity } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { asFailure, Failure, type FailureKind } from "./failure.js";
import type { Heads } from "./heads.js";
import { chunks } from "./limit.js";
import { identityOf, type LogBlock, mergeBlocks, readLogs } from "./log-blocks.js";
import type { Job, Pool } from "./pool.js";
import type { RpcCall, SendOptions } from "./wire.js";

/** Within this of its finalized block, a backend must show that the range is final on its own branch. */
const NEAR_FINALITY = 1024;
/** Without batches nothing ties logs to a header, so a range's empty tail is asked for this many more times. */
const TAIL_RECHECKS = { old: 2, recent: 6, uneven: 24 };
/** Failures of one range that make it shorter, by what they say. */
const SUSPICION: Partial<Record<FailureKind, number>> = {
  timeout: 0,
  refused: 1,
  invalid_params: 1,
  rate_limit: 10,
  missing_block: 10,
  unreachable: Infinity,
};
const USUAL_SUSPICION = 3;

export interface RangeQuery extends Job, Pick<SendOptions, "onArrival"> {
  readonly filter: LogFilter;
  /** `to` is lowered, in place, to what the endpoint takes. */
  readonly span: { readonly from: number; to: number };
  readonly final: boolean;
  /** Told at once when `to` falls. */
  readonly onShrink?: () => void;
}

export interface RangeLogs {
  /** The last block covered, as the backend that sent the logs has it. */
  readonly last: BlockHeader;
  readonly blocks: LogBlock[];
}

/** Reads logs with proof that the backend had their blocks: a header asked for in the same batch. */
export class LogReader {
  constructor(
    private readonly pool: Pool,
    private readonly heads: Heads,
  ) {}

  /** Reads as much of the span, from its start, as one request can. */
  range(query: RangeQuery): Promise<RangeLogs> {
    const { span } = query;
    const crossCheck = query.final && this.pool.settings.crossCheck;
    return this.pool.run(query, async (endpoint, failures) => {
      const asked = crossCheck ? this.pool.endpoints : [endpoint];
      const size = Math.min(...asked.map(({ blocks }) => blocks.next(span.to - span.from + 1)));
      if (span.from + size - 1 < span.to) {
        span.to = span.from + size - 1;
        query.onShrink?.();
      }
      const { to } = span;
      const read = (one: Endpoint) => this.#adapting(one, query, size, failures, (n) => this.#range(one, query, to, n));
      return crossCheck ? this.#crossCheck(endpoint, read) : read(endpoint);
    });
  }

  /** Reads the logs of consecutive blocks by their hashes. */
  byHash(job: Job, headers: readonly BlockHeader[], filter: LogFilter): Promise<LogBlock[]> {
    const last = headers.at(-1) as BlockHeader;
    return this.pool.run(job, (endpoint, failures) =>
      this.#adapting(endpoint, { filter }, 1, failures, async (addressesAtOnce) => {
        const filters = filtersOf(filter, addressesAtOnce);
        const calls = headers.flatMap(({ hash }) =>
          filters.map((one): RpcCall => ["eth_getLogs", { blockHash: hash, ...one }]),
        );
        // Monad answers for a hash that it does not know with an empty list.
        const { results } = await endpoint.send([["eth_getBlockByHash", last.hash, false], ...calls], job);
        if (readHeader(results[0], last.number).hash !== last.hash) throw otherBranch(last.number);
        const headerOf = (i: number) => headers[Math.floor(i / filters.length)] as BlockHeader;
        return mergeBlocks(results.slice(1).map((reply, i) => readLogs(reply, headerOf(i).number, headerOf(i))));
      }),
    );
  }

  /** Learns the endpoint's limits. Whatever its words, a request that keeps failing gets fewer blocks, then fewer addresses. */
  async #adapting<T>(
    endpoint: Endpoint,
    { filter }: { filter: LogFilter },
    blocks: number,
    failures: number,
    read: (addressesAtOnce: number) => Promise<T>,
  ): Promise<T> {
    const addresses = endpoint.addresses.next(Math.max(1, filter.addresses.length));
    const probing = { blocks: blocks > endpoint.blocks.value, addresses: addresses > endpoint.addresses.value };
    try {
      const result = await read(addresses);
      endpoint.blocks.accepted(blocks);
      endpoint.addresses.accepted(addresses);
      return result;
    } catch (error) {
      const failure = asFailure(error);
      const { kind } = failure;
      const stated = kind === "too_many_blocks" || kind === "too_many_results" || kind === "too_many_addresses";
      const worded = kind === "refused" || kind === "invalid_params";
      const probeFailed = worded && (probing.blocks || probing.addresses);
      if (!stated && !probeFailed && failures < (SUSPICION[kind] ?? USUAL_SUSPICION)) throw failure;
      if (blocks > 1 && kind !== "too_many_addresses" && (stated || !probing.addresses)) {
        endpoint.blocks.refused(blocks, failure.limit);
      } else if (addresses > 1 && (stated || worded)) endpoint.addresses.refused(addresses);
      else throw failure;
      failure.adapted = stated || worded;
      throw failure;
    }
  }

  async #range(endpoint: Endpoint, query: RangeQuery, to: number, addressesAtOnce: number): Promise<RangeLogs> {
    const { from } = query.span;
    const proof = query.final && to > endpoint.finalized - NEAR_FINALITY && this.heads.finalityProof(endpoint);
    const witnesses = proof ? [proof.call, headerCall(to)] : [headerCall(to)];
    const options = { ...query, divisible: to > from };
    const ask = async (filters: readonly object[]): Promise<RangeLogs> => {
      const callsFrom = (first: number) =>
        filters.map(
          (one): RpcCall => ["eth_getLogs", { fromBlock: toQuantity(first), toBlock: toQuantity(to), ...one }],
        );
      const { results, together } = await endpoint.send([...witnesses, ...callsFrom(from)], options);
      const last = readHeader(results[witnesses.length - 1], to);
      if (proof && proof.read(results[0]) < to) throw new Failure("missing_block", `has not finalized block ${to}`);
      let blocks = mergeBlocks(results.slice(witnesses.length).map((reply) => readLogs(reply, from, last)));
      const rechecks = () => TAIL_RECHECKS[endpoint.uneven ? "uneven" : proof ? "recent" : "old"];
      for (let i = 0; !together && i < rechecks() && blocks.at(-1)?.number !== to; i++) {
        const first = (blocks.at(-1)?.number ?? from - 1) + 1;
        const tail = await endpoint.send(callsFrom(first), { signal: query.signal, divisible: to > from });
        blocks = mergeBlocks([blocks, ...tail.results.map((reply) => readLogs(reply, first, last))]);
        endpoint.uneven ||= (blocks.at(-1)?.number ?? -1) >= first;
      }
      return { last, blocks };
    };
    const filters = filtersOf(query.filter, addressesAtOnce);
    const groups = filters.length > 0 ? chunks(filters, Math.max(1, endpoint.batch.value - witnesses.length)) : [[]];
    const [first, ...rest] = (await Promise.all(groups.map(ask))) as [RangeLogs, ...RangeLogs[]];
    if (rest.some(({ last }) => last.hash !== first.last.hash)) throw otherBranch(to);
    return rest.length === 0 ? first : { ...first, blocks: mergeBlocks([first, ...rest].map(({ blocks }) => blocks)) };
  }

  /** Asks two endpoints at once, then any others in turn, until two agree. */
  async #crossCheck(first: Endpoint, read: (endpoint: Endpoint) => Promise<RangeLogs>): Promise<RangeLogs> {
    const others = this.pool.endpoints.filter((other) => other !== first).sort((a, b) => +a.resting - +b.resting);
    const ask = (other: Endpoint) => other.attempt(() => read(other)).catch(asFailure);
    const [answer, second] = await Promise.all([read(first), ask(others[0] as Endpoint)]);
    const seen = new Set([fingerprint(answer)]);
    let failure: Failure | undefined;
    for (const [i, other] of others.entries()) {
      const opinion = i === 0 ? second : await ask(other);
      if (opinion instanceof Failure) {
        failure ??= opinion;
        continue;
      }
      const print = fingerprint(opinion);
      if (seen.has(print)) return opinion;
      seen.add(print);
      failure = new Failure("disagreement", `and ${other.label} differ on the logs up to block ${answer.last.number}`);
    }
    throw failure;
  }
}

function filtersOf({ addresses, topics, anyEmitterTopics }: LogFilter, addressesAtOnce: number): object[] {
  const byAddress = chunks(addresses, addressesAtOnce).map((address) => ({
    address,
    ...(topics && { topics: [topics] }),
  }));
  return anyEmitterTopics.length > 0 ? [...byAddress, { topics: [anyEmitterTopics] }] : byAddress;
}

function fingerprint({ last, blocks }: RangeLogs): string {
  // Nodes differ on how they count logs, which is no disagreement about the chain.
  return last.hash + blocks.map(({ hash, logs }) => hash + logs.map((log) => identityOf({ ...log, logIndex: 0 })));
}

/** The part of a filter that remains once the logs of `known` addresses, and of any emitter, are in hand. */
export function remainder(filter: LogFilter, known: ReadonlySet<string>): LogFilter {
  return { ...filter, addresses: filter.addresses.filter((address) => !known.has(address)), anyEmitterTopics: [] };
}
