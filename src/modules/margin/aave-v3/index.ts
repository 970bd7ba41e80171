import { aaveV3ReserveStateTable } from "../../../gen/tables/aave-v3.js";
import { all, type Block, type Discovery, defineModule, type Reading, type Stage } from "../../kit/index.js";
import { baseline } from "./baseline.js";
import { type AaveEvent, contracts, ghoDebtToken, provider } from "./contracts.js";
import { categoryTerms, flashShares, foldMarket, oracles } from "./fold.js";
import { eventsOf, type Market, marketsOf } from "./markets.js";
import { foldedFacts, Notes, takeNotes } from "./notes.js";
import { isEarlyGho, planReads } from "./plan.js";
import { readPlan, watchOracle } from "./read-plan.js";
import { reserveReader } from "./readers.js";

export const aaveV3 = defineModule({
  name: "aave_v3",
  version: 1,
  contracts,
  tables: [aaveV3ReserveStateTable],
  collections: [foldedFacts, oracles, flashShares, categoryTerms],
  checkManifest: marketsOf,
  stages: [forEachMarket(discover), forEachMarket(readGetters)],
  fold(block, state) {
    for (const market of marketsOf(block.contracts)) foldMarket(market, block, state);
  },
  readers: [reserveReader],
  baseline,
});

function forEachMarket(
  stage: (market: Market, block: Block<AaveEvent>, discovery: Discovery) => Reading<void>,
): Stage<AaveEvent> {
  return function* (block, discovery) {
    yield* all(marketsOf(block.contracts).map((market) => stage(market, block, discovery)));
  };
}

function* discover(market: Market, block: Block<AaveEvent>, discovery: Discovery): Reading<void> {
  const events = eventsOf(market, block.events);
  const identity = yield* takeNotes(market, block.number, events, discovery);
  if (!identity) return;
  discovery.watch(provider, identity.provider, market.pool);
  for (const { name, args } of events) {
    if (name === "ReserveInitialized" && isEarlyGho(block.chainId, args.asset, identity.revision)) {
      discovery.watch(ghoDebtToken, args.variableDebtToken, market.pool);
    }
  }
}

function* readGetters(market: Market, block: Block<AaveEvent>, discovery: Discovery): Reading<void> {
  const notes = new Notes(market, discovery);
  const plan = planReads(block.chainId, eventsOf(market, block.events), notes);
  if (!plan) return;
  const { oracle } = yield* readPlan(market, plan, notes);
  watchOracle(market, oracle, block.number, discovery);
}
