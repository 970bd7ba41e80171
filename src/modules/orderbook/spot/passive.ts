// Passive liquidity. No log has fee growth, so the getters are read in every block that can move it.
import {
  type PassiveBand,
  type PassivePosition,
  passiveBandTable,
  passivePositionTable,
} from "../../../gen/tables/orderbook_spot.js";
import { all, type FoldBlock, optional, type Reading, type State } from "../../kit/index.js";
import { type BookEvent, bookGetters } from "./contracts.js";
import { filledBands } from "./packed.js";

export function* readBand(book: string, lowPrice: number) {
  const band = yield* bookGetters.getPassiveBand(book, lowPrice);
  return {
    base_at_high: band.baseAtHigh,
    quote_at_low: band.quoteAtLow,
    total_shares: band.totalShares,
    // An emptied band may be answered with zeros.
    high_price: band.highPrice || undefined,
    fee_growth_base_x128: band.feeGrowthBasePerShareX128,
    fee_growth_quote_x128: band.feeGrowthQuotePerShareX128,
  } satisfies Partial<PassiveBand>;
}

export function* readPosition(book: string, id: bigint) {
  const position = yield* bookGetters.getPassivePosition(book, id);
  return {
    shares: position.shares,
    fee_checkpoint_base_x128: position.lastFeeGrowthBaseX128,
    fee_checkpoint_quote_x128: position.lastFeeGrowthQuoteX128,
  } satisfies Partial<PassivePosition>;
}

function touchedBands({ name, args }: BookEvent): number[] {
  if (name === "PassiveBandUpdated") return [args.lowPrice];
  return name === "TradesPacked" ? filledBands(args.packedTrades) : [];
}

function touchedPosition({ args }: BookEvent): bigint | undefined {
  return "positionId" in args ? args.positionId : undefined;
}

export function planPassive(events: readonly BookEvent[]): Reading<unknown> {
  const readings: Reading<unknown>[] = [];
  for (const event of events) {
    for (const lowPrice of touchedBands(event)) readings.push(optional(readBand(event.log.address, lowPrice)));
    const position = touchedPosition(event);
    if (position !== undefined) readings.push(optional(readPosition(event.log.address, position)));
  }
  return all(readings);
}

const NO_GROWTH = { high_price: undefined, fee_growth_base_x128: undefined, fee_growth_quote_x128: undefined };

/** For after the block's logs. Where a getter fails its columns are unset, so that no old value passes for a new one. */
export function foldPassiveGetters(events: readonly BookEvent[], block: FoldBlock<unknown>, state: State): void {
  for (const event of events) {
    const book = event.log.address;
    for (const lowPrice of touchedBands(event)) {
      const bands = state.of(passiveBandTable);
      const id = `${book}:${lowPrice}`;
      if (bands.get(id)) Object.assign(bands.edit(id), block.read(optional(readBand(book, lowPrice))) ?? NO_GROWTH);
    }
    const id = touchedPosition(event);
    if (id === undefined) continue;
    const stored = block.read(optional(readPosition(book, id)));
    const position = state.of(passivePositionTable).edit(`${book}:${id}`);
    position.fee_checkpoint_base_x128 = stored?.fee_checkpoint_base_x128;
    position.fee_checkpoint_quote_x128 = stored?.fee_checkpoint_quote_x128;
  }
}

const NO_TOTALS = {
  shares: 0n,
  base_deposited: 0n,
  quote_deposited: 0n,
  base_withdrawn: 0n,
  quote_withdrawn: 0n,
  base_fees_paid: 0n,
  quote_fees_paid: 0n,
};

export function foldPassiveEvent({ name, args, log }: BookEvent, state: State): void {
  const order_book = log.address;
  if (name === "PassiveBandUpdated") {
    state.of(passiveBandTable).set(`${order_book}:${args.lowPrice}`, {
      order_book,
      low_price: args.lowPrice,
      base_at_high: args.baseAtHigh,
      quote_at_low: args.quoteAtLow,
      total_shares: args.totalShares,
    });
  } else if (name === "PassiveLiquidityMinted") {
    const { positionId: position_id, userId: account_id, lowPrice: low_price } = args;
    const empty = { order_book, position_id, account_id, low_price, ...NO_TOTALS };
    const position = state.of(passivePositionTable).edit(`${order_book}:${position_id}`, empty);
    position.shares += args.shares;
    position.base_deposited += args.baseAmount;
    position.quote_deposited += args.quoteAmount;
  } else if (name === "PassiveLiquidityBurned" || name === "PassiveFeesClaimed") {
    const position = state.of(passivePositionTable).edit(`${order_book}:${args.positionId}`);
    position.base_fees_paid += args.baseFeeOut;
    position.quote_fees_paid += args.quoteFeeOut;
    if (name === "PassiveFeesClaimed") return;
    position.shares -= args.sharesBurned;
    position.base_withdrawn += args.basePrincipalOut;
    position.quote_withdrawn += args.quotePrincipalOut;
  }
}
