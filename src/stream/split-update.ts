import type { BlockRecord } from "../extract/record.js";
import type { ChainUpdate } from "../sources/source.js";

/**
 * Cuts an update into parts, each of which makes the first block at or after a stop the newest final one.
 * `held` are the unfinalized blocks that the update is applied to, and `stops` ascend.
 */
export function splitAtStops(
  update: ChainUpdate,
  held: readonly BlockRecord[],
  stops: readonly number[],
): ChainUpdate[] {
  const kept = held.filter(({ header }) => header.number <= update.keep);
  const numbers = kept.concat(update.blocks).map(({ header }) => header.number);
  const parts: ChainUpdate[] = [];
  let rest = update;
  for (const stop of stops) {
    const finalized = numbers.find((number) => number >= stop);
    if (finalized === undefined || finalized >= update.finalized) break;
    const blocks = rest.blocks.filter(({ header }) => header.number <= finalized);
    parts.push({ ...rest, blocks, finalized, cursor: undefined });
    rest = { ...rest, keep: blocks.length > 0 ? finalized : rest.keep, blocks: rest.blocks.slice(blocks.length) };
  }
  return [...parts, rest];
}
