// A baseline reads a market as a block with an upgrade does. Reserves that were dropped before it get no row.
import { aaveV3ReserveStateTable } from "../../../gen/tables/aave-v3.js";
import { all, type Baseline, optional, type Reading, type Seeding } from "../../kit/index.js";
import { type AaveEvent, ghoDebtToken, poolGetters, provider } from "./contracts.js";
import { type Category, readCategory } from "./emode.js";
import { takeGetters } from "./fold.js";
import { type Market, marketsOf, reserveId } from "./markets.js";
import { factsIn, learnerIn, Notes, noteBaseline, readIdentity } from "./notes.js";
import { isEarlyGho } from "./plan.js";
import { readPlan, watchOracle } from "./read-plan.js";
import { droppedReserve } from "./readers.js";

export const baseline: Baseline<AaveEvent> = {
  *seed(seeding) {
    const started = marketsOf(seeding.contracts).filter(({ pool }) => pool.startBlock <= seeding.block.number);
    yield* all(started.map((market) => seedMarket(market, seeding)));
  },
};

function* seedMarket(market: Market, seeding: Seeding<AaveEvent>): Reading<void> {
  const { chainId, block, state } = seeding;
  // A startBlock may come before the deployment, which its logs then show.
  const identity = yield* optional(readIdentity(market));
  if (!identity) return;
  const { revision } = identity;
  const [assets, inUse] = yield* all([
    poolGetters.getReservesList(market.pool.address),
    findCategories(market, revision),
  ]);
  const categories = inUse.map(({ id }) => id);
  const defined = inUse.filter(hasTerms).map(({ id }) => id);
  // Extraction and the fold each keep their own notes.
  for (const { learn } of [seeding, learnerIn(state)]) {
    noteBaseline(market, { ...identity, assets, categories, defined }, learn);
  }

  const plan = { ...identity, reserves: assets, categories, feeds: assets, strategies: new Map(), milestone: true };
  const read = yield* readPlan(market, plan, new Notes(market, factsIn(state)));
  for (const asset of assets) {
    state.of(aaveV3ReserveStateTable).set(reserveId(market, asset), droppedReserve(asset, revision));
  }
  takeGetters(market, read, state);

  seeding.watch(provider, identity.provider, market.pool);
  watchOracle(market, read.oracle, block.number, seeding);
  for (const { asset, variable_debt_token } of read.reserves) {
    if (isEarlyGho(chainId, asset, revision)) seeding.watch(ghoDebtToken, variable_debt_token, market.pool);
  }
}

const hasTerms = ({ terms }: Category) => Object.values(terms).some(Boolean);

/** No getter lists the categories, so every id is tried. One that was never used is all zeros. */
function* findCategories({ pool }: Market, revision: number): Reading<Category[]> {
  const tried = yield* all(
    Array.from({ length: 255 }, (_, i) => optional(readCategory(pool.address, i + 1, revision))),
  );
  return tried
    .filter((category) => category !== undefined)
    .filter((category) => hasTerms(category) || (category.collateral | category.borrowable | category.ltvzero) > 0n);
}
