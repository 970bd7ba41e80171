// All that depends on the perp contracts' ABIs and arithmetic. Whoever has those supplies a wire and touches no fold.
import type { Abi } from "viem";
import type { PerpBook, PerpEngine, PerpMarket } from "../../gen/tables/orderbook_perp_markets.js";
import type { ContractKind, Event, EventOf, Reading } from "../kit/index.js";
import type {
  AuthorityEvent,
  BookEvent,
  CoreEvent,
  EngineEvent,
  Exposure,
  Fill,
  HookEvent,
  KeeperEvent,
  MarginMode,
  Position,
  Route,
  RouterEvent,
} from "./events.js";

/** The events of one kind of contract, and what each means. */
export interface Decoder<Typed> {
  /** Every event that it emits, apart from the standard ones for upgrades, ownership and authority. */
  readonly abi: Abi;
  /** Pure. An event that changes no table gives an empty list. */
  translate(event: Event): readonly Typed[];
}

/** Types a decoder's events from its ABI. */
export function defineDecoder<const A extends Abi, Typed>(
  abi: A,
  translate: (event: EventOf<ContractKind<string, A, false>>) => readonly Typed[],
): Decoder<Typed> {
  return { abi, translate } as Decoder<Typed>;
}

export type EngineTerms = Pick<PerpEngine, "account_core" | "quote_asset" | "quote_scale" | "max_cross_resting_orders">;

export type BookTerms = Omit<
  PerpBook,
  "order_book" | "router" | "authorized" | "implementation" | "created_at" | keyof EngineTerms
>;

export type PositionReading = Position & Exposure & { liquidating: boolean };

/** In quote token atoms. A wire may add fields of its own. */
export interface MarginThresholds {
  equity: bigint;
  initialMargin: bigint;
  maintenanceMargin: bigint;
}

/** In quote token atoms. */
export interface TransferRequirement {
  required: bigint;
  withdrawable: bigint;
}

/** Each reads the chain at one block's end. The first three feed rows, and the next two check a router's news. The rest serve `verify` and `readMargin`. */
export interface PerpGetters {
  engine(engine: string): Reading<EngineTerms>;
  book(book: string): Reading<BookTerms>;
  market(engine: string, marketId: number): Reading<Omit<PerpMarket, "engine" | "market_id">>;
  route(core: string, marketId: number): Reading<Route>;
  engineAuthorized(core: string, engine: string): Reading<boolean>;
  margin(engine: string, accountId: number, marginMarketId: number): Reading<bigint>;
  makerFeeReserve(engine: string, accountId: number, marginMarketId: number): Reading<bigint>;
  locked(engine: string, accountId: number, marginMarketId: number): Reading<boolean>;
  mode(engine: string, accountId: number, marketId: number): Reading<MarginMode | undefined>;
  exposure(engine: string, accountId: number, marketId: number): Reading<Exposure>;
  crossPosition(engine: string, accountId: number, slotIndex: number): Reading<PositionReading & { marketId: number }>;
  isolatedPosition(engine: string, accountId: number, marketId: number): Reading<PositionReading>;
  crossOrderCount(engine: string, accountId: number): Reading<number>;
  order(book: string, accountId: number, slot: number): Reading<{ orderId: bigint; minSizeAfterBlock: number }>;
  lastTrade(book: string): Reading<{ priceX8: bigint; timestamp: number }>;
  keeper(registry: string, keeper: string): Reading<boolean>;
  thresholds(engine: string, accountId: number, marginMarketId: number): Reading<MarginThresholds>;
  transferRequirement(engine: string, accountId: number, marginMarketId: number): Reading<TransferRequirement>;
}

export interface PerpWire {
  /** What a manifest's `wire` must say. */
  readonly name: string;
  /** Raise it whenever the same chain would give other events. State directories record it, with the name. */
  readonly version: number;
  /** Its perp events only: the spot module reads the rest. */
  readonly accountCore: Decoder<CoreEvent>;
  readonly router: Decoder<RouterEvent>;
  readonly engine: Decoder<EngineEvent>;
  readonly book: Decoder<BookEvent>;
  readonly authority: Decoder<AuthorityEvent>;
  readonly keeperAuthority: Decoder<KeeperEvent>;
  readonly hook: Decoder<HookEvent>;
  readonly getters: PerpGetters;
  /** A cross position's entry and checkpoint after a fill. No event has them, and the rounding is the engine's. */
  afterFill(position: Position, fill: Fill, fundingAccumulator: bigint): Omit<Position, "baseLots">;
}
