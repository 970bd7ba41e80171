// The units in which contracts count. Consumers' projections share them, so this imports nothing.

export const WAD = 10n ** 18n;
export const RAY = 10n ** 27n;
/** Basis points in the whole. */
export const BPS = 10_000n;
/** Of 365 days. */
export const YEAR_SECONDS = 31_536_000n;

/** For a dividend that is not negative. */
export function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}

/** Borrowed over supplied, in WAD. */
export function utilisationOf(borrowed: bigint, supplied: bigint): bigint {
  return supplied === 0n ? 0n : (borrowed * WAD) / supplied;
}

export const greater = (a: bigint, b: bigint) => (a > b ? a : b);
export const lesser = (a: bigint, b: bigint) => (a < b ? a : b);
export const magnitude = (value: bigint) => (value < 0n ? -value : value);
