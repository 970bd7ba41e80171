// An engine's markets. Getters give the configuration, and events everything that moves.
import { type PerpMarket, perpMarketTable } from "../../gen/tables/orderbook_perp_markets.js";
import { greater } from "../fixed-point.js";
import type { Block, Event, FoldBlock, Reading, State } from "../kit/index.js";
import { forEachTyped } from "./contracts.js";
import type { MarketEvent } from "./events.js";
import type { PerpWire } from "./wire.js";

function* readConfiguration({ getters }: PerpWire, engine: string, marketId: number) {
  const market = yield* getters.market(engine, marketId);
  return {
    status: market.status,
    flags: market.flags,
    initial_margin_pps: market.initial_margin_pps,
    maintenance_margin_pps: market.maintenance_margin_pps,
    liquidation_fee_pps: market.liquidation_fee_pps,
    max_position_lots: market.max_position_lots,
    max_open_interest_lots: market.max_open_interest_lots,
    funding_interval: market.funding_interval,
    max_price_age: market.max_price_age,
  } satisfies Partial<PerpMarket>;
}

export function planMarkets(wire: PerpWire, { events }: Block<Event>): Reading<unknown>[] {
  const readings: Reading<unknown>[] = [];
  forEachTyped(wire, "engine", events, (event, { log }) => {
    if (event.type === "marketCreated" || event.type === "marketConfigured") {
      readings.push(readConfiguration(wire, log.address, event.marketId));
    }
  });
  return readings;
}

export function foldMarketEvent(
  wire: PerpWire,
  engine: string,
  event: MarketEvent,
  block: FoldBlock<Event>,
  state: State,
): void {
  const markets = state.of(perpMarketTable);
  const id = `${engine}:${event.marketId}`;
  const now = BigInt(block.timestamp);
  switch (event.type) {
    case "marketCreated":
      markets.set(id, {
        engine,
        market_id: event.marketId,
        ...block.read(readConfiguration(wire, engine, event.marketId)),
        funding_accumulator: 0n,
        funding_updated_at: now,
        long_open_interest_lots: 0n,
        short_open_interest_lots: 0n,
      });
      break;
    case "marketConfigured":
      Object.assign(markets.edit(id), block.read(readConfiguration(wire, engine, event.marketId)));
      break;
    case "prices": {
      const market = markets.edit(id);
      market.mark_price = event.markPrice;
      market.index_price = event.indexPrice;
      market.prices_updated_at = event.observedAt;
      break;
    }
    case "fundingAccrued":
      Object.assign(markets.edit(id), { funding_accumulator: event.accumulator, funding_updated_at: now });
  }
}

/** For a position that a fill takes from one signed size to another. A flip moves both sides. */
export function moveOpenInterest(market: PerpMarket, before: bigint, after: bigint): void {
  market.long_open_interest_lots += greater(after, 0n) - greater(before, 0n);
  market.short_open_interest_lots += greater(-after, 0n) - greater(-before, 0n);
}
