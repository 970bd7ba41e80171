// Morpho's adaptive rate model, with the contract's rounding. Rates are WAD per second.
import { greater, lesser, WAD, YEAR_SECONDS } from "../modules/fixed-point.js";

const TARGET = (9n * WAD) / 10n;
const ADJUSTMENT_SPEED = (50n * WAD) / YEAR_SECONDS;
const LOWEST_AT_TARGET = WAD / 1000n / YEAR_SECONDS;
const HIGHEST_AT_TARGET = (2n * WAD) / YEAR_SECONDS;
const LN_2 = 693_147_180_559_945_309n;
/** Any more than this takes the lowest rate past the highest. */
const MOST_DOUBLINGS = 64n;

/** From -1 when nothing is borrowed, through 0 at the target, to 1 when everything is. */
function distanceFromTarget(utilisation: bigint): bigint {
  return ((utilisation - TARGET) * WAD) / (utilisation > TARGET ? WAD - TARGET : TARGET);
}

/** The curve runs from a quarter of the rate at target to four times that rate. */
export function borrowRateAt(utilisation: bigint, rateAtTarget: bigint): bigint {
  const distance = distanceFromTarget(utilisation);
  const slope = distance < 0n ? (3n * WAD) / 4n : 3n * WAD;
  return (((slope * distance) / WAD + WAD) * rateAtTarget) / WAD;
}

/** Whole powers of two, times a second-order series for the rest. */
function exponential(x: bigint): bigint {
  const doublings = (x + (x < 0n ? -LN_2 : LN_2) / 2n) / LN_2;
  const rest = x - doublings * LN_2;
  return (WAD + rest + (rest * rest) / WAD / 2n) << lesser(doublings, MOST_DOUBLINGS);
}

/** Where the rate at target has drifted after some time at one utilisation, and its average on the way. */
export function adapt(start: bigint, utilisation: bigint, elapsed: bigint): { end: bigint; average: bigint } {
  const drift = ((ADJUSTMENT_SPEED * distanceFromTarget(utilisation)) / WAD) * elapsed;
  const after = (exponent: bigint) => {
    const rate = (start * exponential(exponent)) / WAD;
    return greater(LOWEST_AT_TARGET, lesser(rate, HIGHEST_AT_TARGET));
  };
  const end = after(drift);
  return { end, average: (start + end + 2n * after(drift / 2n)) / 4n };
}
