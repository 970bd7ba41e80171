// `blockrows/orderbook`: what the order book's rows imply at a given block. Pure functions that load nothing of the indexer.

export type { AccountSigner, BuilderApproval, FeePolicy } from "../../gen/tables/orderbook_accounts.js";
export type { OwnershipHandover } from "../../gen/tables/orderbook_contracts.js";
export type { ActiveOrder, L2Level } from "../../gen/tables/orderbook_orders.js";
export type { PerpBook, PerpMarket } from "../../gen/tables/orderbook_perp_markets.js";
export type { PassiveBand, SpotMarket } from "../../gen/tables/orderbook_spot.js";
export type { WalletTrigger } from "../../gen/tables/orderbook_wallets.js";
export type { RowOf } from "../../rows/row.js";
export { type Book, type Depth, type ExecutableOptions, executableL2, type Level, storedL2 } from "./depth.js";
export { inferBidReserve, inferMinimumExecutableSize, type MarketTerms } from "./inferences.js";
export {
  type At,
  arePricesStale,
  isApprovalLive,
  isFeePolicyLive,
  isFundingDue,
  isHandoverLive,
  isIntentLive,
  isSignerLive,
  isTriggerLive,
  PERMISSIONS,
  type SignedIntent,
} from "./liveness.js";
