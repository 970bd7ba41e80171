import { Extractor } from "../../extract/extractor.js";
import { Facts } from "../../extract/facts.js";
import type { BlockRecord } from "../../extract/record.js";
import type { ChainUpdate, ReadOptions } from "../source.js";
import { Branch } from "./branch.js";
import { asFailure, Failure } from "./failure.js";
import { checkAnchor } from "./headers.js";
import type { Heads, View } from "./heads.js";
import { type ReadContext, readHistory } from "./history.js";
import { LogReader } from "./log-reader.js";
import { Patience } from "./patience.js";
import { type Pool, TIP_TRIES } from "./pool.js";
import { SETTLE_MS, Settling } from "./settling.js";
import { type Step, Tip } from "./tip.js";

/** Bounds the memory and the journal of a chain whose finality has stalled, and so the depth of a reorg. */
const MAX_UNFINALIZED = 50_000;
/** Checks of old blocks wait this long for each new one, so that they take no time from its delivery. */
const DELIVERY_MS = 50;

/** One read: looks at the head, brings the reader's branch up to it, and waits, over and over. */
export class Follower {
  readonly #context: ReadContext;
  readonly #branch: Branch;
  readonly #tip: Tip;
  readonly #settling: Settling;
  /** Of blocks that were final or ours. A height alone may have settled on a branch that was dropped unseen. */
  readonly #known: Settling;
  readonly #patience: Patience;
  readonly #to: number;
  #head = -1;
  #reported = "";
  /** Until the next look at the head. */
  #waitMs = 0;
  /** A reorg that a reader of final blocks gets only once its blocks are final. */
  #withheld: Step | undefined;

  constructor(
    private readonly pool: Pool,
    private readonly heads: Heads,
    private readonly options: ReadOptions,
  ) {
    const { project, clock } = pool.settings;
    const facts = new Facts(options.position.facts);
    const extractor = new Extractor(project, facts);
    this.#context = { pool, logs: new LogReader(pool, heads), extractor, signal: options.signal };
    this.#branch = new Branch(options.position, project.deploymentBlock);
    this.#patience = new Patience(pool.health);
    this.#tip = new Tip(this.#context, this.#branch, facts, this.#patience);
    this.#settling = new Settling(clock);
    this.#known = new Settling(clock);
    this.#to = options.to ?? Infinity;
  }

  async *updates(): AsyncGenerator<ChainUpdate> {
    const { signal } = this.options;
    const patience = this.#patience;
    try {
      for (let failures = 0; this.#branch.base < this.#to || !this.#reported; ) {
        const { pushes } = this.heads;
        try {
          for await (const step of this.#steps(await this.heads.look({ signal, atTip: patience }), pushes)) {
            const update = this.#report(step);
            if (step.blocks.length > 0) patience.reset();
            if (update) yield update;
          }
        } catch (error) {
          await patience.endure(asFailure(error), TIP_TRIES + failures++, signal);
          continue;
        }
        failures = 0;
        patience.reset();
        if (this.#branch.base < this.#to) await this.heads.wait(this.#waitMs, pushes, signal);
      }
    } finally {
      patience.reset(false);
    }
  }

  /** Acts on one view of the chain, which was asked for after so many pushed heads. */
  async *#steps({ head, finalized }: View, pushes: number): AsyncGenerator<Step> {
    const branch = this.#branch;
    const { pollIntervalMs } = this.pool.settings;
    const settled = this.#settling.upTo(head);
    const known = this.#known.upTo({ ...head, number: Math.max(finalized, branch.tip) });
    const final = Math.min(finalized, settled, known, this.#to);
    this.#waitMs = 0;
    this.#head = head.number;

    // A new block comes before checks of old ones, unless there is final history to catch up on.
    if (branch.tip < final) yield* this.#finalize(final);
    if (branch.held.length === 0 && branch.base < final) {
      yield* this.#history(final);
      return;
    }
    const room = branch.base + MAX_UNFINALIZED;
    const before = branch.tip;
    const step = await this.#tip.follow(head, Math.min(this.#limit(final, settled), room), this.#to);
    if (step) yield step;
    const restMs =
      step && branch.tip === head.number ? Math.min(DELIVERY_MS * step.blocks.length, pollIntervalMs / 2) : 0;
    if (step && step.keep < before) {
      for (const settling of [this.#settling, this.#known]) settling.restart(step.keep);
      this.#waitMs = restMs;
      return;
    }
    if (restMs > 0) await this.heads.wait(restMs, pushes, this.options.signal);
    yield* this.#finalize(final);
    const correction = await this.#recheckSettled(final, Math.min(settled, head.number));
    yield correction ?? { keep: branch.tip, blocks: [] };

    if (branch.tip >= room) {
      const trouble = `has finalized none of ${MAX_UNFINALIZED} blocks (set "finality" in the manifest)`;
      throw new Failure("bad_answer", trouble);
    }
    const hasMoreAtOnce = (step || correction) && branch.tip < Math.min(head.number, this.#limit(final, settled));
    const isSettling = settled < head.number || known < finalized;
    if (!hasMoreAtOnce) this.#waitMs = Math.min(pollIntervalMs, isSettling ? SETTLE_MS : Infinity) - restMs;
  }

  /** Reads blocks a second time once they have settled. Those up to `final` are left to `#finalize`. */
  async #recheckSettled(final: number, settled: number): Promise<Step | undefined> {
    const { held, tip } = this.#branch;
    const from = held.find(({ rechecked }) => !rechecked)?.header.number ?? Infinity;
    const to = Math.min(settled, tip);
    return final < from && from <= to ? this.#tip.recheck(from, to, false) : undefined;
  }

  /** The last block to deliver now. The reader may leave once it has `to`, so all before it is read twice first. */
  #limit(final: number, settled: number): number {
    if (this.options.finalOnly) return final;
    const { tip, held } = this.#branch;
    const ready = settled >= this.#to && tip >= this.#to - 1 && held.every(({ rechecked }) => rechecked);
    return ready || tip >= this.#to ? this.#to : this.#to - 1;
  }

  /** Makes the reader's blocks final, as far as a second answer bears them out. */
  async *#finalize(final: number): AsyncGenerator<Step> {
    const branch = this.#branch;
    while (branch.base < Math.min(final, branch.tip)) {
      const step = await this.#tip.recheck(branch.base + 1, Math.min(final, branch.tip), true);
      if (!step) return;
      yield step;
      if (step.blocks.length > 0) return;
    }
  }

  async *#history(final: number): AsyncGenerator<Step> {
    const branch = this.#branch;
    if (branch.anchor) await checkAnchor(this.pool, this.options, branch.anchor);
    for await (const blocks of readHistory(this.#context, branch.base + 1, final, this.options.stops ?? [])) {
      const keep = branch.base;
      branch.finalize((blocks.at(-1) as BlockRecord).header);
      yield { keep, blocks };
    }
  }

  /** Gives nothing if the reader would learn nothing. */
  #report(step: Step): ChainUpdate | undefined {
    const earlier = this.#withheld;
    const keep = Math.min(step.keep, earlier?.keep ?? Infinity);
    const blocks = earlier
      ? [...earlier.blocks.filter(({ header }) => header.number <= step.keep), ...step.blocks]
      : step.blocks;
    const finalized = this.#branch.base;
    const unfinalized = this.options.finalOnly && blocks.some(({ header }) => header.number > finalized);
    this.#withheld = unfinalized ? { keep, blocks } : undefined;
    const head = Math.max(this.#head, this.#branch.anchor || this.#branch.held.length > 0 ? this.#branch.tip : -1);
    const heights = `${head} ${finalized}`;
    if (unfinalized || (blocks.length === 0 && heights === this.#reported)) return undefined;
    this.#reported = heights;
    return { keep, blocks, finalized, head, cursor: this.#branch.cursor };
  }
}
