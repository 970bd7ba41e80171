// The pool's arithmetic, to the last digit. Consumers' projections share it, so it imports nothing of the indexer.
import { BPS, divideUp, RAY, YEAR_SECONDS } from "../../fixed-point.js";
import { V3_4, V3_5 } from "./revisions.js";

const HALF_RAY = RAY / 2n;
const HALF_BPS = BPS / 2n;

/** The side that favours the protocol. Before 3.5 everything rounds half up instead. */
export type Rounding = "down" | "up";

function rayMul(a: bigint, b: bigint): bigint {
  return (a * b + HALF_RAY) / RAY;
}

export function rayDiv(a: bigint, b: bigint): bigint {
  return (a * RAY + b / 2n) / b;
}

export function percentOf(amount: bigint, bps: number): bigint {
  return (amount * BigInt(bps) + HALF_BPS) / BPS;
}

export function toScaled(amount: bigint, index: bigint, rounding: Rounding, revision: number): bigint {
  return revision < V3_5 ? rayDiv(amount, index) : divide(amount * RAY, index, rounding);
}

export function fromScaled(scaled: bigint, index: bigint, rounding: Rounding, revision: number): bigint {
  return revision < V3_5 ? rayMul(scaled, index) : divide(scaled * index, RAY, rounding);
}

function divide(a: bigint, b: bigint, rounding: Rounding): bigint {
  return rounding === "up" ? divideUp(a, b) : a / b;
}

/** What interest depends on. */
export interface Accruing {
  readonly liquidity_rate: bigint;
  readonly variable_borrow_rate: bigint;
  readonly liquidity_index: bigint;
  readonly variable_borrow_index: bigint;
  readonly scaled_total_variable_debt: bigint;
  readonly reserve_factor: number;
}

/** Suppliers earn simple interest between accruals. */
export function liquidityIndexAfter(reserve: Accruing, seconds: bigint): bigint {
  return rayMul(RAY + (reserve.liquidity_rate * seconds) / YEAR_SECONDS, reserve.liquidity_index);
}

/** Borrowers pay compound interest, and the index stands still while nothing is owed. */
export function borrowIndexAfter(reserve: Accruing, seconds: bigint, revision: number): bigint {
  if (reserve.scaled_total_variable_debt === 0n) return reserve.variable_borrow_index;
  const growth = revision >= V3_4 ? exponentialGrowth : binomialGrowth;
  return rayMul(growth(reserve.variable_borrow_rate, seconds), reserve.variable_borrow_index);
}

function exponentialGrowth(rate: bigint, seconds: bigint): bigint {
  const x = (rate * seconds) / YEAR_SECONDS;
  return RAY + x + rayMul(x, x / 2n + rayMul(x, x / 6n));
}

function binomialGrowth(rate: bigint, seconds: bigint): bigint {
  const squared = rayMul(rate, rate) / (YEAR_SECONDS * YEAR_SECONDS);
  const cubed = rayMul(squared, rate) / YEAR_SECONDS;
  const pairs = seconds * (seconds - 1n);
  return RAY + (rate * seconds) / YEAR_SECONDS + (pairs * squared) / 2n + (pairs * (seconds - 2n) * cubed) / 6n;
}

/** The treasury's scaled share of the interest that takes the reserve to the given indexes. */
export function treasuryShare(reserve: Accruing, liquidityIndex: bigint, borrowIndex: bigint, revision: number) {
  const { scaled_total_variable_debt: debt, variable_borrow_index: before } = reserve;
  const interest =
    revision >= V3_5 ? (debt * (borrowIndex - before)) / RAY : rayMul(debt, borrowIndex) - rayMul(debt, before);
  return toScaled(percentOf(interest, reserve.reserve_factor), liquidityIndex, "down", revision);
}
