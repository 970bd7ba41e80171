// Margin namespaces: an account's cross margin, and one for each market that it trades isolated.
import {
  perpLiquidationLockTable,
  perpLiquidationTable,
  perpMakerFeeReserveTable,
  perpMarginTable,
} from "../../gen/tables/orderbook_perp_positions.js";
import type { RawLog, State } from "../kit/index.js";
import { CROSS, type NamespaceEvent } from "./events.js";

export const namespaceTables = [
  perpMarginTable,
  perpMakerFeeReserveTable,
  perpLiquidationLockTable,
  perpLiquidationTable,
];

export function foldNamespaceEvent(event: NamespaceEvent, log: RawLog, timestamp: number, state: State): void {
  const engine = log.address;
  const account_id = event.accountId;
  const margin_market_id = event.marginMarketId;
  const id = `${engine}:${account_id}:${margin_market_id}`;
  switch (event.type) {
    case "margin": {
      const mode = margin_market_id === CROSS ? "cross" : "isolated";
      state.of(perpMarginTable).set(id, { engine, account_id, margin_market_id, mode, margin: event.margin });
      break;
    }
    case "makerFeeReserve":
      state.of(perpMakerFeeReserveTable).set(id, { engine, account_id, margin_market_id, reserve: event.reserve });
      break;
    case "locked":
      state
        .of(perpLiquidationLockTable)
        .edit(id, { engine, account_id, margin_market_id, locked_at: BigInt(timestamp) });
      break;
    case "unlocked":
      state.of(perpLiquidationLockTable).delete(id);
      break;
    // Its health holds for this action only, so it goes in no row that outlives the action.
    case "liquidated":
      state.of(perpLiquidationTable).set(`${engine}:${log.transactionHash}:${log.logIndex}`, {
        engine,
        transaction_hash: log.transactionHash,
        log_index: log.logIndex,
        account_id,
        market_id: event.marketId,
        margin_market_id,
        liquidator: event.liquidator,
        base_lots: event.baseLots,
        health_before: event.healthBefore,
        health_after: event.healthAfter,
        liquidated_at: BigInt(timestamp),
      });
  }
}
