// What the perp folds take. A wire makes these from logs, so no fold knows a signature or a byte layout.
import type { ActiveOrder, Trade } from "../../gen/tables/orderbook_orders.js";

export type MarginMode = "cross" | "isolated";

/** The `marginMarketId` of an account's cross margin. */
export const CROSS = 0;

export interface Route {
  engine: string;
  /** Zero for none. */
  orderBook: string;
  enabled: boolean;
}

/** From an AccountCore, which alone decides who may settle. */
export type CoreEvent =
  { type: "engineAuthorized"; engine: string; authorized: boolean } | ({ type: "routed"; marketId: number } & Route);

/** From a router, which only says what exists. */
export type RouterEvent =
  { type: "engineListed"; engine: string; listed: boolean } | { type: "bookDeployed"; orderBook: string };

/** An engine's events about a market. Its configuration is then read from `getters.market`. */
export type MarketEvent = { marketId: number } & (
  | { type: "marketCreated" | "marketConfigured" }
  | { type: "prices"; markPrice: bigint; indexPrice: bigint; observedAt: bigint }
  | { type: "fundingAccrued"; accumulator: bigint }
);

/** One side of a match. */
export interface Fill {
  /** Positive for a buy, negative for a sell. */
  baseLots: bigint;
  quoteLots: bigint;
  price: number;
}

export interface Position {
  /** Positive for a long, negative for a short. */
  baseLots: bigint;
  entryQuoteLots: bigint;
  fundingCheckpoint: bigint;
}

export interface Exposure {
  openBidLots: bigint;
  openAskLots: bigint;
  reduceOnlyLots: bigint;
}

/** An engine's events about one account in one market. */
export type PositionEvent = { accountId: number; marketId: number } & (
  | { type: "mode"; mode: MarginMode | undefined }
  | { type: "slotAssigned" | "slotReleased"; slotIndex: number }
  | ({ type: "exposure"; mode: MarginMode } & Exposure)
  | ({ type: "fill" } & Fill)
  | { type: "fundingSettled" }
  | ({ type: "isolatedPosition" } & Position)
  | { type: "isolatedDeleted" }
);

/** An engine's events about one margin namespace: 0 is cross, and any other is that market, isolated. */
export type NamespaceEvent = { accountId: number; marginMarketId: number } & (
  | { type: "margin"; margin: bigint }
  | { type: "makerFeeReserve"; reserve: bigint }
  | { type: "locked" | "unlocked" }
  | {
      type: "liquidated";
      marketId: number;
      liquidator: string;
      baseLots: bigint;
      healthBefore: bigint;
      healthAfter: bigint;
    }
);

export type EngineEvent = MarketEvent | PositionEvent | NamespaceEvent;

/** The columns that the fold takes from the log and its block. */
type FromLog = "order_book" | "transaction_hash" | "log_index" | "record_index" | "placed_at";

/** Without a `placement_mode`, an order takes the mode of its account's last exposure in the market. */
export type PlacedOrder = Omit<ActiveOrder, FromLog> & { reduce_only: boolean };

/** From a book: one for each packed record, in their order. */
export type BookEvent =
  | { type: "placed"; order: PlacedOrder }
  | { type: "deleted"; accountId: number; slot: number; orderId: bigint }
  | { type: "traded"; trade: Omit<Trade, FromLog> }
  | { type: "marketState"; marketState: number };

export type AuthorityEvent = { type: "role"; role: string; account: string; granted: boolean };

export type KeeperEvent = { type: "keeper"; keeper: string; enabled: boolean };

/** Without a value, the field is deleted. */
export type HookEvent = { type: "setting"; field: string; value: string | undefined };
