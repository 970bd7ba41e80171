// Rules that Kuru has not published. These are our inferences, so no row holds their results.
import type { ActiveOrder } from "../../gen/tables/orderbook_orders.js";
import type { PassiveBand, SpotMarket } from "../../gen/tables/orderbook_spot.js";
import { divideUp } from "../../modules/fixed-point.js";
import { quoteNotional, type Scales } from "../../modules/orderbook/spot/math.js";
import type { RowOf } from "../../rows/row.js";

/** What the views need of a market's row. */
export type MarketTerms = Pick<
  RowOf<SpotMarket>,
  "chain_id" | "order_book" | "price_precision" | "size_precision" | "quote_decimals" | "min_quote_notional"
>;

/** Fees count in parts of this. */
const PPS = 10_000_000n;

function scalesOf(market: MarketTerms): Scales {
  return {
    pricePrecision: market.price_precision,
    sizePrecision: BigInt(market.size_precision),
    quoteScale: 10n ** BigInt(market.quote_decimals),
  };
}

/** The least size whose notional reaches the market's minimum. */
export function inferMinimumExecutableSize(market: MarketTerms, price: number): bigint {
  const { pricePrecision, sizePrecision, quoteScale } = scalesOf(market);
  const priceUnits = divideUp(BigInt(market.min_quote_notional) * BigInt(pricePrecision), quoteScale);
  return divideUp(priceUnits * sizePrecision, BigInt(price));
}

/** The quote atoms that a resting spot bid locks: its notional and its maker fee, each rounded down. */
export function inferBidReserve(
  market: MarketTerms,
  order: Pick<RowOf<ActiveOrder>, "price" | "stored_size" | "maker_fee_pps">,
): bigint {
  const notional = quoteNotional(order.price, BigInt(order.stored_size), scalesOf(market));
  return notional + (notional * BigInt(order.maker_fee_pps)) / PPS;
}

export type BandTerms = MarketTerms & Pick<RowOf<SpotMarket>, "base_decimals" | "tick_size" | "passive_spread_ticks">;
export type BandRow = Pick<
  RowOf<PassiveBand>,
  "chain_id" | "order_book" | "low_price" | "high_price" | "base_at_high" | "quote_at_low"
>;

/** A band asks all its base at its high price, and bids at its low price for as much as its quote pays for. */
export function inferBandQuotes(market: BandTerms, band: BandRow) {
  const { pricePrecision, sizePrecision, quoteScale } = scalesOf(market);
  const budget = (BigInt(band.quote_at_low) * BigInt(pricePrecision)) / quoteScale;
  return [
    {
      side: "bid",
      price: band.low_price,
      size: band.low_price ? (budget * sizePrecision) / BigInt(band.low_price) : 0n,
    },
    {
      side: "ask",
      price: band.high_price ?? band.low_price + market.passive_spread_ticks * market.tick_size,
      size: (BigInt(band.base_at_high) * sizePrecision) / 10n ** BigInt(market.base_decimals),
    },
  ];
}
