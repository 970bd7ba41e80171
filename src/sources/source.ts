import type { PinnedCall } from "../extract/extractor.js";
import type { StoredFact } from "../extract/facts.js";
import type { BlockRecord } from "../extract/record.js";
import type { Answer } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";

/** Where a reader of the chain stands. */
export interface Position {
  /** The newest final block that it has. Absent at first, when reading starts at the project's deployment. */
  readonly anchor: BlockHeader | undefined;
  /** The unfinalized blocks that it has after the anchor, in ascending order. */
  readonly unfinalized: readonly BlockHeader[];
  /** What extraction learned in all those blocks, oldest first. */
  readonly facts: readonly StoredFact[];
  /** The `cursor` of the last update that it applied. */
  readonly cursor?: string;
}

/** History, a new block, a reorg and a step of finality are all this: keep the blocks up to `keep`, then add `blocks`. */
export interface ChainUpdate {
  /** Below the reader's newest block on a reorg, and then `blocks` starts with the replacement, where the source has it. */
  readonly keep: number;
  /** Ascending. Final blocks without logs may be left out, but never the last that the update covers, nor a stop. */
  readonly blocks: readonly BlockRecord[];
  /** The reader's blocks up to this one, those of this update included, are canonical and final. It never falls. */
  readonly finalized: number;
  /** The chain's newest block, as far as the source knows. */
  readonly head: number;
  /** The source's own bookmark, stored with the update. */
  readonly cursor?: string;
}

export interface ReadOptions {
  readonly position: Position;
  /** No later block is delivered, and the updates end once this one is final. */
  readonly to?: number;
  /** Deliver final blocks only. */
  readonly finalOnly?: boolean;
  /** Blocks that need a record even if they have no logs, because a stream opens there. */
  readonly stops?: readonly number[];
  /** Ends the updates without an error. */
  readonly signal: AbortSignal;
}

export interface Heights {
  readonly head: number;
  readonly finalized: number;
}

/** A source retries what may pass, and throws a `BlockrowsError` for the rest, a reorg below the anchor included. */
export interface Source {
  /** Also checks that the source serves the project's chain. A finalized block below `wanted` is asked for again. */
  heights(signal: AbortSignal, wanted?: number): Promise<Heights>;
  /** Reads ahead by a bounded amount. Several reads may run at once. An update's blocks last until the next is asked for. */
  read(options: ReadOptions): AsyncIterable<ChainUpdate>;
  /** Absent where the source cannot call getters. */
  readonly getters?: {
    header(block: number, signal: AbortSignal): Promise<BlockHeader>;
    call(calls: readonly PinnedCall[], signal: AbortSignal): Promise<readonly Answer[]>;
  };
  close(): Promise<void>;
}
