import type { BlockRecord } from "../../extract/record.js";
import type { BlockHeader } from "../../rows/row.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import type { ChainUpdate, Position } from "../source.js";

interface News extends Pick<ChainUpdate, "keep" | "finalized"> {
  readonly blocks: BlockRecord[];
  /** The endpoint's cursor after the last of the blocks, if it came with one. */
  readonly cursor: string | undefined;
}

/**
 * Turns a stream's blocks and undo signals into updates for a reader. An undo only moves the stream's place back.
 * The reader hears of it with the first block that differs from its own, so an undo or a block sent twice changes nothing.
 */
export class Follower {
  /** The block after which the stream goes on. */
  at: number;
  /** The endpoint's cursor for that place. Without one, a request starts at the next block. */
  cursor: string | undefined;
  finalized: number;
  /** What the reader will hold once it has the news, from its newest final block on. */
  #held: BlockHeader[];
  #keep: number;
  #blocks: BlockRecord[] = [];
  #lastCursor: string | undefined;
  #toldFinalized: number;
  #undoneTo: string | undefined;

  constructor({ anchor, unfinalized }: Position, cursor: string | undefined, firstBlock: number) {
    this.#held = anchor ? [anchor, ...unfinalized] : [...unfinalized];
    this.finalized = anchor?.number ?? firstBlock - 1;
    this.#toldFinalized = this.finalized;
    this.#keep = this.#tip;
    this.at = cursor ? this.#tip : this.finalized;
    this.cursor = cursor;
  }

  get #tip(): number {
    return this.#held.at(-1)?.number ?? this.finalized;
  }

  get hasNews(): boolean {
    return this.#blocks.length > 0 || this.finalized > this.#toldFinalized;
  }

  /** For each block that the stream sends. Only final blocks are ever left out, so those in any other gap may have rows. */
  checkGap(block: number, finalHeight: number): void {
    if (block - 1 > Math.max(this.at, finalHeight)) {
      this.#startOver(`The Substreams endpoint went from block ${this.at} to block ${block}.`);
    }
  }

  add(record: BlockRecord, finalHeight: number, cursor?: string): void {
    const { number, hash } = record.header;
    const held = this.#heldAt(number);
    if (number <= this.finalized) {
      if (held && held.hash !== hash) throw droppedFinal(number);
      return;
    }
    if (held?.hash !== hash) {
      if (number <= this.#tip || this.at < this.#tip) this.#dropBranch(number);
      this.#held.push(record.header);
      this.#blocks.push(record);
      this.#lastCursor = cursor;
    }
    this.at = number;
    this.cursor = cursor;
    this.finalize(finalHeight);
  }

  /** One signal retracts all that is above the last valid block, which history may have left out. */
  undo(lastValid: Pick<BlockHeader, "number" | "hash">, cursor: string): void {
    // Resuming on a fork, the engine (v1.10.8) sends its undo both before its cached history and after it.
    if (lastValid.hash === this.#undoneTo && lastValid.number < this.finalized) return;
    const held = this.#heldAt(lastValid.number);
    const differs = held !== undefined && held.hash !== lastValid.hash;
    const newestKept = differs ? lastValid.number - 1 : lastValid.number;
    if (newestKept < this.finalized) throw droppedFinal(this.finalized);
    if (lastValid.number > this.at) return;
    if (differs) this.#startOver(`The Substreams endpoint undid to a block ${lastValid.number} that it never sent.`);
    this.at = lastValid.number;
    this.#undoneTo = lastValid.hash;
    this.cursor = cursor;
  }

  /** Only what the stream has vouched for can be final. */
  finalize(height: number): void {
    this.finalized = Math.max(this.finalized, Math.min(height, this.at));
  }

  take(): News {
    const news = { keep: this.#keep, blocks: this.#blocks, finalized: this.finalized, cursor: this.#lastCursor };
    const newestFinal = this.#held.findLastIndex(({ number }) => number <= this.finalized);
    this.#held = this.#held.slice(Math.max(0, newestFinal));
    this.#keep = this.#tip;
    this.#blocks = [];
    this.#lastCursor = undefined;
    this.#toldFinalized = this.finalized;
    return news;
  }

  #heldAt(block: number): BlockHeader | undefined {
    return block > this.#tip ? undefined : this.#held.findLast(({ number }) => number === block);
  }

  /** Makes way for a block that the reader lacks. */
  #dropBranch(block: number): void {
    const lastValid = Math.min(this.at, block - 1);
    this.#held = this.#held.filter(({ number }) => number <= lastValid);
    this.#blocks = this.#blocks.filter(({ header }) => header.number <= lastValid);
    this.#keep = Math.min(this.#keep, lastValid);
  }

  #startOver(reason: string): never {
    this.at = this.finalized;
    this.cursor = undefined;
    throw new TransientError(reason);
  }
}

function droppedFinal(block: number): BlockrowsError {
  return new BlockrowsError(
    `The Substreams endpoint dropped block ${block}, which had been final: check the endpoint, then start from a new state directory.`,
  );
}
