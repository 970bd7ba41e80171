import type { Head } from "../rows/message.js";
import type { BlockHeader } from "../rows/row.js";
import type { StreamRecord } from "./directory/outbox.js";

export interface ChainView {
  readonly chainId: number;
  readonly anchor: BlockHeader | undefined;
  readonly tip: BlockHeader | undefined;
  readonly distrusted: readonly string[];
}

/** A stream can vouch for nothing until it follows the chain and has a block. */
export function headOf(stream: StreamRecord, chain: ChainView, sentAt: number): Head | undefined {
  const block = stream.finalOnly ? chain.anchor : chain.tip;
  if (stream.phase !== "following" || !block) return undefined;
  return {
    streamId: stream.id,
    chainId: chain.chainId,
    tables: stream.tables,
    block,
    finalized: Math.max(0, stream.queued.finalized),
    lastOffset: stream.queued.offset,
    openingOffset: stream.openingOffset,
    distrusted: chain.distrusted,
    sentAt,
  };
}
