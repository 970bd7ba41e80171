// What expires without a log. Rows keep the boundary, and these say which side of it a block is on.
import type { AccountSigner, BuilderApproval, FeePolicy } from "../../gen/tables/orderbook_accounts.js";
import type { OwnershipHandover } from "../../gen/tables/orderbook_contracts.js";
import type { PerpMarket } from "../../gen/tables/orderbook_perp_markets.js";
import type { WalletTrigger } from "../../gen/tables/orderbook_wallets.js";
import type { RowOf } from "../../rows/row.js";

/** The block that a question is about. */
export interface At {
  /** Unix seconds. */
  readonly timestamp: number | bigint;
}

/** Some columns of a row. An entity that is absent or deleted is never live. */
type Maybe<Entity, Name extends keyof Entity> = Pick<RowOf<Entity>, Name> | { readonly deleted: true } | undefined;

function exists<Row extends object>(row: Row | { readonly deleted: true } | undefined): row is Row {
  return row !== undefined && !("deleted" in row && row.deleted);
}

const through = (lastSecond: string | number | bigint, { timestamp }: At) => BigInt(timestamp) <= BigInt(lastSecond);
const neverEndsOrThrough = (expiry: string, block: At) => BigInt(expiry) === 0n || through(expiry, block);

export const PERMISSIONS = { trade: 1, internalTransfer: 4, withdraw: 8, admin: 16 } as const;

/**
 * Whether this grant gives every bit of `permissions`.
 *
 * @example
 * isSignerLive(row, PERMISSIONS.trade, { timestamp: 1_790_000_000 });
 */
export function isSignerLive(
  grant: Maybe<AccountSigner, "permissions" | "expiry">,
  permissions: number,
  block: At,
): boolean {
  if (!exists(grant) || !permissions) return false;
  return (permissions & ~grant.permissions) === 0 && neverEndsOrThrough(grant.expiry, block);
}

export function isApprovalLive(approval: Maybe<BuilderApproval, "active" | "expiry">, block: At): boolean {
  return exists(approval) && approval.active && neverEndsOrThrough(approval.expiry, block);
}

/** For a referral, a builder's tier or any other fee policy. It does not say which live policy wins. */
export function isFeePolicyLive(policy: Maybe<FeePolicy, "active" | "expiry">, block: At): boolean {
  return exists(policy) && policy.active && neverEndsOrThrough(policy.expiry ?? "0", block);
}

/** Whether the owner can still complete it. */
export function isHandoverLive(handover: Maybe<OwnershipHandover, "expires_at">, block: At): boolean {
  return exists(handover) && BigInt(handover.expires_at) !== 0n && through(handover.expires_at, block);
}

export interface SignedIntent {
  /** Unix seconds. It is in what was signed, and in no log. */
  readonly deadline: string | number | bigint;
  /** Its `wallet_intent` row, if it has one, which means that it has been executed. */
  readonly executed?: object;
}

/** Whether a signed intent is neither executed nor past its deadline. */
export function isIntentLive({ deadline, executed }: SignedIntent, block: At): boolean {
  return !exists(executed) && through(deadline, block);
}

/** Whether it is active and not past its expiry. Its row says `active` until a keeper touches it. */
export function isTriggerLive(trigger: Maybe<WalletTrigger, "status" | "expiry">, block: At): boolean {
  return exists(trigger) && trigger.status === "active" && through(trigger.expiry, block);
}

/** Whether a perp market has no prices, or only ones past its `max_price_age`. The last fresh second is provisional. */
export function arePricesStale(market: Maybe<PerpMarket, "prices_updated_at" | "max_price_age">, block: At): boolean {
  if (!exists(market) || !market.prices_updated_at) return true;
  return !through(BigInt(market.prices_updated_at) + BigInt(market.max_price_age), block);
}

/** Whether a whole funding interval has passed since the last update. The first such second is provisional. */
export function isFundingDue(market: Maybe<PerpMarket, "funding_updated_at" | "funding_interval">, block: At): boolean {
  return (
    exists(market) && BigInt(block.timestamp) >= BigInt(market.funding_updated_at) + BigInt(market.funding_interval)
  );
}
