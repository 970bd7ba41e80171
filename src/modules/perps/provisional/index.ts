// PROVISIONAL, and not Kuru's: written from its "Indexed state model", which has rules and names but no ABI.

import { magnitude } from "../../fixed-point.js";
import { readBookRecords, readTradeRecords } from "../../orderbook/spot/packed.js";
import type { BookEvent, EngineEvent, Fill, Position } from "../events.js";
import { defineDecoder, type PerpWire } from "../wire.js";
import { authorityAbi, bookAbi, coreAbi, engineAbi, hookAbi, keeperAbi, routerAbi } from "./abi.js";
import { getters, modeOf, unknownValue } from "./getters.js";

const REDUCE_ONLY_BIT = 0x02;
const ROLES = ["admin", "guardian", "operator"];

const engine = defineDecoder(engineAbi, ({ name, args }): EngineEvent[] => {
  switch (name) {
    case "PerpMarketCreated":
      return [{ type: "marketCreated", ...args }];
    case "PerpMarketConfigured":
      return [{ type: "marketConfigured", ...args }];
    case "PerpPricesUpdated":
      return [{ type: "prices", ...args, markPrice: BigInt(args.markPrice), indexPrice: BigInt(args.indexPrice) }];
    case "PerpFundingUpdated":
      return [{ type: "fundingAccrued", ...args }];
    case "PerpMarginUpdated":
      return [{ type: "margin", ...args }];
    case "PerpMakerFeeReserveUpdated":
      return [{ type: "makerFeeReserve", ...args }];
    case "PerpPositionModeUpdated":
      return [{ type: "mode", ...args, mode: modeOf(args.mode) }];
    case "PerpCrossPositionSlotUpdated":
      return [{ type: args.assigned ? "slotAssigned" : "slotReleased", ...args, slotIndex: args.slotIdx }];
    case "PerpOrderExposureUpdated":
      return [{ type: "exposure", ...args, mode: modeOf(args.mode) ?? unknownValue("an exposure with no mode") }];
    case "PerpFillSettled":
      return [{ type: "fill", ...args, baseLots: args.isBuy ? args.baseLots : -args.baseLots }];
    case "PerpFundingSettled":
      return [{ type: "fundingSettled", ...args }];
    case "PerpIsolatedPositionUpdated":
      return [{ type: "isolatedPosition", ...args }];
    case "PerpIsolatedPositionDeleted":
      return [{ type: "isolatedDeleted", ...args }];
    case "PerpLiquidationLockUpdated":
      return [{ type: args.locked ? "locked" : "unlocked", ...args }];
    case "PerpPositionLiquidated":
      return [{ type: "liquidated", ...args }];
  }
});

const book = defineDecoder(bookAbi, ({ name, args }): BookEvent[] => {
  if (name === "MarketStateUpdated") return [{ type: "marketState", marketState: args.newState }];
  if (name === "BookUpdatesPacked") {
    return readBookRecords(args.packedUpdates, "C", REDUCE_ONLY_BIT).map((record) => {
      if (record.kind !== "live") {
        return { type: "deleted", accountId: record.makerId, slot: record.slot, orderId: record.orderId };
      }
      const order = {
        account_id: record.makerId,
        slot: record.slot,
        order_id: record.orderId,
        side: record.side,
        price: record.price,
        stored_size: record.size,
        min_size_after_block: record.minSizeAfterBlock,
        maker_fee_pps: record.makerFeePps,
        reduce_only: record.reduceOnly === true,
        client_order_id: args.clientOrderId,
      };
      return { type: "placed", order };
    });
  }
  return readTradeRecords(args.packedTrades, "C").map((record) => ({
    type: "traded",
    trade: {
      trade_id: record.tradeId,
      price: record.price,
      size: record.size,
      updated_size: record.updatedSize,
      match_end: record.matchEnd,
      passive: record.passive && unknownValue("a passive fill"),
      maker_account_id: record.makerId,
      maker_slot: record.slot,
      maker_order_id: record.orderId,
      maker_side: record.side,
      maker_fee_pps: record.makerFeePps,
      taker_account_id: args.accountId,
      taker_fee_pps: args.effectiveTakerFeePps,
      executor: args.executor,
      client_order_id: args.clientOrderId,
      builder: args.builder,
      builder_fee_pps: args.builderFeePps,
    },
  }));
});

/** A fill that adds to a position adds its cost, one that reduces it takes its share, and a flip starts anew. */
function entryAfter({ baseLots, entryQuoteLots }: Position, fill: Fill): bigint {
  if (baseLots * fill.baseLots >= 0n) return entryQuoteLots + fill.quoteLots;
  const held = magnitude(baseLots);
  const filled = magnitude(fill.baseLots);
  if (filled <= held) return entryQuoteLots - (entryQuoteLots * filled) / held;
  return (fill.quoteLots * (filled - held)) / filled;
}

export const provisionalWire: PerpWire = {
  name: "provisional",
  version: 1,
  accountCore: defineDecoder(coreAbi, ({ name, args }) => [
    name === "PerpEngineUpdated" ? { type: "engineAuthorized", ...args } : { type: "routed", ...args },
  ]),
  router: defineDecoder(routerAbi, ({ name, args }) => [
    name === "PerpEngineRegistered" ? { type: "engineListed", ...args } : { type: "bookDeployed", ...args },
  ]),
  engine,
  book,
  authority: defineDecoder(authorityAbi, ({ args }) => [
    { type: "role", ...args, role: ROLES[args.role] ?? unknownValue(`role ${args.role}`) },
  ]),
  keeperAuthority: defineDecoder(keeperAbi, ({ args }) => [{ type: "keeper", ...args }]),
  hook: defineDecoder(hookAbi, ({ name, args }) => [
    name === "HookParameterUpdated"
      ? { type: "setting", field: `parameter:${args.parameter}`, value: String(args.value) }
      : { type: "setting", field: `slot:${args.slot}`, value: BigInt(args.config) === 0n ? undefined : args.config },
  ]),
  getters,
  afterFill: (position, fill, fundingAccumulator) => ({
    entryQuoteLots: entryAfter(position, fill),
    fundingCheckpoint: position.baseLots + fill.baseLots === 0n ? 0n : fundingAccumulator,
  }),
};
