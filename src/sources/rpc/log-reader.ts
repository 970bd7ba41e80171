import type { LogFilter } from "../../extract/extractor.js";
import type { BlockHeader } from "../../rows/row.js";
import { otherBranch, readHeader } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { asFailure, Failure, type FailureKind } from "./failure.js";
import type { Heads } from "./heads.js";
import { chunks } from "./limit.js";
import { identityOf, type LogBlock, mergeBlocks, readLogs } from "./log-blocks.js";
import type { Job, Pool } from "./pool.js";
import { logsCall, type NodeFilter, nodeFilters, type RangeLogs, RangeRequest } from "./range-request.js";
import type { RpcCall, SendOptions } from "./wire.js";

/** Within this of its finalized block, a backend must show that the range is final on its own branch. */
const NEAR_FINALITY = 1024;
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

interface Attempt extends Job {
  readonly filter: LogFilter;
  readonly from: number;
  readonly blocks: number;
  /** Of the same work, before this try. */
  readonly failures: number;
}

/** Reads logs from whichever endpoint will serve them, in requests that fit its limits. */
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
      const { from, to } = span;
      const read = (one: Endpoint) => {
        const mustProve = query.final && to > one.finalized - NEAR_FINALITY;
        const request = new RangeRequest(one, from, to, mustProve ? this.heads.finality.proof(one) : undefined, query);
        return this.#adapting(one, { ...query, from, blocks: size, failures }, (filters) => request.read(filters));
      };
      return crossCheck ? this.#crossCheck(endpoint, read) : read(endpoint);
    });
  }

  /** Reads the logs of consecutive blocks by their hashes. */
  byHash(job: Job, headers: readonly BlockHeader[], filter: LogFilter): Promise<LogBlock[]> {
    const last = headers.at(-1) as BlockHeader;
    return this.pool.run(job, (endpoint, failures) =>
      this.#adapting(endpoint, { ...job, filter, from: last.number, blocks: 1, failures }, async (filters) => {
        const asked = headers.flatMap((header) => filters.map((one) => ({ header, one })));
        const calls = asked.map(({ header, one }): RpcCall => ["eth_getLogs", { blockHash: header.hash, ...one }]);
        const results = await sendWitnessed(endpoint, last, calls, job);
        return mergeBlocks(asked.map(({ header, one }, i) => readLogs(results[i], one, header.number, header)));
      }),
    );
  }

  /** Learns the endpoint's limits. Whatever its words, a request that keeps failing gets fewer blocks, then fewer addresses. */
  async #adapting<T>(
    endpoint: Endpoint,
    attempt: Attempt,
    read: (filters: readonly NodeFilter[]) => Promise<T>,
  ): Promise<T> {
    const { filter, blocks, failures } = attempt;
    const addresses = endpoint.addresses.next(Math.max(1, filter.addresses.length));
    const probing = { blocks: blocks > endpoint.blocks.value, addresses: addresses > endpoint.addresses.value };
    try {
      const result = await read(nodeFilters(filter, addresses));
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
      } else if (addresses > 1 && (stated || (worded && (await takesOneAddress(endpoint, attempt))))) {
        endpoint.addresses.refused(addresses);
      } else throw failure;
      failure.adapted = stated || worded;
      throw failure;
    }
  }

  /** Asks two endpoints at once, then any others in turn, until two agree. */
  async #crossCheck(first: Endpoint, read: (endpoint: Endpoint) => Promise<RangeLogs>): Promise<RangeLogs> {
    const others = this.pool.endpoints.filter((other) => other !== first).sort((a, b) => +b.well - +a.well);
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

/** Monad answers for a hash that it does not know with an empty list, so every batch must show that it has the block. */
async function sendWitnessed(
  endpoint: Endpoint,
  block: BlockHeader,
  calls: readonly RpcCall[],
  job: Job,
): Promise<unknown[]> {
  const room = () => endpoint.batch.value - 1;
  const sendGroup = async (group: readonly RpcCall[]) => {
    const { results, together } = await endpoint.send([["eth_getBlockByHash", block.hash, false], ...group], {
      ...job,
      witnesses: 1,
    });
    // The endpoint has only now shown its limit.
    if (!together && room() > 0) return sendWitnessed(endpoint, block, group, job);
    if (readHeader(results[0], block.number).hash !== block.hash) throw otherBranch(block.number);
    return results.slice(1);
  };
  if (room() < 1 || calls.length <= room()) return sendGroup(calls);
  const groups = chunks(calls, room()).map((group) => endpoint.insist(job.signal, () => sendGroup(group)));
  return (await Promise.all(groups)).flat();
}

/** Tells a limit on addresses from an outage. */
async function takesOneAddress(endpoint: Endpoint, { filter, from, signal }: Attempt): Promise<boolean> {
  const { results } = await endpoint.send([logsCall(from, from, nodeFilters(filter, 1)[0] as NodeFilter)], { signal });
  return Array.isArray(results[0]);
}

function fingerprint({ last, blocks }: RangeLogs): string {
  // Nodes differ on how they count logs, which is no disagreement about the chain.
  return last.hash + blocks.map(({ hash, logs }) => hash + logs.map((log) => identityOf({ ...log, logIndex: 0 })));
}

/** The part of a filter that remains once the logs of `known` addresses, and of any emitter, are in hand. */
export function remainder(filter: LogFilter, known: ReadonlySet<string>): LogFilter {
  return { ...filter, addresses: filter.addresses.filter((address) => !known.has(address)), anyEmitterTopics: [] };
}
