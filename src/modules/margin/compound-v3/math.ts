// A Comet's arithmetic. Consumers' projections share it, so it imports nothing of the indexer.

const INDEX_SCALE = 10n ** 15n;

/** What a principal has grown to, in the base token's atoms. */
export function presentValue(principal: bigint, index: bigint): bigint {
  return (principal * index) / INDEX_SCALE;
}
