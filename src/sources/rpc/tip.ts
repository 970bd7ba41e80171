import type { LogFilter, RawBlock } from "../../extract/extractor.js";
import type { Facts } from "../../extract/facts.js";
import type { BlockRecord } from "../../extract/record.js";
import { Watchlist } from "../../extract/watchlist.js";
import type { BlockHeader } from "../../rows/row.js";
import { type LinkedHeader, otherBranch, plainHeader } from "./answers.js";
import { type Branch, digestOf, eventCountOf, type HeldBlock } from "./branch.js";
import { asFailure, Failure } from "./failure.js";
import { callGetters } from "./getters.js";
import { checkAnchor, fetchHeader, fetchHeaders, isVouchedFor } from "./headers.js";
import type { ReadContext } from "./history.js";
import { type LogBlock, mergeBlocks } from "./log-blocks.js";
import { remainder } from "./log-reader.js";
import type { Patience } from "./patience.js";
import type { Job } from "./pool.js";

/** New blocks in one update. */
const MAX_STEP = 500;
/** A longer run of blocks is read by range, and checked against its hashes. */
const MAX_BY_HASH = 16;
const FORK_SEARCH_STEP = 16;
/** What it takes to move to another branch: so many answers without our tip, or a head so far above it. */
const NEW_BRANCH = { probes: 3, margin: 1 };
const LEFT_BRANCH = { probes: 24, margin: 4 };
const STALLED_MS = 15_000;
/** Providers omit logs far more often than they invent them, so fewer logs are believed only after this many answers. */
const DOUBTS = 8;

/** What changed in the reader's branch. */
export interface Step {
  readonly keep: number;
  readonly blocks: readonly BlockRecord[];
}

/** Moves the reader's unfinalized blocks: on to a new head, over to another branch, and into finality. */
export class Tip {
  readonly #job: Job;
  readonly #watchlist: Watchlist;
  /** The heights of the blocks that we have undone, by hash. */
  readonly #left = new Map<string, number>();
  #grewAt = 0;
  #doubts = { hash: "", count: 0 };

  constructor(
    private readonly context: ReadContext,
    private readonly branch: Branch,
    private readonly facts: Facts,
    patience: Patience,
  ) {
    this.#watchlist = new Watchlist(context.pool.settings.project, facts);
    this.#job = { signal: context.signal, atTip: patience };
  }

  /**
   * Goes towards the head, but not past `limit`. Only a conflicting hash is a reorg; a low head never is.
   * The reader may leave once it has `lastBlock`, so that block's logs are asked for twice beforehand.
   */
  async follow(head: LinkedHeader, limit: number, lastBlock: number): Promise<Step | undefined> {
    const { branch } = this;
    const { pool, extractor } = this.context;
    const number = Math.min(head.number, limit, branch.tip + MAX_STEP);
    if (number < branch.base || (number === branch.base && !branch.anchor)) return undefined;
    const target = number === head.number ? head : await fetchHeader(pool, this.#job, number);
    if (target.hash === branch.headerAt(number)?.hash) return undefined;
    const headers = (await this.#pathTo(target)).map(plainHeader);
    if (await this.#stays(headers[0] as BlockHeader, head)) return undefined;
    return this.#deliver(headers, number === lastBlock ? await this.#logsOf(headers, extractor.filter()) : []);
  }

  /**
   * Reads blocks that the reader has once more, as far as one request goes. Other events are a reorg at their height.
   * If all is the same and `final` is set, the blocks become final. Gives nothing where it could not tell.
   */
  async recheck(from: number, to: number, final: boolean): Promise<Step | undefined> {
    const { branch } = this;
    const { logs, extractor } = this.context;
    const { last, blocks } = await logs.range({ ...this.#job, filter: extractor.filter(), span: { from, to }, final });
    if ([last, ...blocks].some(({ number, hash }) => hash !== branch.headerAt(number)?.hash)) return undefined;
    const logsAt = new Map(blocks.map(({ number, logs }) => [number, logs]));
    for (const held of branch.above(from - 1, last.number)) {
      const { number, hash } = held.header;
      const events = this.#watchlist.eventsOf(number, logsAt.get(number) ?? [], Infinity);
      if (digestOf(events) === held.digest) {
        held.rechecked = true;
        if (hash === this.#doubts.hash) this.#doubts.count = 0;
        if (final) branch.finalize(held.header);
        continue;
      }
      return this.#believesChange(held, events.length) ? this.#deliverAgain(number, blocks) : undefined;
    }
    return { keep: branch.tip, blocks: [] };
  }

  /** Counts one more answer that differs from what the reader has. */
  #believesChange({ header: { hash }, digest }: HeldBlock, eventCount: number): boolean {
    const count = hash === this.#doubts.hash ? this.#doubts.count + 1 : 1;
    const isDoubted = eventCount < eventCountOf(digest) && count < DOUBTS;
    this.#doubts = { hash, count: isDoubted ? count : 0 };
    return !isDoubted;
  }

  /** Replaces a block whose logs have changed, and all after it. */
  #deliverAgain(first: number, inHand: readonly LogBlock[]): Promise<Step> {
    this.context.pool.settings.log.warn("The node has changed a block's logs, so it is read again.", { block: first });
    const headers = this.branch.above(first - 1).map(({ header }) => header);
    const known = inHand.filter(({ number }) => number >= first);
    return this.#deliver(headers, known);
  }

  /**
   * Keeps backends that disagree from making us flap. While any of them has our tip, another branch must be longer to win,
   * and one that we have left before must be clearly longer, unless ours has stopped growing.
   */
  async #stays(first: BlockHeader, head: BlockHeader): Promise<boolean> {
    const { pool } = this.context;
    const ours = this.branch.headerAt(this.branch.tip);
    if (!ours || first.number > ours.number) return false;
    const { probes, margin } = this.#left.has(first.hash) ? LEFT_BRANCH : NEW_BRANCH;
    const stalled = pool.settings.clock.steadyNow() - this.#grewAt > STALLED_MS;
    return head.number < ours.number + (stalled ? 1 : margin) && isVouchedFor(pool, this.#job, ours, probes);
  }

  /** The headers from just after the fork, or after our tip, up to the target. */
  async #pathTo(target: LinkedHeader): Promise<LinkedHeader[]> {
    const { branch } = this;
    const path = [target];
    let fetched: LinkedHeader[] = [];
    for (let child = target; child.number > branch.base; path.push(child)) {
      const number = child.number - 1;
      const ours = branch.headerAt(number);
      if (ours?.hash === child.parentHash || (number === branch.base && !ours)) return path.reverse();
      if (number === branch.base) break;
      if (fetched.length === 0) {
        const first = number > branch.tip ? branch.tip + 1 : Math.max(branch.base + 1, number - FORK_SEARCH_STEP + 1);
        const wanted = Array.from({ length: number - first + 1 }, (_, i) => first + i);
        fetched = await fetchHeaders(this.context.pool, this.#job, wanted);
      }
      const parent = fetched.pop() as LinkedHeader;
      if (parent.hash !== child.parentHash) throw otherBranch(number);
      child = parent;
    }
    await checkAnchor(this.context.pool, this.#job, branch.anchor as BlockHeader);
    throw otherBranch(branch.base);
  }

  /** Extracts consecutive blocks and makes them the branch's end. `known` are logs already in hand. */
  async #deliver(headers: readonly BlockHeader[], known: readonly LogBlock[] = []): Promise<Step> {
    const { pool, extractor } = this.context;
    const keep = (headers[0] as BlockHeader).number - 1;
    let found = known;
    let asked: Set<string> | undefined;
    const blocks = async (filter: LogFilter): Promise<RawBlock[]> => {
      found = mergeBlocks([found, await this.#logsOf(headers, asked ? remainder(filter, asked) : filter)]);
      asked = new Set(filter.addresses);
      const logsAt = new Map(found.map(({ number, logs }) => [number, logs]));
      return headers.map((header) => ({ header, logs: logsAt.get(header.number) ?? [] }));
    };
    let records: BlockRecord[];
    try {
      records = await extractor.extract(keep, { blocks, call: (calls) => callGetters(pool, this.#job, calls) });
    } catch (error) {
      // The reader stays on its branch, so what was learned there must be known again.
      this.facts.forgetAbove(keep);
      for (const { header, facts } of this.branch.above(keep)) {
        for (const entry of facts) this.facts.add(header.number, entry);
      }
      throw error;
    }
    for (const { header } of this.branch.replace(keep, records)) this.#left.set(header.hash, header.number);
    for (const [hash, number] of this.#left) if (number <= this.branch.base) this.#left.delete(hash);
    this.#grewAt = pool.settings.clock.steadyNow();
    return { keep, blocks: records };
  }

  async #logsOf(headers: readonly BlockHeader[], filter: LogFilter): Promise<LogBlock[]> {
    const { logs } = this.context;
    if (headers.length <= MAX_BY_HASH) {
      const blocks = await logs.byHash(this.#job, headers, filter).catch(asFailure);
      if (!(blocks instanceof Failure)) return blocks;
      // Some nodes take no hash in a filter.
      if (blocks.kind !== "refused" && blocks.kind !== "invalid_params") throw blocks;
    }
    const first = (headers[0] as BlockHeader).number;
    const to = first + headers.length - 1;
    const found: LogBlock[][] = [];
    for (let from = first; from <= to; ) {
      const { last, blocks } = await logs.range({ ...this.#job, filter, span: { from, to }, final: false });
      const stray = [last, ...blocks].find(({ number, hash }) => hash !== headers[number - first]?.hash);
      if (stray) throw otherBranch(stray.number);
      found.push(blocks);
      from = last.number + 1;
    }
    return found.flat();
  }
}
