import type { AaveV4SpokeReserveState } from "../gen/tables/aave-v4.js";
import { BPS, divideUp, RAY, YEAR_SECONDS } from "../modules/fixed-point.js";
import type { RowOf } from "../rows/row.js";
import { type ProjectionOptions, secondsSince } from "./time.js";

/** The hub adds this many assets and shares to each conversion, against inflation attacks. */
const VIRTUAL = 10n ** 6n;

type Row = RowOf<AaveV4SpokeReserveState>;
/** The hub's columns are set all together or not at all. */
type RowWithHub = Row & Required<Pick<Row, Extract<keyof Row, `hub_${string}` | `spoke_${string}` | HubColumn>>>;
type HubColumn = "drawn_index" | "drawn_rate" | "last_update_timestamp" | "liquidity_fee";

/** In the token's atoms. */
export interface AaveV4Balances {
  readonly supplied: bigint;
  readonly drawnDebt: bigint;
  /** The surcharge for risky collateral, owed on top of `drawnDebt`. */
  readonly premiumDebt: bigint;
}

export interface AaveV4ReserveProjection {
  /** In RAY. Times an account's drawn shares, it gives their debt. */
  readonly drawnIndex: bigint;
  /** This reserve's part of the hub asset. */
  readonly spoke: AaveV4Balances;
  /** All spokes together. */
  readonly hub: AaveV4Balances & { readonly addedShares: bigint };
  /** Drawn debt over drawn debt, liquidity and swept funds, in RAY, as the rate curve takes it. */
  readonly utilisation: bigint;
  /** The rate that an accrual would set, in RAY per year. Absent where the row has no curve. */
  readonly drawnRate?: bigint;
}

function hasHub(row: Row): row is RowWithHub {
  return row.drawn_index !== undefined;
}

/**
 * A reserve as an accrual at `timestamp` would leave it, if nothing has touched it since the row.
 * Gives `undefined` where the manifest lacks the reserve's hub.
 *
 * @example
 * const debt = projectAaveV4Reserve(row, { timestamp: Math.floor(Date.now() / 1000) })?.spoke.drawnDebt;
 */
export function projectAaveV4Reserve(row: Row, { timestamp }: ProjectionOptions): AaveV4ReserveProjection | undefined {
  if (!hasHub(row)) return undefined;
  const drawnIndex = drawnIndexAfter(row, secondsSince(row.last_update_timestamp, row, timestamp));
  const owed = owedToHub(row, drawnIndex);
  const newFees = ((owed - owedToHub(row, BigInt(row.drawn_index))) * BigInt(row.liquidity_fee)) / BPS;
  const idle = BigInt(row.hub_liquidity) + BigInt(row.hub_swept);
  const hub = {
    supplied: idle + owed - BigInt(row.hub_realized_fees) - newFees,
    addedShares: BigInt(row.hub_added_shares),
    ...debtsOf(row, "hub", drawnIndex),
  };
  const utilisation = hub.drawnDebt === 0n ? 0n : divideUp(hub.drawnDebt * RAY, idle + hub.drawnDebt);
  const drawnRate = rateAt(row, utilisation);
  return {
    drawnIndex,
    spoke: {
      supplied: aaveV4SupplyAssets({ hub }, BigInt(row.spoke_added_shares)),
      ...debtsOf(row, "spoke", drawnIndex),
    },
    hub,
    utilisation,
    ...(drawnRate !== undefined && { drawnRate }),
  };
}

/** What supplied shares are worth, in the token's atoms. */
export function aaveV4SupplyAssets({ hub }: Pick<AaveV4ReserveProjection, "hub">, shares: bigint): bigint {
  return (shares * (hub.supplied + VIRTUAL)) / (hub.addedShares + VIRTUAL);
}

/** Interest is linear between accruals, and the index stands still while nothing is owed. */
function drawnIndexAfter(row: RowWithHub, elapsed: bigint): bigint {
  const index = BigInt(row.drawn_index);
  if (row.hub_drawn_shares === "0" && row.hub_premium_shares === "0") return index;
  return divideUp(index * (RAY + (BigInt(row.drawn_rate) * elapsed) / YEAR_SECONDS), RAY);
}

function debtsInRay(row: RowWithHub, side: "hub" | "spoke", index: bigint) {
  return {
    drawn: BigInt(row[`${side}_drawn_shares`]) * index,
    premium: BigInt(row[`${side}_premium_shares`]) * index - BigInt(row[`${side}_premium_offset_ray`]),
  };
}

function debtsOf(row: RowWithHub, side: "hub" | "spoke", index: bigint) {
  const { drawn, premium } = debtsInRay(row, side, index);
  return { drawnDebt: divideUp(drawn, RAY), premiumDebt: divideUp(premium, RAY) };
}

/** Bad debt counts until someone pays it. */
function owedToHub(row: RowWithHub, index: bigint): bigint {
  const { drawn, premium } = debtsInRay(row, "hub", index);
  return divideUp(drawn + premium + BigInt(row.hub_deficit_ray), RAY);
}

function rateAt(row: Row, utilisation: bigint): bigint | undefined {
  if (row.optimal_usage_ratio === undefined) return undefined;
  const ray = (basisPoints = 0) => (BigInt(basisPoints) * RAY) / BPS;
  const optimal = ray(row.optimal_usage_ratio);
  const partOf = (growth: bigint, used: bigint, span: bigint) => divideUp(divideUp(growth * used, RAY) * RAY, span);
  const base = ray(row.base_drawn_rate);
  const growthBefore = ray(row.rate_growth_before_optimal);
  if (utilisation <= optimal) return base + partOf(growthBefore, utilisation, optimal);
  return base + growthBefore + partOf(ray(row.rate_growth_after_optimal), utilisation - optimal, RAY - optimal);
}
