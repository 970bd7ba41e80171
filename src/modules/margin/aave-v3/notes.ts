// What decides which getters a block needs. Extraction keeps it as facts, and the fold takes the same notes in its
// state, so both make the same plan.
import {
  allOf,
  BlockrowsError,
  type Discovery,
  defineCollection,
  defineFact,
  type Fact,
  type Reading,
  type ReadonlyState,
  type State,
} from "../../kit/index.js";
import { type AaveEvent, configurator, poolGetters } from "./contracts.js";
import type { Market } from "./markets.js";
import { V3_2 } from "./revisions.js";

// By pool.
const REVISION = defineFact("aave_v3.revision", 1);
const PROVIDER = defineFact("aave_v3.provider", 1);
const ASSETS = defineFact("aave_v3.assets", 1);
const CATEGORIES = defineFact("aave_v3.categories", 1);
const DEFINED_CATEGORIES = defineFact("aave_v3.defined_categories", 1);
// By pool and asset.
const STATUS = defineFact("aave_v3.status", 1);
/** Also by pool alone, so that a market without stable debt costs one look-up. */
const STABLE_DEBT = defineFact("aave_v3.stable_debt", 1);

const STABLE_RATE_MODE = 1;

/** A fact's distinct values, the latest last. */
export const foldedFacts = defineCollection<readonly string[]>("aave_v3.facts");

type Facts = Pick<Discovery, "all" | "last">;

export function factsIn(state: ReadonlyState): Facts {
  const values = ({ name }: Fact, key: string) => state.of(foldedFacts).get(`${name}:${key}`) ?? [];
  return { all: (fact, key) => [...values(fact, key)], last: (fact, key) => values(fact, key).at(-1) };
}

export function learnerIn(state: State): Pick<Discovery, "learn"> {
  return {
    learn({ name }, key, value) {
      const store = state.of(foldedFacts);
      const id = `${name}:${key}`;
      const values = store.get(id) ?? [];
      if (values.at(-1) !== value) store.set(id, [...values.filter((other) => other !== value), value]);
    },
  };
}

/** What is known of one market at a block's end. */
export class Notes {
  readonly #facts: Facts;
  readonly #pool: string;

  constructor(market: Market, facts: Facts) {
    this.#facts = facts;
    this.#pool = market.pool.address;
  }

  /** Unknown until the first listing or upgrade. */
  identity(): Identity | undefined {
    const provider = this.#facts.last(PROVIDER, this.#pool);
    return provider ? { provider, revision: Number(this.#facts.last(REVISION, this.#pool)) } : undefined;
  }

  listedAssets(): string[] {
    return this.#facts.all(ASSETS, this.#pool).filter((asset) => this.isListed(asset));
  }

  isListed(asset: string): boolean {
    return this.#facts.last(STATUS, `${this.#pool}:${asset}`) === "listed";
  }

  /** Those that have ever had stable debt, repaid or not. */
  assetsWithStableDebt(): string[] {
    if (!this.#facts.last(STABLE_DEBT, this.#pool)) return [];
    return this.listedAssets().filter((asset) => this.#facts.last(STABLE_DEBT, `${this.#pool}:${asset}`));
  }

  /** The e-mode categories that any log has named. */
  categories(): number[] {
    return this.#facts.all(CATEGORIES, this.#pool).map(Number);
  }

  /** Whether a log has given the category's terms. */
  isDefined(category: number): boolean {
    return this.#facts.all(DEFINED_CATEGORIES, this.#pool).includes(String(category));
  }
}

export interface Identity {
  readonly revision: number;
  readonly provider: string;
}

export function readIdentity({ pool }: Market): Reading<Identity> {
  return allOf({
    revision: poolGetters.POOL_REVISION(pool.address),
    provider: poolGetters.ADDRESSES_PROVIDER(pool.address),
  });
}

/** Logs say that a pool was upgraded, but not to what, and its creation logs nothing. */
export function isMilestone({ name }: AaveEvent): boolean {
  return name === "ReserveInitialized" || name === "Upgraded";
}

/** Takes the notes of one block. Gives the pool's identity where the block made it read that. */
export function* takeNotes(
  market: Market,
  block: number,
  events: readonly AaveEvent[],
  learner: Pick<Discovery, "learn">,
): Reading<Identity | undefined> {
  const pool = market.pool.address;
  for (const event of events) {
    if (event.name === "ReserveInitialized" && block < market.pool.startBlock) {
      throw new BlockrowsError(
        `Aave v3 pool ${pool} lists a reserve before its startBlock: set that at or before the pool's deployment.`,
      );
    }
    noteEvent(pool, event, learner);
  }
  if (!events.some(isMilestone)) return undefined;
  const identity = yield* readIdentity(market);
  learner.learn(REVISION, pool, String(identity.revision));
  learner.learn(PROVIDER, pool, identity.provider);
  return identity;
}

/** Takes the notes that the logs up to a baseline would have left. */
export function noteBaseline(
  { pool: { address: pool } }: Market,
  found: Identity & { assets: readonly string[]; categories: readonly number[]; defined: readonly number[] },
  learn: Discovery["learn"],
): void {
  learn(REVISION, pool, String(found.revision));
  learn(PROVIDER, pool, found.provider);
  for (const id of found.categories) learn(CATEGORIES, pool, String(id));
  for (const id of found.defined) learn(DEFINED_CATEGORIES, pool, String(id));
  for (const asset of found.assets) {
    learn(ASSETS, pool, asset);
    learn(STATUS, `${pool}:${asset}`, "listed");
    // Only history says which reserves have had stable debt, so any may have.
    if (found.revision < V3_2) for (const key of [pool, `${pool}:${asset}`]) learn(STABLE_DEBT, key, "yes");
  }
}

function noteEvent(pool: string, { kind, name, args }: AaveEvent, learner: Pick<Discovery, "learn">): void {
  if (name === "ReserveInitialized" || name === "ReserveDropped") {
    learner.learn(ASSETS, pool, args.asset);
    learner.learn(STATUS, `${pool}:${args.asset}`, name === "ReserveDropped" ? "dropped" : "listed");
  } else if (
    (name === "Borrow" && args.interestRateMode === STABLE_RATE_MODE) ||
    name === "SwapBorrowRateMode" ||
    name === "RebalanceStableBorrowRate"
  ) {
    learner.learn(STABLE_DEBT, pool, "yes");
    learner.learn(STABLE_DEBT, `${pool}:${args.reserve}`, "yes");
  } else if (kind === configurator.name && "categoryId" in args && args.categoryId !== 0) {
    learner.learn(CATEGORIES, pool, String(args.categoryId));
    if (name === "EModeCategoryAdded") learner.learn(DEFINED_CATEGORIES, pool, String(args.categoryId));
  }
}
