// The signatures and packed layouts of src/modules/perps/provisional, written out again and encoded by viem.
import { encodeAbiParameters, encodeEventTopics, encodeFunctionData, encodePacked, parseAbi } from "viem";

const SIGNATURES = parseAbi([
  "event Upgraded(address indexed implementation)",
  "event Initialized(uint64 version)",
  "event AuthorityUpdated(address indexed oldAuthority, address indexed newAuthority)",
  "event OwnershipTransferred(address indexed oldOwner, address indexed newOwner)",
  "event OwnershipHandoverRequested(address indexed pendingOwner)",
  "event OwnershipHandoverCanceled(address indexed pendingOwner)",
  "event Deposit(uint40 indexed accountId, address indexed token, address indexed payer, uint256 amount)",
  "function owner() view returns (address)",
  "function authority() view returns (address)",
  "function ownershipHandoverExpiresAt(address pendingOwner) view returns (uint256)",
  "event PerpEngineUpdated(address indexed engine, bool authorized)",
  "event PerpOrderBookUpdated(uint32 indexed marketId, address indexed engine, address indexed orderBook, bool enabled)",
  "function perpRoute(uint32 marketId) view returns (address engine, address orderBook, bool enabled)",
  "function isPerpEngine(address engine) view returns (bool)",
  "event PerpEngineRegistered(address indexed engine, bool listed)",
  "event PerpMarketDeployed(uint32 indexed marketId, address indexed engine, address indexed orderBook)",
  "event PerpMarketCreated(uint32 indexed marketId)",
  "event PerpMarketConfigured(uint32 indexed marketId)",
  "event PerpPricesUpdated(uint32 indexed marketId, uint32 markPrice, uint32 indexPrice, uint64 observedAt)",
  "event PerpFundingUpdated(uint32 indexed marketId, int128 accumulator)",
  "event PerpMarginUpdated(uint40 indexed accountId, uint32 indexed marginMarketId, int256 margin)",
  "event PerpMakerFeeReserveUpdated(uint40 indexed accountId, uint32 indexed marginMarketId, uint256 reserve)",
  "event PerpPositionModeUpdated(uint40 indexed accountId, uint32 indexed marketId, uint8 mode)",
  "event PerpCrossPositionSlotUpdated(uint40 indexed accountId, uint32 indexed marketId, uint8 slotIdx, bool assigned)",
  "event PerpOrderExposureUpdated(uint40 indexed accountId, uint32 indexed marketId, uint8 mode, uint96 openBidLots, uint96 openAskLots, uint96 reduceOnlyLots)",
  "event PerpFillSettled(uint40 indexed accountId, uint32 indexed marketId, bool isBuy, uint32 price, uint96 baseLots, uint128 quoteLots)",
  "event PerpFundingSettled(uint40 indexed accountId, uint32 indexed marketId, int256 payment)",
  "event PerpIsolatedPositionUpdated(uint40 indexed accountId, uint32 indexed marketId, int128 baseLots, uint128 entryQuoteLots, int128 fundingCheckpoint)",
  "event PerpIsolatedPositionDeleted(uint40 indexed accountId, uint32 indexed marketId)",
  "event PerpLiquidationLockUpdated(uint40 indexed accountId, uint32 indexed marginMarketId, bool locked)",
  "event PerpPositionLiquidated(uint40 indexed accountId, uint32 indexed marketId, uint32 marginMarketId, address liquidator, uint96 baseLots, int256 healthBefore, int256 healthAfter)",
  "function getEngineParams() view returns (address accountCore, address quoteAsset, uint256 quoteScale)",
  "function maxCrossRestingOrders() view returns (uint32)",
  "function getMarket(uint32 marketId) view returns (uint8 status, uint32 flags, uint32 initialMarginPps, uint32 maintenanceMarginPps, uint32 liquidationFeePps, uint96 maxPositionLots, uint96 maxOpenInterestLots, uint32 fundingInterval, uint32 maxPriceAge, uint32 markPrice, uint32 indexPrice, uint64 pricesUpdatedAt, int128 fundingAccumulator, uint64 fundingUpdatedAt, uint96 longOpenInterestLots, uint96 shortOpenInterestLots, uint32 lastTradePrice)",
  "function getMargin(uint40 accountId, uint32 marginMarketId) view returns (int256)",
  "function getMakerFeeReserve(uint40 accountId, uint32 marginMarketId) view returns (uint256)",
  "function isLiquidating(uint40 accountId, uint32 marginMarketId) view returns (bool)",
  "function getPositionMode(uint40 accountId, uint32 marketId) view returns (uint8)",
  "function getOrderExposure(uint40 accountId, uint32 marketId) view returns (uint96 openBidLots, uint96 openAskLots, uint96 reduceOnlyLots)",
  "function getCrossPosition(uint40 accountId, uint8 slotIdx) view returns (uint32 marketId, int128 baseLots, uint128 entryQuoteLots, uint96 openBidLots, uint96 openAskLots, uint96 reduceOnlyLots, int128 fundingCheckpoint, bool liquidating)",
  "function getIsolatedPosition(uint40 accountId, uint32 marketId) view returns (int128 baseLots, uint128 entryQuoteLots, uint96 openBidLots, uint96 openAskLots, uint96 reduceOnlyLots, int128 fundingCheckpoint, bool liquidating)",
  "function getCrossRestingOrderCount(uint40 accountId) view returns (uint32)",
  "function getCrossMarginThresholds(uint40 accountId) view returns (int256 equity, uint256 initialMargin, uint256 maintenanceMargin)",
  "function getIsolatedMarginThresholds(uint40 accountId, uint32 marketId) view returns (int256 equity, uint256 initialMargin, uint256 maintenanceMargin)",
  "function getCrossTransferRequirement(uint40 accountId) view returns (uint256 required, uint256 withdrawable)",
  "function getIsolatedTransferRequirement(uint40 accountId, uint32 marketId) view returns (uint256 required, uint256 withdrawable)",
  "event BookUpdatesPacked(uint40 indexed accountId, address indexed executor, bytes32 clientOrderId, bytes packedUpdates)",
  "event TradesPacked(uint40 indexed accountId, address indexed executor, bytes32 clientOrderId, uint24 effectiveTakerFeePps, address builder, uint24 builderFeePps, bytes packedTrades)",
  "event MarketStateUpdated(uint8 previousState, uint8 newState)",
  "function getPerpMarketParams() view returns (address engine, uint32 marketId, uint32 pricePrecision, uint96 sizePrecision, uint32 tickSize, uint96 minQuoteNotional, uint96 maxQuoteNotional)",
  "function marketState() view returns (uint8)",
  "function getOrderId(uint40 accountId, uint8 slotIdx) view returns (uint64)",
  "function getOrderMinSizeAfterBlock(uint40 accountId, uint8 slotIdx) view returns (uint32)",
  "function lastTradeObservation() view returns (uint64 priceX8, uint32 timestamp)",
  "event RoleUpdated(uint8 indexed role, address indexed account, bool granted)",
  "event KeeperUpdated(address indexed keeper, bool enabled)",
  "function isKeeper(address keeper) view returns (bool)",
  "event HookParameterUpdated(uint8 indexed parameter, uint256 value)",
  "event HookSlotUpdated(uint8 indexed slot, bytes32 config)",
]);
const BY_NAME = new Map(SIGNATURES.map((item) => [item.name, item]));

export const ZERO_ADDRESS = `0x${"00".repeat(20)}`;
export const MODE_NUMBERS = { none: 0, cross: 1, isolated: 2 };

/** `values` are in the signature's order. */
export function encodeLog(name, values) {
  const event = BY_NAME.get(name);
  const inBody = (_, i) => !event.inputs[i].indexed;
  return {
    topics: encodeEventTopics({ abi: [event], args: values.filter((_, i) => event.inputs[i].indexed) }),
    data: encodeAbiParameters(event.inputs.filter(inBody), values.filter(inBody)),
  };
}

export function encodeCall(name, args, results) {
  const getter = BY_NAME.get(name);
  return { data: encodeFunctionData({ abi: [getter], args }), result: encodeAbiParameters(getter.outputs, results) };
}

const RECORD_START = ["uint40", "uint8", "uint8", "uint32", "uint96", "uint64", "uint8"];

export function packOrder(order, live) {
  const flags = (order.isBid ? 0x01 : 0) | (order.reduceOnly ? 0x02 : 0) | (live ? 0x80 : 0);
  const start = [order.account, order.slot, flags, order.price, order.size, order.id, 0];
  return encodePacked([...RECORD_START, "uint32", "uint24"], [...start, order.minSizeAfterBlock, order.feePps]);
}

export function packTrade({ id, maker, size, updatedSize, matchEnd }) {
  const flags = (maker.isBid ? 0x01 : 0) | (matchEnd ? 0x04 : 0);
  return encodePacked(
    [...RECORD_START, "uint96", "uint24", "uint72", "uint64"],
    [maker.account, maker.slot, flags, maker.price, size, maker.id, 0, updatedSize, maker.feePps, 0n, id],
  );
}
