// One block of one market: its logs first, then what the getters said at its end.
import { type AaveV3ReserveState, aaveV3ReserveStateTable } from "../../../gen/tables/aave-v3.js";
import { defineCollection, type FoldBlock, type State, type Store } from "../../kit/index.js";
import { type AaveEvent, type ConfiguratorEvent, configurator, pool } from "./contracts.js";
import { collateralColumns, type Terms } from "./emode.js";
import { Ledger } from "./ledger.js";
import { eventsOf, type Market, reserveId } from "./markets.js";
import { factsIn, learnerIn, Notes, takeNotes } from "./notes.js";
import { type Plan, planReads } from "./plan.js";
import { type PlanRead, readPlan } from "./read-plan.js";
import { droppedReserve } from "./readers.js";
import { isKnownRevision, V3_0, V3_1 } from "./revisions.js";
import { membershipsOf, settingsOf } from "./settings.js";

/** By pool: its current oracle, and the treasury's share of a flash loan's premium before 3.4, in bps. */
export const oracles = defineCollection<string>("aave_v3.oracle");
export const flashShares = defineCollection<number>("aave_v3.flash_share");
/** By pool and category. */
export const categoryTerms = defineCollection<Terms>("aave_v3.category");

export function foldMarket(market: Market, block: FoldBlock<AaveEvent>, state: State): void {
  const events = eventsOf(market, block.events);
  if (events.length === 0) return;
  block.read(takeNotes(market, block.number, events, learnerIn(state)));
  new MarketFold(market, block, events, state).run();
}

class MarketFold {
  readonly #pool: string;
  readonly #notes: Notes;
  readonly #plan: Plan | undefined;
  readonly #revision: number;
  readonly #reserves: Store<AaveV3ReserveState>;
  readonly #ledger: Ledger;

  constructor(
    private readonly market: Market,
    private readonly block: FoldBlock<AaveEvent>,
    private readonly events: readonly AaveEvent[],
    private readonly state: State,
  ) {
    this.#pool = market.pool.address;
    this.#notes = new Notes(market, factsIn(state));
    this.#plan = planReads(block.chainId, events, this.#notes);
    // Every reserve is read in a block with an upgrade, so the rules never change among logs that count.
    this.#revision = this.#notes.identity()?.revision ?? V3_0;
    this.#reserves = state.of(aaveV3ReserveStateTable);
    this.#ledger = new Ledger((asset) => this.#edit(asset), this.#revision, block.timestamp);
  }

  run(): void {
    const shares = this.state.of(flashShares);
    for (const event of this.events) {
      if (event.kind === pool.name) this.#ledger.fold(event, shares.get(this.#pool) ?? 0);
      else if (event.kind === configurator.name) this.#configure(event);
      else if (event.name === "AssetSourceUpdated") this.#setFeed(event.log.address, event.args);
    }
    if (this.#plan) {
      takeGetters(this.market, this.block.read(readPlan(this.market, this.#plan, this.#notes)), this.state);
    }
    if (!isKnownRevision(this.#revision)) {
      this.block.notify(
        `Aave v3 pool ${this.#pool} is at revision ${this.#revision}, which this release does not know, so each reserve that a log names is read from getters. That is slower: upgrade blockrows.`,
      );
    }
  }

  /** Gives nothing for a reserve that is dropped, or whose columns come from getters in this block. */
  #edit(asset: string): AaveV3ReserveState | undefined {
    if (this.#plan?.reserves.includes(asset)) return undefined;
    const reserve = this.#reserves.edit(reserveId(this.market, asset));
    return reserve.is_dropped ? undefined : reserve;
  }

  #configure(event: ConfiguratorEvent): void {
    const { name, args } = event;
    if (name === "FlashloanPremiumToProtocolUpdated") this.state.of(flashShares).set(this.#pool, Number(args.newShare));
    else if (name === "EModeCategoryAdded") {
      this.#setTerms(args.categoryId, {
        ltv: Number(args.ltv),
        liquidationThreshold: Number(args.liquidationThreshold),
        liquidationBonus: Number(args.liquidationBonus),
      });
    } else if (name === "ReserveInitialized" || name === "ReserveDropped") {
      // A listing starts as blank as a drop ends. The getters fill it in, unless this block drops it again.
      const id = reserveId(this.market, args.asset);
      if (name === "ReserveDropped") this.#reserves.require(id);
      this.#reserves.set(id, { ...droppedReserve(args.asset, this.#revision), price_source: undefined });
    } else if (name !== "Upgraded") {
      const reserve = this.#edit(args.asset);
      if (!reserve) return;
      if (name === "ReserveFactorChanged" && this.#revision >= V3_1) this.#ledger.accrue(reserve);
      Object.assign(reserve, settingsOf(event) ?? membershipsOf(event, reserve, this.#termsOf));
    }
  }

  readonly #termsOf = (id: number) => this.state.of(categoryTerms).get(`${this.#pool}:${id}`) ?? UNDEFINED_TERMS;

  #setTerms(id: number, terms: Terms): void {
    this.state.of(categoryTerms).set(`${this.#pool}:${id}`, terms);
    for (const asset of this.#notes.listedAssets()) {
      const reserve = this.#edit(asset);
      if (reserve?.emode_collateral_categories.includes(id)) {
        Object.assign(reserve, collateralColumns(reserve.emode_collateral_categories, this.#termsOf));
      }
    }
  }

  /** Feeds are usually set before their listing, which reads them. */
  #setFeed(oracle: string, { asset, source }: { asset: string; source: string }): void {
    const id = reserveId(this.market, asset);
    if (oracle === this.state.of(oracles).get(this.#pool) && this.#reserves.get(id)?.is_dropped === false) {
      this.#reserves.edit(id).price_source = source;
    }
  }
}

export function takeGetters(market: Market, read: PlanRead, state: State): void {
  const pool = market.pool.address;
  const edit = (asset: string) => state.of(aaveV3ReserveStateTable).edit(reserveId(market, asset));
  for (const columns of read.reserves) Object.assign(edit(columns.asset), columns);
  for (const [asset, curve] of Object.entries(read.curves)) Object.assign(edit(asset), curve);
  for (const [asset, source] of Object.entries(read.sources)) edit(asset).price_source = source;
  for (const { id, terms } of read.categories) state.of(categoryTerms).set(`${pool}:${id}`, terms);
  if (read.oracle !== undefined) state.of(oracles).set(pool, read.oracle);
  if (read.flashShare !== undefined) state.of(flashShares).set(pool, read.flashShare);
}

/** What the pool stores for a category that is joined before it is defined. */
const UNDEFINED_TERMS: Terms = { ltv: 0, liquidationThreshold: 0, liquidationBonus: 0 };
