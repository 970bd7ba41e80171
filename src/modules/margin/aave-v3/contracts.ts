import { parseAbi } from "viem";
import { defineContract, defineGetters, type EventOf, type Reading } from "../../kit/index.js";

const UPGRADED = "event Upgraded(address indexed implementation)";

export const pool = defineContract({
  name: "aave_v3_pool",
  accepts: ["market"],
  abi: parseAbi([
    "event ReserveDataUpdated(address indexed reserve, uint256 liquidityRate, uint256 stableBorrowRate, uint256 variableBorrowRate, uint256 liquidityIndex, uint256 variableBorrowIndex)",
    "event Supply(address indexed reserve, address user, address indexed onBehalfOf, uint256 amount, uint16 indexed referralCode)",
    "event Withdraw(address indexed reserve, address indexed user, address indexed to, uint256 amount)",
    "event Borrow(address indexed reserve, address user, address indexed onBehalfOf, uint256 amount, uint8 interestRateMode, uint256 borrowRate, uint16 indexed referralCode)",
    "event Repay(address indexed reserve, address indexed user, address indexed repayer, uint256 amount, bool useATokens)",
    "event LiquidationCall(address indexed collateralAsset, address indexed debtAsset, address indexed user, uint256 debtToCover, uint256 liquidatedCollateralAmount, address liquidator, bool receiveAToken)",
    "event FlashLoan(address indexed target, address initiator, address indexed asset, uint256 amount, uint8 interestRateMode, uint256 premium, uint16 indexed referralCode)",
    "event MintedToTreasury(address indexed reserve, uint256 amountMinted)",
    "event IsolationModeTotalDebtUpdated(address indexed asset, uint256 totalDebt)",
    "event DeficitCreated(address indexed user, address indexed debtAsset, uint256 amountCreated)",
    "event DeficitCovered(address indexed reserve, address caller, uint256 amountCovered)",
    "event SwapBorrowRateMode(address indexed reserve, address indexed user, uint8 interestRateMode)",
    "event RebalanceStableBorrowRate(address indexed reserve, address indexed user)",
    "event MintUnbacked(address indexed reserve, address user, address indexed onBehalfOf, uint256 amount, uint16 indexed referralCode)",
    "event BackUnbacked(address indexed reserve, address indexed backer, uint256 amount, uint256 fee)",
    UPGRADED,
  ]),
});

export const configurator = defineContract({
  name: "aave_v3_configurator",
  accepts: ["market"],
  abi: parseAbi([
    "event ReserveInitialized(address indexed asset, address indexed aToken, address stableDebtToken, address variableDebtToken, address interestRateStrategyAddress)",
    "event ReserveDropped(address indexed asset)",
    "event CollateralConfigurationChanged(address indexed asset, uint256 ltv, uint256 liquidationThreshold, uint256 liquidationBonus)",
    "event PendingLtvChanged(address indexed asset, uint256 ltv)",
    "event ReserveActive(address indexed asset, bool active)",
    "event ReserveFrozen(address indexed asset, bool frozen)",
    "event ReservePaused(address indexed asset, bool paused)",
    "event ReserveBorrowing(address indexed asset, bool enabled)",
    "event ReserveFlashLoaning(address indexed asset, bool enabled)",
    "event LiquidationGracePeriodChanged(address indexed asset, uint40 gracePeriodUntil)",
    "event LiquidationGracePeriodDisabled(address indexed asset)",
    "event ReserveFactorChanged(address indexed asset, uint256 oldReserveFactor, uint256 newReserveFactor)",
    "event SupplyCapChanged(address indexed asset, uint256 oldSupplyCap, uint256 newSupplyCap)",
    "event BorrowCapChanged(address indexed asset, uint256 oldBorrowCap, uint256 newBorrowCap)",
    "event LiquidationProtocolFeeChanged(address indexed asset, uint256 oldFee, uint256 newFee)",
    "event DebtCeilingChanged(address indexed asset, uint256 oldDebtCeiling, uint256 newDebtCeiling)",
    "event SiloedBorrowingChanged(address indexed asset, bool oldState, bool newState)",
    "event BorrowableInIsolationChanged(address asset, bool borrowable)",
    "event ReserveInterestRateStrategyChanged(address indexed asset, address oldStrategy, address newStrategy)",
    "event ReserveInterestRateDataChanged(address indexed asset, address indexed strategy, bytes data)",
    "event EModeCategoryAdded(uint8 indexed categoryId, uint256 ltv, uint256 liquidationThreshold, uint256 liquidationBonus, address oracle, string label)",
    "event EModeAssetCategoryChanged(address indexed asset, uint8 oldCategoryId, uint8 categoryId)",
    "event AssetCollateralInEModeChanged(address indexed asset, uint8 categoryId, bool member)",
    "event AssetBorrowableInEModeChanged(address indexed asset, uint8 categoryId, bool member)",
    "event AssetLtvzeroInEModeChanged(address indexed asset, uint8 categoryId, bool member)",
    "event FlashloanPremiumToProtocolUpdated(uint128 oldShare, uint128 newShare)",
    "event ATokenUpgraded(address indexed asset, address indexed proxy, address indexed implementation)",
    "event VariableDebtTokenUpgraded(address indexed asset, address indexed proxy, address indexed implementation)",
    UPGRADED,
  ]),
});

const oracleAbi = parseAbi(["event AssetSourceUpdated(address indexed asset, address indexed source)"]);

export const oracle = defineContract({ name: "aave_v3_oracle", accepts: ["market"], abi: oracleAbi });

/** An oracle that served the market before or after the listed one. */
export const otherOracle = defineContract({ name: "aave_v3_other_oracle", level: 2, abi: oracleAbi });

export const provider = defineContract({
  name: "aave_v3_addresses_provider",
  level: 1,
  abi: parseAbi([
    "event PriceOracleUpdated(address indexed oldAddress, address indexed newAddress)",
    "event AddressSet(bytes32 indexed id, address indexed oldAddress, address indexed newAddress)",
    "event AddressSetAsProxy(bytes32 indexed id, address indexed proxy, address oldImplementation, address indexed newImplementation)",
  ]),
});

/** Before 3.4 a staker's discount burns GHO debt, and the pool logs nothing of it. */
export const ghoDebtToken = defineContract({
  name: "aave_v3_gho_debt_token",
  level: 1,
  abi: parseAbi([
    "event Mint(address indexed caller, address indexed onBehalfOf, uint256 value, uint256 balanceIncrease, uint256 index)",
    "event Burn(address indexed from, address indexed target, uint256 value, uint256 balanceIncrease, uint256 index)",
  ]),
});

export const contracts = [pool, configurator, oracle, provider, ghoDebtToken, otherOracle];

export type PoolEvent = EventOf<typeof pool>;
export type ConfiguratorEvent = EventOf<typeof configurator>;
export type AaveEvent = EventOf<(typeof contracts)[number]>;

export const poolGetters = defineGetters(
  parseAbi([
    "function POOL_REVISION() view returns (uint32)",
    "function ADDRESSES_PROVIDER() view returns (address)",
    "function FLASHLOAN_PREMIUM_TO_PROTOCOL() view returns (uint16)",
    "function getReservesList() view returns (address[])",
    "function getReserveData(address asset) view returns (uint256 configuration, uint128 liquidityIndex, uint128 liquidityRate, uint128 variableBorrowIndex, uint128 variableBorrowRate, uint128 stableBorrowRate, uint40 lastUpdateTimestamp, uint16 id, address aToken, address stableDebtToken, address variableDebtToken, address strategy, uint128 accruedToTreasury, uint128 unbacked, uint128 isolationModeTotalDebt)",
    "function getVirtualUnderlyingBalance(address asset) view returns (uint128)",
    "function getLiquidationGracePeriod(address asset) view returns (uint40)",
    "function getReserveDeficit(address asset) view returns (uint256)",
    "function getEModeCategoryData(uint8 id) view returns ((uint16 ltv, uint16 liquidationThreshold, uint16 liquidationBonus, address priceSource, string label))",
    "function getEModeCategoryCollateralBitmap(uint8 id) view returns (uint128)",
    "function getEModeCategoryBorrowableBitmap(uint8 id) view returns (uint128)",
    "function getEModeCategoryLtvzeroBitmap(uint8 id) view returns (uint128)",
  ]),
);

export const configuratorGetters = defineGetters(
  parseAbi(["function getPendingLtv(address asset) view returns (uint256)"]),
);

export const providerGetters = defineGetters(
  parseAbi([
    "function getPoolConfigurator() view returns (address)",
    "function getPriceOracle() view returns (address)",
  ]),
);

export const oracleGetters = defineGetters(
  parseAbi(["function getSourceOfAsset(address asset) view returns (address)"]),
);

export const tokenGetters = defineGetters(parseAbi(["function scaledTotalSupply() view returns (uint256)"]));

export const strategyGetters = defineGetters(
  parseAbi([
    "function getInterestRateData(address asset) view returns (uint256 optimal_usage_ratio, uint256 base_variable_borrow_rate, uint256 variable_rate_slope1, uint256 variable_rate_slope2)",
    "function OPTIMAL_USAGE_RATIO() view returns (uint256)",
    "function getBaseVariableBorrowRate() view returns (uint256)",
    "function getVariableRateSlope1() view returns (uint256)",
    "function getVariableRateSlope2() view returns (uint256)",
  ]),
);

/** Skips a getter that the revision lacks. */
export function* since<T>(first: number, revision: number, reading: Reading<T>): Reading<T | undefined> {
  return revision >= first ? yield* reading : undefined;
}
