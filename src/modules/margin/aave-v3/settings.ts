// A reserve's settings, from the configurator's logs. Each log carries its result, so nothing is inferred.
import { size, slice } from "viem";
import type { AaveV3ReserveState } from "../../../gen/tables/aave-v3.js";
import { BPS, RAY } from "../../fixed-point.js";
import type { ConfiguratorEvent } from "./contracts.js";
import { collateralColumns, type Terms, withMembership } from "./emode.js";
import { type Curve, NO_CURVE } from "./readers.js";

type Columns = Partial<AaveV3ReserveState>;

export function settingsOf({ name, args }: ConfiguratorEvent): Columns | undefined {
  switch (name) {
    case "CollateralConfigurationChanged":
      return {
        ltv: Number(args.ltv),
        liquidation_threshold: Number(args.liquidationThreshold),
        liquidation_bonus: Number(args.liquidationBonus),
      };
    case "PendingLtvChanged":
      return { pending_ltv: args.ltv };
    case "ReserveActive":
      return { is_active: args.active };
    case "ReserveFrozen":
      return { is_frozen: args.frozen };
    case "ReservePaused":
      return { is_paused: args.paused };
    case "ReserveBorrowing":
      return { borrowing_enabled: args.enabled };
    case "ReserveFlashLoaning":
      return { flash_loan_enabled: args.enabled };
    case "LiquidationGracePeriodChanged":
      return { liquidation_grace_period_until: args.gracePeriodUntil };
    case "LiquidationGracePeriodDisabled":
      return { liquidation_grace_period_until: 0 };
    case "ReserveFactorChanged":
      return { reserve_factor: Number(args.newReserveFactor) };
    case "SupplyCapChanged":
      return { supply_cap: Number(args.newSupplyCap) };
    case "BorrowCapChanged":
      return { borrow_cap: Number(args.newBorrowCap) };
    case "LiquidationProtocolFeeChanged":
      return { liquidation_protocol_fee: Number(args.newFee) };
    case "DebtCeilingChanged":
      return { debt_ceiling: Number(args.newDebtCeiling) };
    case "SiloedBorrowingChanged":
      return { siloed_borrowing: args.newState };
    case "BorrowableInIsolationChanged":
      return { borrowable_in_isolation: args.borrowable };
    case "ReserveInterestRateStrategyChanged":
      return { interest_rate_strategy: args.newStrategy };
    case "ReserveInterestRateDataChanged":
      return curveOf(args.data as `0x${string}`);
    default:
      return undefined;
  }
}

/** The data is the strategy's own business. Aave's takes four words, in bps. */
function curveOf(data: `0x${string}`): Curve {
  if (size(data) !== 4 * 32) return NO_CURVE;
  const word = (i: number) => BigInt(slice(data, 32 * i, 32 * (i + 1))) * (RAY / BPS);
  return {
    optimal_usage_ratio: word(0),
    base_variable_borrow_rate: word(1),
    variable_rate_slope1: word(2),
    variable_rate_slope2: word(3),
  };
}

export function membershipsOf(
  { name, args }: ConfiguratorEvent,
  reserve: Readonly<AaveV3ReserveState>,
  termsOf: (id: number) => Terms,
): Columns | undefined {
  switch (name) {
    case "EModeAssetCategoryChanged": {
      const ids = args.categoryId === 0 ? [] : [args.categoryId];
      return { ...collateralColumns(ids, termsOf), emode_borrowable_categories: ids };
    }
    case "AssetCollateralInEModeChanged": {
      const ids = withMembership(reserve.emode_collateral_categories, args.categoryId, args.member);
      return collateralColumns(ids, termsOf);
    }
    case "AssetBorrowableInEModeChanged":
      return {
        emode_borrowable_categories: withMembership(reserve.emode_borrowable_categories, args.categoryId, args.member),
      };
    case "AssetLtvzeroInEModeChanged":
      return {
        emode_ltvzero_categories: withMembership(reserve.emode_ltvzero_categories, args.categoryId, args.member),
      };
    default:
      return undefined;
  }
}
