import type { LogFilter } from "../../extract/extractor.js";
import { type LogReader, remainder } from "./log-reader.js";
import type { RangeLogs } from "./range-request.js";
import { MAX_CONCURRENCY } from "./throttle.js";

/** Small, because a sparse chain costs one more round trip, and a dense one would send tens of megabytes. */
const FIRST_SPAN = 16;
const MAX_GROWTH = 8;
/** How much of their weight earlier answers keep at each new one. */
const MEMORY = 0.6;
/** The size of answer to aim for: large enough to save round trips, small enough to die young in the heap. */
export const TARGET_BYTES = 1.25 * 2 ** 20;
const MAX_AHEAD_BYTES = 16 * 2 ** 20;
const MAX_AHEAD_RANGES = 256;
/** A larger answer stays as bytes until its turn, which spares the garbage collector. A smaller one may be a refusal. */
const PARSE_AT_ONCE_BYTES = 2 ** 17;

/** Final blocks being fetched. Each discovery adds a part, for the new addresses. Any part may lower `to`. */
export class Range {
  readonly parts: Promise<RangeLogs>[] = [];
  /** How many of the known addresses its parts ask for. */
  addresses = 0;
  bytes = 0;
  /** Parts that have not arrived. */
  awaited = 0;
  takeTurn!: () => void;
  readonly turn = new Promise<void>((resolve) => {
    this.takeTurn = resolve;
  });

  constructor(
    readonly from: number,
    public to: number,
  ) {}
}

/** Keeps a bounded amount of history in flight, in ranges that size themselves. */
export class ReadAhead {
  /** Ascending. A range that shrinks leaves a gap, which is filled first. */
  readonly #ranges: Range[] = [];
  /** Only grows, even where extraction starts a stretch again. */
  #filter: LogFilter;
  #span = FIRST_SPAN;
  /** While the span leaps, most of what is asked for would be far too small. */
  #leaping = true;
  #lastBytes = 0;
  /** The sums of the answers so far, of which the older count for less. */
  #recent = { blocks: 0, bytes: 0 };
  #filling = false;

  constructor(
    private readonly logs: LogReader,
    private readonly endpoints: number,
    private next: number,
    private readonly last: number,
    filter: LogFilter,
    private readonly signal: AbortSignal,
  ) {
    this.#filter = filter;
  }

  /** The next ranges: the first once it is read, with those after it that have arrived and fit one stretch. */
  async peek(): Promise<Range[]> {
    this.#fill();
    const first = this.#ranges[0] as Range;
    first.takeTurn();
    await Promise.all(first.parts);
    const taken = [first];
    let { bytes } = first;
    for (const range of this.#ranges.slice(1)) {
      bytes += range.bytes;
      if (range.from !== (taken.at(-1) as Range).to + 1 || range.awaited > 0 || bytes > TARGET_BYTES) break;
      range.takeTurn();
      taken.push(range);
    }
    return taken;
  }

  /** Drops the ranges up to a block, which are done with. */
  advance(to: number): void {
    this.next = to + 1;
    while (this.#ranges[0] && this.#ranges[0].from <= to) this.#ranges.shift();
    this.#fill();
  }

  /** Adds a filter's new addresses to the first `count` ranges, and meanwhile to those whose turn comes soon. */
  widen(filter: LogFilter, count: number): void {
    const added = remainder(filter, new Set(this.#filter.addresses)).addresses;
    this.#filter = { ...this.#filter, addresses: [...this.#filter.addresses, ...added] };
    let bytes = 0;
    for (const [i, range] of this.#ranges.entries()) {
      if (i >= count && bytes > TARGET_BYTES) break;
      if (i >= count) bytes += range.bytes;
      const addresses = this.#filter.addresses.slice(range.addresses);
      if (addresses.length > 0) this.#fetch(range, { ...this.#filter, addresses, anyEmitterTopics: [] });
    }
  }

  #fill(): void {
    if (this.#filling || this.signal.aborted) return;
    this.#filling = true;
    for (let i = 0, from = this.next; from <= this.last; i++) {
      let range = this.#ranges[i];
      if (range?.from !== from) {
        if (i > 0 && !this.#hasRoom(i)) break;
        range = new Range(from, Math.min(from + this.#span - 1, range ? range.from - 1 : this.last));
        this.#ranges.splice(i, 0, range);
        this.#fetch(range, this.#filter);
      }
      from = range.to + 1;
    }
    this.#filling = false;
  }

  /** Ranges beyond a gap wait for it, so they may use up only half of its room. */
  #hasRoom(position: number): boolean {
    const bytesOf = (ranges: Range[]) =>
      ranges.reduce((sum, { bytes, awaited }) => sum + (bytes || (awaited && this.#lastBytes)), 0);
    const before = this.#ranges.slice(0, position);
    const inFlight = before.filter(({ awaited, bytes }) => awaited > 0 && bytes === 0).length;
    return (
      inFlight < (this.#leaping ? 2 : MAX_CONCURRENCY) * this.endpoints &&
      position < MAX_AHEAD_RANGES &&
      bytesOf(before) < MAX_AHEAD_BYTES / 2 + Math.max(0, MAX_AHEAD_BYTES / 2 - bytesOf(this.#ranges.slice(position)))
    );
  }

  #fetch(range: Range, filter: LogFilter): void {
    const isFirst = range.parts.length === 0;
    const planned = this.#span;
    let bytes = 0;
    let arrived = false;
    const arrive = () => {
      if (arrived) return;
      arrived = true;
      range.awaited--;
      range.bytes += bytes;
      if (isFirst) this.#resize(range.to - range.from + 1, planned, bytes);
      this.#fill();
    };
    const onArrival = (size: number) => {
      bytes += size;
      if (size <= PARSE_AT_ONCE_BYTES) return undefined;
      arrive();
      return range.turn;
    };
    range.addresses = this.#filter.addresses.length;
    range.awaited++;
    const part = this.logs.range({
      signal: this.signal,
      filter,
      span: range,
      final: true,
      onArrival,
      onShrink: () => this.#fill(),
    });
    // Its error is thrown when its turn comes.
    part.then(arrive, () => {});
    range.parts.push(part);
  }

  #resize(blocks: number, planned: number, bytes: number): void {
    this.#recent = { blocks: this.#recent.blocks * MEMORY + blocks, bytes: this.#recent.bytes * MEMORY + bytes };
    // A few quiet blocks among busy ones say little, so the span falls by one answer and rises by several.
    const bytesABlock = Math.max(Math.max(1, bytes) / blocks, this.#recent.bytes / this.#recent.blocks);
    const ideal = Math.ceil(TARGET_BYTES / bytesABlock);
    this.#leaping = blocks >= planned && ideal >= blocks * MAX_GROWTH;
    this.#span = Math.min(ideal, Math.max(this.#span, blocks * MAX_GROWTH));
    this.#lastBytes = Math.min(TARGET_BYTES, bytes);
  }
}
