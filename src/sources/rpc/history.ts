import type { Extractor, LogFilter, PinnedCall, RawBlock, Stretch } from "../../extract/extractor.js";
import type { BlockRecord } from "../../extract/record.js";
import type { BlockHeader } from "../../rows/row.js";
import { sleep } from "../../support/clock.js";
import { release } from "../../support/release.js";
import { otherBranch, plainHeader } from "./answers.js";
import { callGetters } from "./getters.js";
import { fetchHeaders } from "./headers.js";
import { type LogBlock, mergeBlocks } from "./log-blocks.js";
import type { LogReader } from "./log-reader.js";
import type { Pool } from "./pool.js";
import type { RangeLogs } from "./range-request.js";
import { type Range, ReadAhead } from "./read-ahead.js";
import { Scope } from "./scope.js";

/** What the parts of one read share. */
export interface ReadContext {
  readonly pool: Pool;
  readonly logs: LogReader;
  readonly extractor: Extractor;
  readonly signal: AbortSignal;
}

/** A discovered contract has too many logs for the stretch, which starts again shorter. */
class Shortened extends Error {}

/** Reads final blocks, a stretch at a time. Each list of records ends with the last block that it covers. */
export async function* readHistory(context: ReadContext, from: number, to: number, stops: readonly number[]) {
  const { pool, logs, extractor } = context;
  const scope = new Scope(context.signal);
  const { signal } = scope;
  const ahead = new ReadAhead(logs, pool.endpoints.length, from, to, extractor.filter(), signal);
  try {
    for (let next = from; next <= to; ) {
      const stretch = new FinalStretch(pool, ahead, await ahead.peek(), stops, signal);
      let records: BlockRecord[];
      try {
        records = await extractor.extract(next - 1, stretch);
      } catch (error) {
        if (error instanceof Shortened) continue;
        throw error;
      }
      next = stretch.to + 1;
      ahead.advance(stretch.to);
      stretch.release();
      yield records;
      release(records);
      // Lets requests out and answers in. Little is alive now, so it is also the cheapest moment to collect garbage.
      await sleep(pool.settings.clock, 0, signal);
    }
  } finally {
    scope.end();
  }
}

class FinalStretch implements Stretch {
  readonly to: number;
  readonly #ends: readonly number[];
  readonly #headers = new Map<number, BlockHeader>();
  #answers: readonly RangeLogs[] = [];

  constructor(
    private readonly pool: Pool,
    private readonly ahead: ReadAhead,
    private readonly ranges: readonly Range[],
    private readonly stops: readonly number[],
    private readonly signal: AbortSignal,
  ) {
    this.#ends = ranges.map(({ to }) => to);
    this.to = this.#ends.at(-1) as number;
  }

  async blocks(filter: LogFilter): Promise<RawBlock[]> {
    this.ahead.widen(filter, this.ranges.length);
    const answers = await Promise.all(this.ranges.map(({ parts }) => Promise.all(parts)));
    if (this.ranges.some(({ to }, i) => to !== this.#ends[i])) throw new Shortened();
    this.#answers = answers.flat();
    const blocks = answers.flatMap((parts, i) => this.#join(parts, this.#ends[i] as number));
    const numbers = new Set(blocks.map(({ number }) => number));
    const from = (this.ranges[0] as Range).from;
    const empty = [...new Set([...this.stops, this.to])]
      .filter((number) => number >= from && number <= this.to && !numbers.has(number))
      .map((number) => ({ number, hash: undefined, timestamp: undefined, logs: [] }));
    const all = [...blocks, ...empty].sort((a, b) => a.number - b.number);
    const undated = all.filter(({ number, timestamp }) => timestamp === undefined && !this.#headers.has(number));
    const headers = await fetchHeaders(
      this.pool,
      { signal: this.signal },
      undated.map(({ number }) => number),
    );
    for (const [i, header] of headers.entries()) {
      if ((undated[i]?.hash ?? header.hash) !== header.hash) throw otherBranch(header.number);
      this.#headers.set(header.number, plainHeader(header));
    }
    return all.map(({ number, hash, timestamp, logs }) => ({
      header: this.#headers.get(number) ?? ({ number, hash, timestamp } as BlockHeader),
      logs,
    }));
  }

  call(calls: readonly PinnedCall[]) {
    return callGetters(this.pool, { signal: this.signal }, calls);
  }

  release(): void {
    for (const { blocks } of this.#answers) release(blocks);
  }

  /** Parts that were read before the range shrank reach further than it. */
  #join(parts: readonly RangeLogs[], to: number): LogBlock[] {
    for (const { last } of parts) {
      if (last.number !== to) continue;
      if ((this.#headers.get(to) ?? last).hash !== last.hash) throw otherBranch(to);
      this.#headers.set(to, plainHeader(last));
    }
    const lists = parts
      .map(({ blocks }) => blocks.filter(({ number }) => number <= to))
      .filter(({ length }) => length > 0);
    return lists.length > 1 ? mergeBlocks(lists) : (lists[0] ?? []);
  }
}
