// A row joins a reserve with what many reserves share: a hub's asset, a spoke's account there, the spoke's settings and
// a rate curve. Events and getters spell the settings alike, so these functions serve both.
import type { AaveV4SpokeReserveState as Reserve } from "../../../gen/tables/aave-v4.js";
import { ZERO_ADDRESS } from "../../kit/index.js";
import type { AaveV4Event } from "./contracts.js";

type ConfigOf<Name> = Extract<AaveV4Event, { name: Name; args: { config: unknown } }>["args"]["config"];

export const NEW_HUB_ASSET = {
  underlying: ZERO_ADDRESS,
  decimals: 0,
  hub_liquidity: 0n,
  hub_swept: 0n,
  hub_added_shares: 0n,
  hub_drawn_shares: 0n,
  hub_premium_shares: 0n,
  hub_premium_offset_ray: 0n,
  hub_deficit_ray: 0n,
  hub_realized_fees: 0n,
  drawn_index: 0n,
  drawn_rate: 0n,
  last_update_timestamp: 0,
  liquidity_fee: 0,
  ir_strategy: ZERO_ADDRESS,
} satisfies Partial<Reserve>;

/** A spoke's terms and balances in one asset of a hub. */
export const NEW_ACCOUNT = {
  spoke_listed: false as boolean,
  ...accountColumns({ addCap: 0, drawCap: 0, riskPremiumThreshold: 0, active: false, halted: false }),
  spoke_added_shares: 0n,
  spoke_drawn_shares: 0n,
  spoke_premium_shares: 0n,
  spoke_premium_offset_ray: 0n,
  spoke_deficit_ray: 0n,
} satisfies Partial<Reserve>;

export const NEW_SPOKE = {
  oracle: ZERO_ADDRESS,
  max_user_reserves_limit: 0,
  ...liquidationColumns({ targetHealthFactor: 0n, healthFactorForMaxBonus: 0n, liquidationBonusFactor: 0 }),
} satisfies Partial<Reserve>;

export type HubAsset = typeof NEW_HUB_ASSET;
export type Account = typeof NEW_ACCOUNT;
export type SpokeSettings = typeof NEW_SPOKE;
export type Curve = ReturnType<typeof curveColumns>;

export function accountColumns(config: ConfigOf<"UpdateSpokeConfig">) {
  return {
    spoke_active: config.active,
    spoke_halted: config.halted,
    add_cap: config.addCap,
    draw_cap: config.drawCap,
    risk_premium_threshold: config.riskPremiumThreshold,
  };
}

export function liquidationColumns(config: ConfigOf<"UpdateLiquidationConfig">) {
  return {
    target_health_factor: config.targetHealthFactor,
    health_factor_for_max_bonus: config.healthFactorForMaxBonus,
    liquidation_bonus_factor: config.liquidationBonusFactor,
  };
}

export function reserveColumns(config: ConfigOf<"UpdateReserveConfig">) {
  return {
    paused: config.paused,
    frozen: config.frozen,
    borrowable: config.borrowable,
    receive_shares_enabled: config.receiveSharesEnabled,
    collateral_risk: config.collateralRisk,
  };
}

export function dynamicColumns(key: number, config: ConfigOf<"AddDynamicReserveConfig">) {
  return {
    dynamic_config_key: key,
    collateral_factor: config.collateralFactor,
    max_liquidation_bonus: config.maxLiquidationBonus,
    liquidation_fee: config.liquidationFee,
  };
}

type RateData = Record<
  "optimalUsageRatio" | "baseDrawnRate" | "rateGrowthBeforeOptimal" | "rateGrowthAfterOptimal",
  number | bigint
>;

/** Without data the columns are unset: a strategy of another design has no such curve. */
export function curveColumns(data: RateData | undefined) {
  return {
    optimal_usage_ratio: data && Number(data.optimalUsageRatio),
    base_drawn_rate: data && Number(data.baseDrawnRate),
    rate_growth_before_optimal: data && Number(data.rateGrowthBeforeOptimal),
    rate_growth_after_optimal: data && Number(data.rateGrowthAfterOptimal),
  };
}
