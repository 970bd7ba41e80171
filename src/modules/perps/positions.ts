// Positions. An isolated one has snapshots; a cross one is replayed from its fills and funding.
import { perpMarketTable } from "../../gen/tables/orderbook_perp_markets.js";
import {
  perpCrossSlotTable,
  perpIsolatedPositionTable,
  perpLiquidationLockTable,
  perpOrderExposureTable,
  perpPositionModeTable,
} from "../../gen/tables/orderbook_perp_positions.js";
import { magnitude } from "../fixed-point.js";
import { defineCollection, type State } from "../kit/index.js";
import { inconsistent } from "./contracts.js";
import { CROSS, type Exposure, type Position, type PositionEvent } from "./events.js";
import { moveOpenInterest } from "./markets.js";
import type { PerpWire } from "./wire.js";

/** What fills and funding make of a position, in either mode. Open interest follows this, never a snapshot. */
const replayed = defineCollection<Position>("perps.replayed_position");
const snapshots = defineCollection<Position>("perps.isolated_snapshot");
/** By engine and account. */
const crossSlots = defineCollection<readonly { slotIndex: number; marketId: number }[]>("perps.cross_slots");

export const positionCollections = [replayed, snapshots, crossSlots];
export const positionTables = [
  perpPositionModeTable,
  perpCrossSlotTable,
  perpIsolatedPositionTable,
  perpOrderExposureTable,
];

const FLAT: Position = { baseLots: 0n, entryQuoteLots: 0n, fundingCheckpoint: 0n };

function sideOf(baseLots: bigint): string {
  if (baseLots === 0n) return "flat";
  return baseLots > 0n ? "long" : "short";
}

export function positionColumns({ baseLots, entryQuoteLots, fundingCheckpoint }: Position) {
  return {
    side: sideOf(baseLots),
    base_lots: magnitude(baseLots),
    entry_quote_lots: entryQuoteLots,
    funding_checkpoint: fundingCheckpoint,
  };
}

export function exposureColumns({ openBidLots, openAskLots, reduceOnlyLots }: Exposure) {
  return { open_bid_lots: openBidLots, open_ask_lots: openAskLots, reduce_only_lots: reduceOnlyLots };
}

/** One account in one market. */
interface Subject {
  readonly id: string;
  readonly engine: string;
  readonly account_id: number;
  readonly market_id: number;
  /** That of its last exposure in this block, which outlives the exposure's row and the mode's. */
  exposureMode?: string;
}

/** Applies one block's events, then joins them into rows, so their order within an action matters as little as it can. */
export class Positions {
  readonly #touched = new Map<string, Subject>();

  constructor(
    private readonly wire: PerpWire,
    private readonly state: State,
  ) {}

  fold(engine: string, event: PositionEvent): void {
    const subject = this.#touch(engine, event.accountId, event.marketId);
    const { id, account_id, market_id } = subject;
    switch (event.type) {
      case "mode":
        if (event.mode) {
          this.state.of(perpPositionModeTable).set(id, { engine, account_id, market_id, mode: event.mode });
        } else this.state.of(perpPositionModeTable).delete(id);
        break;
      case "slotAssigned":
      case "slotReleased":
        this.#moveSlot(subject, event.slotIndex, event.type === "slotAssigned");
        break;
      case "exposure": {
        const exposures = this.state.of(perpOrderExposureTable);
        subject.exposureMode = event.mode;
        if (event.openBidLots + event.openAskLots + event.reduceOnlyLots === 0n) exposures.delete(id);
        else exposures.set(id, { engine, account_id, market_id, mode: event.mode, ...exposureColumns(event) });
        break;
      }
      case "fill": {
        const market = this.state.of(perpMarketTable).edit(`${engine}:${market_id}`);
        const before = this.state.of(replayed).get(id) ?? FLAT;
        const { entryQuoteLots, fundingCheckpoint } = this.wire.afterFill(before, event, market.funding_accumulator);
        const baseLots = before.baseLots + event.baseLots;
        this.state.of(replayed).set(id, { baseLots, entryQuoteLots, fundingCheckpoint });
        moveOpenInterest(market, before.baseLots, baseLots);
        market.last_trade_price = event.price;
        break;
      }
      case "fundingSettled": {
        const { funding_accumulator } = this.state.of(perpMarketTable).require(`${engine}:${market_id}`);
        this.state.of(replayed).edit(id, FLAT).fundingCheckpoint = funding_accumulator;
        // No snapshot need follow. A flat one has come ahead of its closing fill, and is already the later state.
        const isolated = this.state.of(snapshots);
        if (isolated.get(id)?.baseLots) isolated.edit(id).fundingCheckpoint = funding_accumulator;
        break;
      }
      case "isolatedPosition": {
        const { baseLots, entryQuoteLots, fundingCheckpoint } = event;
        this.state.of(snapshots).set(id, { baseLots, entryQuoteLots, fundingCheckpoint });
        break;
      }
      case "isolatedDeleted":
        this.state.of(snapshots).delete(id);
        this.#forgetIfFlat(id);
    }
  }

  /** A lock changes the row of every position in its namespace. */
  touchNamespace(engine: string, accountId: number, marginMarketId: number): void {
    const positions = marginMarketId === CROSS ? this.#slotsOf(engine, accountId) : [{ marketId: marginMarketId }];
    for (const { marketId } of positions) this.#touch(engine, accountId, marketId);
  }

  /** The mode for an order that becomes live now. The market's own mode may have been cleared already. */
  placementMode(engine: string, accountId: number, marketId: number): string {
    const id = `${engine}:${accountId}:${marketId}`;
    const mode = this.#touched.get(id)?.exposureMode ?? this.state.of(perpOrderExposureTable).get(id)?.mode;
    if (!mode) throw inconsistent(`account ${accountId} places an order with no exposure in market ${marketId}`);
    return mode;
  }

  endBlock(): void {
    for (const subject of this.#touched.values()) this.#writeRow(subject);
  }

  #touch(engine: string, account_id: number, market_id: number): Subject {
    const id = `${engine}:${account_id}:${market_id}`;
    const subject = this.#touched.get(id) ?? { id, engine, account_id, market_id };
    this.#touched.set(id, subject);
    return subject;
  }

  #slotsOf(engine: string, accountId: number) {
    return this.state.of(crossSlots).get(`${engine}:${accountId}`) ?? [];
  }

  #moveSlot({ id, engine, account_id, market_id: marketId }: Subject, slotIndex: number, assigned: boolean): void {
    const account = `${engine}:${account_id}`;
    const slots = this.#slotsOf(engine, account_id);
    const others = slots.filter((slot) => slot.slotIndex !== slotIndex || slot.marketId !== marketId);
    if (others.some((slot) => slot.slotIndex === slotIndex || slot.marketId === marketId)) {
      throw inconsistent(
        `cross slot ${slotIndex} and market ${marketId} of account ${account_id} are paired otherwise`,
      );
    }
    if (assigned) others.push({ slotIndex, marketId });
    else {
      this.state.of(perpCrossSlotTable).delete(`${account}:${slotIndex}`);
      this.#forgetIfFlat(id);
    }
    if (others.length > 0) this.state.of(crossSlots).set(account, others);
    else this.state.of(crossSlots).delete(account);
  }

  #forgetIfFlat(id: string): void {
    if (this.state.of(replayed).get(id)?.baseLots === 0n) this.state.of(replayed).delete(id);
  }

  #writeRow(subject: Subject): void {
    const { id, engine, account_id, market_id } = subject;
    const slot = this.#slotsOf(engine, account_id).find(({ marketId }) => marketId === market_id);
    const position = this.state.of(replayed).get(id) ?? FLAT;
    const snapshot = this.state.of(snapshots).get(id);
    const mode = this.state.of(perpPositionModeTable).get(id)?.mode;
    const refuse = (fault: string) =>
      inconsistent(`Account ${account_id} ${fault} in market ${market_id} of ${engine}`);
    if (slot && mode !== "cross") throw refuse(`has a cross slot while its mode is ${mode ?? "unset"}`);
    if (snapshot && mode !== "isolated") throw refuse(`has an isolated position while its mode is ${mode ?? "unset"}`);
    if (!slot && position.baseLots !== (snapshot ?? FLAT).baseLots) {
      throw refuse(`has fills of ${position.baseLots} lots but a position of ${(snapshot ?? FLAT).baseLots}`);
    }
    if (slot) {
      const row = { slot_index: slot.slotIndex, ...this.#columnsOf(subject, position, CROSS) };
      this.state.of(perpCrossSlotTable).set(`${engine}:${account_id}:${slot.slotIndex}`, row);
    } else if (!snapshot) this.#forgetIfFlat(id);
    if (snapshot) this.state.of(perpIsolatedPositionTable).set(id, this.#columnsOf(subject, snapshot, market_id));
    else this.state.of(perpIsolatedPositionTable).delete(id);
  }

  #columnsOf({ id, engine, account_id, market_id }: Subject, position: Position, namespace: number) {
    const exposure = this.state.of(perpOrderExposureTable).get(id);
    return {
      engine,
      account_id,
      market_id,
      open_bid_lots: exposure?.open_bid_lots ?? 0n,
      open_ask_lots: exposure?.open_ask_lots ?? 0n,
      reduce_only_lots: exposure?.reduce_only_lots ?? 0n,
      liquidating: this.state.of(perpLiquidationLockTable).get(`${engine}:${account_id}:${namespace}`) !== undefined,
      ...positionColumns(position),
    };
  }
}
