// Reads the getters that a block's plan names.
import { all, allOf, BlockrowsError, type Discovery, type Reading } from "../../kit/index.js";
import { otherOracle, poolGetters, providerGetters } from "./contracts.js";
import type { Market } from "./markets.js";
import type { Notes } from "./notes.js";
import type { Plan } from "./plan.js";
import { readCurve, readPriceSource, readReserves } from "./readers.js";
import { V3_4 } from "./revisions.js";

export function* readPlan(market: Market, plan: Plan, notes: Notes) {
  const { revision, milestone } = plan;
  const [{ reserves, categories }, prices, curves, flashShare] = yield* all([
    readReserves(market, revision, plan.reserves, plan.categories),
    readFeeds(plan),
    allOf(Object.fromEntries([...plan.strategies].map(([asset, to]) => [asset, readCurve(to, asset, revision)]))),
    readFlashShare(market, plan),
    ...(milestone ? [checkMarket(market, plan, notes)] : []),
  ]);
  return { reserves, categories, curves, flashShare, ...prices };
}

/** Follows the pool's oracle, unless the manifest already does. */
export function watchOracle(
  market: Market,
  oracle: string | undefined,
  block: number,
  discovery: Pick<Discovery, "watch">,
): void {
  const isFollowed = oracle === market.oracle.address && block >= market.oracle.startBlock;
  if (oracle !== undefined && !isFollowed) discovery.watch(otherOracle, oracle, market.pool);
}

export type PlanRead = ReturnType<typeof readPlan> extends Reading<infer T> ? T : never;

function* readFeeds({ provider, feeds }: Plan) {
  if (feeds.length === 0) return { oracle: undefined, sources: {} };
  const oracle = yield* providerGetters.getPriceOracle(provider);
  const sources = yield* allOf(Object.fromEntries(feeds.map((asset) => [asset, readPriceSource(oracle, asset)])));
  return { oracle, sources };
}

/** It may have been set before the manifest's first block. */
function* readFlashShare({ pool }: Market, { milestone, revision }: Plan): Reading<number | undefined> {
  return milestone && revision < V3_4 ? yield* poolGetters.FLASHLOAN_PREMIUM_TO_PROTOCOL(pool.address) : undefined;
}

/** A manifest that mixes two markets, or starts late, would lose reserves without a word. */
function* checkMarket({ pool, configurator }: Market, { provider }: Plan, notes: Notes): Reading<void> {
  const [assets, actual] = yield* all([
    poolGetters.getReservesList(pool.address),
    providerGetters.getPoolConfigurator(provider),
  ]);
  if (actual !== configurator.address) {
    throw new BlockrowsError(
      `The configurator of Aave v3 pool ${pool.address} is ${actual}, not ${configurator.address}: correct the manifest.`,
    );
  }
  const missed = assets.find((asset) => !notes.isListed(asset));
  if (missed) {
    throw new BlockrowsError(
      `Aave v3 pool ${pool.address} has the reserve ${missed}, but its listing was never seen: set each startBlock at or before its contract's deployment.`,
    );
  }
}
