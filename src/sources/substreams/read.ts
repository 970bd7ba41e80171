import { createRequest } from "@substreams/core";
import type { BlockScopedData, Request } from "@substreams/core/proto";
import type { BlockRecord } from "../../extract/record.js";
import type { Clock } from "../../support/clock.js";
import { TransientError } from "../../support/errors.js";
import { release } from "../../support/release.js";
import { Changes } from "../../support/waiting.js";
import type { ChainUpdate, Heights, ReadOptions } from "../source.js";
import { cursorAt, storeCursor } from "./cursor.js";
import { type Endpoint, hashOf, headerOf } from "./endpoint.js";
import { Follower } from "./follower.js";
import type { Output } from "./output.js";
import { probeHeader } from "./probe.js";

/**
 * History is gathered into updates of this size, or for this long. A live block goes at once.
 * One is decoded while the last is written, and both should still die young in the heap.
 */
const BATCH_BYTES = 2 ** 18;
const BYTES_A_BLOCK = 256;
const LINGER_MS = 100;
/** Stores can take hours to build before the first block. The engine keeps that work, so it counts as progress. */
const LONG_WORK_MS = 30_000;

interface ReadContext {
  readonly endpoint: Endpoint;
  readonly output: Output;
  readonly heights: Heights;
  readonly clock: Clock;
  /** Repeats work that fails with a `TransientError`. */
  retry<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T>;
  /** Reports a failure that is not waited out. */
  onCut(error: TransientError): void;
}

/** One `Source.read`: a task fills the follower from the endpoint, across reconnections, and the reader empties it. */
export class Read {
  readonly #context: ReadContext;
  readonly #to: number;
  /** Blocks that need a record even where history has none, ascending. */
  readonly #stops: readonly number[];
  readonly #finalOnly: boolean;
  readonly #follower: Follower;
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #changes: Changes;
  #head: number;
  #bytes = 0;
  #isLive = false;
  /** For the request, where 0 is none. An unfinalized last block is followed further, until it is final or undone. */
  #stopBlock: number;

  constructor(context: ReadContext, { position, to = Infinity, finalOnly, stops = [], signal }: ReadOptions) {
    const { output, heights } = context;
    this.#context = context;
    this.#to = to;
    this.#stops = [...stops.filter((stop) => stop < to), to].sort((a, b) => a - b);
    this.#finalOnly = finalOnly || to <= heights.finalized;
    this.#stopBlock = this.#finalOnly && to < Infinity ? to + 1 : 0;
    // A stream of final blocks cannot go on from a block that was not.
    const cursor = cursorAt(position, output.hash);
    const resumes = !this.#finalOnly || position.unfinalized.length === 0;
    this.#follower = new Follower(position, resumes ? cursor : undefined, output.project.deploymentBlock);
    this.#signal = AbortSignal.any([signal, this.#stop.signal]);
    this.#changes = new Changes(this.#signal);
    this.#head = heights.head;
  }

  async *updates(): AsyncGenerator<ChainUpdate> {
    let ended = false;
    const filling = this.#fill().finally(() => {
      ended = true;
      this.#changes.announce();
    });
    // Its failure is thrown only after the blocks that came before it.
    const settled = filling.catch(() => {});
    try {
      while (await this.#changes.until(() => ended || this.#follower.hasNews)) {
        if (!this.#follower.hasNews) return await filling;
        if (!(await this.#linger(() => ended))) return;
        const update = this.#take();
        yield update;
        release(update.blocks);
      }
    } finally {
      this.#stop.abort();
      await settled;
    }
  }

  async #linger(hasEnded: () => boolean): Promise<boolean> {
    let isDue = false;
    const timer = setTimeout(() => {
      isDue = true;
      this.#changes.announce();
    }, LINGER_MS);
    const isReady = () => isDue || hasEnded() || this.#isLive || this.#bytes >= BATCH_BYTES;
    return this.#changes.until(isReady).finally(() => clearTimeout(timer));
  }

  #take(): ChainUpdate & { blocks: BlockRecord[] } {
    const { cursor, ...news } = this.#follower.take();
    const blockHash = news.blocks.at(-1)?.header.hash;
    this.#bytes = 0;
    this.#changes.announce();
    const stored = blockHash && storeCursor({ packageHash: this.#context.output.hash, blockHash, cursor });
    return { ...news, head: this.#head, cursor: stored };
  }

  async #fill(): Promise<void> {
    while (this.#follower.finalized < this.#to) await this.#context.retry(() => this.#connect(), this.#signal);
  }

  /** Returns if the stream got anywhere, so that only progress resets the wait between attempts. */
  async #connect(): Promise<void> {
    const follower = this.#follower;
    const { at, finalized } = follower;
    const hasAdvanced = () => follower.at !== at || follower.finalized !== finalized;
    const { clock } = this.#context;
    const startedAt = clock.now();
    let hasWorked = false;
    try {
      for await (const { case: kind, value } of this.#context.endpoint.stream(this.#request(), this.#signal)) {
        if (kind === "blockScopedData") await this.#receive(value);
        else if (kind === "progress") hasWorked = clock.now() - startedAt >= LONG_WORK_MS;
        else if (kind === "blockUndoSignal" && value.lastValidBlock) {
          const { number, id } = value.lastValidBlock;
          follower.undo({ number: Number(number), hash: hashOf(id) }, value.lastValidCursor);
        }
        if (follower.finalized >= this.#to) return;
        this.#changes.announce();
        if (this.#bytes >= BATCH_BYTES) await this.#changes.until(() => this.#bytes < BATCH_BYTES || !follower.hasNews);
      }
      if (this.#stopBlock === 0) throw earlyEnd(follower.at, this.#to);
      // History leaves out empty blocks, so an early end looks like a real one. Only a later block tells them apart.
      this.#stopBlock = 0;
    } catch (error) {
      const gotSomewhere = hasWorked || (follower.cursor && hasAdvanced());
      if (error instanceof TransientError && gotSomewhere) return this.#context.onCut(error);
      throw error;
    }
  }

  #request(): Request {
    const { substreamPackage, moduleName } = this.#context.output;
    const { at, cursor } = this.#follower;
    return createRequest({
      substreamPackage,
      outputModule: moduleName,
      productionMode: true,
      startBlockNum: at + 1,
      startCursor: cursor,
      stopBlockNum: this.#stopBlock,
      finalBlocksOnly: this.#finalOnly,
    });
  }

  async #receive(data: BlockScopedData): Promise<void> {
    const header = headerOf(data);
    const finalHeight = this.#finalOnly ? header.number : Number(data.finalBlockHeight);
    this.#follower.checkGap(Math.min(header.number, this.#to + 1), finalHeight);
    await this.#fillStops(header.number);
    this.#isLive = header.number >= this.#head || header.number > finalHeight;
    this.#head = Math.max(this.#head, header.number);
    if (header.number > this.#to) return this.#follower.finalize(finalHeight);
    // A live block without output has an empty `Any`, and perhaps no module name.
    const bytes = data.output?.mapOutput?.value ?? new Uint8Array();
    this.#follower.add(this.#context.output.recordOf(header, bytes), finalHeight, data.cursor);
    this.#bytes += bytes.length + BYTES_A_BLOCK;
  }

  /** Adds the stops below a block that the stream has passed over, which makes them final and empty. */
  async #fillStops(block: number): Promise<void> {
    const { endpoint, output, retry } = this.#context;
    for (const stop of this.#stops) {
      if (stop <= this.#follower.at || stop >= block) continue;
      const header = await retry(() => probeHeader(endpoint, stop, this.#signal), this.#signal);
      this.#follower.add(output.recordOf(header, new Uint8Array()), stop);
    }
  }
}

function earlyEnd(at: number, to: number): TransientError {
  const unknown = to < Infinity ? `, so the blocks from there to ${to} may have rows` : "";
  return new TransientError(
    `The Substreams endpoint ended the stream after block ${at}${unknown}: try later, or give another endpoint.`,
  );
}
