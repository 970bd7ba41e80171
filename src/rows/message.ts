import type { Batch } from "./commit.js";
import { endOfBlock } from "./envelope.js";
import type { BlockHeader, Row } from "./row.js";

/** An APPLY or an UNDO, before it is encoded. */
export interface Message {
  readonly action: "APPLY" | "UNDO";
  readonly row: Row;
  /** Set on an UNDO. */
  readonly lastValidGlobalSequence: string | undefined;
  /** Absent in a replay. */
  readonly stream: { readonly id: string; readonly offset: number; readonly commitOffset: number } | undefined;
  readonly createdAt: number;
}

/** What a stream has committed to send. It vouches for nothing until every offset up to `lastOffset` has arrived. */
export interface Head {
  readonly streamId: string;
  readonly chainId: number;
  readonly tables: readonly string[];
  /** The block whose end the stream describes once `lastOffset` is applied. */
  readonly block: BlockHeader;
  readonly finalized: number;
  /** 0 while the stream has no message. */
  readonly lastOffset: number;
  /** The last offset of the opening restore, or 0 when the stream has none. */
  readonly openingOffset: number;
  /** Ordering keys whose rows differ from the chain's getters. */
  readonly distrusted: readonly string[];
  /** Unix milliseconds. */
  readonly sentAt: number;
}

export function* messagesOf({ commits, stream }: Batch): Generator<Message> {
  let offset = stream?.firstOffset ?? 0;
  for (const { reorg, rows, createdAt } of commits) {
    const commitOffset = offset + (reorg?.undone.length ?? 0) + rows.length - 1;
    const nextPlace = () => stream && { id: stream.id, offset: offset++, commitOffset };
    if (reorg) {
      const lastValidGlobalSequence = endOfBlock(reorg.lastValidBlock);
      for (const row of reorg.undone) {
        yield { action: "UNDO", row, lastValidGlobalSequence, stream: nextPlace(), createdAt };
      }
    }
    for (const row of rows) {
      yield { action: "APPLY", row, lastValidGlobalSequence: undefined, stream: nextPlace(), createdAt };
    }
  }
}
