// A market as text, in whole tokens.
import type { Level } from "../projections/orderbook/index.js";
import { printable } from "../support/printable.js";
import type { Market, MarketView } from "./read.js";

const STATES = ["active", "cancels only", "paused"];

/** Exact where the precision is a power of ten, and otherwise cut after as many places as tell two units apart. */
function inTokens(units: bigint | number | string, precision: string | number): string {
  const scale = BigInt(precision);
  const places = scale === 1n ? 0 : String(scale - 1n).length;
  const fraction = ((BigInt(units) % scale) * 10n ** BigInt(places)) / scale;
  const whole = (BigInt(units) / scale).toLocaleString("en-US");
  return places === 0 ? whole : `${whole}.${String(fraction).padStart(places, "0")}`;
}

/** Right-aligns each column. An empty row gives an empty line. */
function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, i) => rows.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), 0));
  return rows.map((row) =>
    row
      .map((cell, i) => cell.padStart(widths[i] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

const stateOf = ({ market_state }: Market) => STATES[market_state] ?? `state ${market_state}`;
const asText = (lines: readonly string[]) => lines.map((line) => `${printable(line)}\n`).join("");

export function showMarkets(markets: readonly Market[]): string {
  const rows = markets.map((one) => [`${one.chain_id}`, one.order_book, one.base_token, one.quote_token, stateOf(one)]);
  const list = table([["chain", "market", "base", "quote", "state"], ...rows]);
  return asText([...list, "", "Choose one with --market and the start of its address."]);
}

export function showMarket(view: MarketView, levels: number): string {
  const { market } = view;
  return asText([
    `Market ${market.order_book} on chain ${market.chain_id}, ${stateOf(market)}`,
    `Base   ${market.base_token}`,
    `Quote  ${market.quote_token}`,
    "",
    ...ladder(view, levels),
    "",
    ...lastTrades(view),
  ]);
}

function ladder({ market, depth: { bids, asks } }: MarketView, levels: number): string[] {
  if (bids.length + asks.length === 0) return ["Nothing rests on the book."];
  const price = (units: number) => inTokens(units, market.price_precision);
  const size = (units: bigint) => inTokens(units, market.size_precision);
  const rowsOf = (side: string, all: readonly Level[]) => {
    let total = 0n;
    return all.slice(0, levels).map((level) => {
      total += level.size;
      return [
        side,
        price(level.price),
        size(level.size),
        size(total),
        `${level.orderCount}`,
        level.passiveSize ? "*" : "",
      ];
    });
  };
  const gap = asks[0] && bids[0] ? asks[0].price - bids[0].price : undefined;
  const spread = gap === undefined ? [] : [gap < 0 ? "crossed" : "spread", price(Math.abs(gap))];
  const rows = [...rowsOf("ask", asks).reverse(), spread, ...rowsOf("bid", bids)];
  const note = rows.some((row) => row.includes("*")) ? ["* includes passive depth, which is an estimate"] : [];
  return [...table([["", "price", "size", "total", "orders", ""], ...rows]), ...note];
}

function lastTrades({ market, trades }: MarketView): string[] {
  if (trades.length === 0) return ["No trades."];
  const rows = trades.map((trade) => [
    new Date(trade.timestamp * 1000).toISOString().slice(0, 19).replace("T", " "),
    `${trade.block_num}`,
    trade.maker_side === "ask" ? "buy" : "sell",
    inTokens(trade.price, market.price_precision),
    inTokens(trade.size, market.size_precision),
  ]);
  return table([["time (UTC)", "block", "taker", "price", "size"], ...rows]);
}
