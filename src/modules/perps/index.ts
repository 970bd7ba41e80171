// Kuru's perps, and its other contracts with no published ABI. The folds are fixed, and the wire is replaceable.
import { chainBlockTable } from "../../gen/tables/orderbook_contracts.js";
import { perpMarketTable } from "../../gen/tables/orderbook_perp_markets.js";
import { perpCrossOrderCountTable } from "../../gen/tables/orderbook_perp_positions.js";
import {
  all,
  type Block,
  BlockrowsError,
  type Discovery,
  defineFact,
  type Event,
  type FoldBlock,
  type Module,
  type Reading,
  type State,
} from "../kit/index.js";
import {
  foldGovernance,
  governanceCollections,
  governanceReaders,
  governanceTables,
  learnCandidates,
  planGovernance,
} from "../orderbook/governance/index.js";
import { countLogs } from "../orderbook/logs.js";
import { orderTables } from "../orderbook/orders/index.js";
import { accessTables, constructed, foldAccess } from "./access.js";
import { contractsOf, EARLY_ROUTER, isSpotLog, KINDS, refuseUnknownLogs } from "./contracts.js";
import { watchUnstarted } from "./late-start.js";
import { checkEntries } from "./manifest.js";
import { planMarkets } from "./markets.js";
import { namespaceTables } from "./namespaces.js";
import { contractsIn, forEachNews, planRegistry, refuseEarlyNews } from "./news.js";
import { positionCollections, positionTables } from "./positions.js";
import { provisionalWire } from "./provisional/index.js";
import { readersOf } from "./readers.js";
import { engineLinks, Registry, registryTables } from "./registry.js";
import { Trading } from "./trading.js";
import type { PerpWire } from "./wire.js";

const FOLD_VERSION = 1;

const candidates = defineFact("perps.handover_candidates", 2);

/**
 * The perp module on a wire of your own. It takes the place of the built-in one.
 *
 * @example
 * // wire.js, for `blockrows run --module wire.js`
 * export default perpsModule({ ...provisionalWire, name: "kuru-2027-03", version: 1, engine });
 */
export function perpsModule(wire: PerpWire): Module {
  checkIdentity(wire);
  const contracts = contractsOf(wire);

  function discover(block: Block<Event>, discovery: Discovery): void {
    forEachNews(wire, block, (news, { root }) => {
      const { engine, book } = contractsIn(news);
      if (engine) discovery.watch(contracts.engine, engine, root);
      if (book) discovery.watch(contracts.book, book, root);
      watchUnstarted(KINDS.router, contracts.earlyRouter, block, discovery);
    });
  }

  function* plan(block: Block<Event>, discovery: Discovery): Reading<void> {
    refuseUnknownLogs(wire, block.events);
    yield* all([
      ...planRegistry(wire, block),
      ...planMarkets(wire, block),
      planGovernance(block, discovery, candidates),
    ]);
  }

  return {
    name: "perps",
    version: `${FOLD_VERSION} (wire ${wire.name} ${wire.version})`,
    contracts: Object.values(contracts),
    tables: TABLES,
    collections: [...governanceCollections, ...positionCollections, engineLinks, constructed],
    sharesStateWith: "orderbook",
    checkManifest: (entries) => checkEntries(wire, entries),
    stages: [discover, (block, discovery) => learnCandidates(block, discovery, candidates), plan],
    fold: (block, state) => fold(wire, block, state),
    readers: [...governanceReaders, ...readersOf(wire)],
  };
}

const TABLES = [
  chainBlockTable,
  ...governanceTables,
  ...orderTables,
  ...registryTables,
  perpMarketTable,
  ...namespaceTables,
  ...positionTables,
  perpCrossOrderCountTable,
  ...accessTables,
];

/** A state directory tells wires apart by these two alone. */
function checkIdentity(wire: PerpWire): void {
  if (!/^[\w.-]{1,64}$/.test(wire.name ?? "") || !Number.isSafeInteger(wire.version)) {
    throw new BlockrowsError('A perp wire has no valid name and version: give such as name: "kuru-1", version: 1.');
  }
  if (wire.name === provisionalWire.name && wire !== provisionalWire) {
    throw new BlockrowsError('A perp wire of your own is named "provisional": give it another name.');
  }
}

function fold(wire: PerpWire, block: FoldBlock<Event>, state: State): void {
  refuseEarlyNews(wire, block);
  const registry = new Registry(wire, block, state);
  registry.fold();
  new Trading(wire, block, state).fold();
  foldAccess(wire, block, state);
  foldGovernance(block, state);
  registry.foldUpgrades();
  countLogs(block, block.events.filter((event) => event.kind !== EARLY_ROUTER && !isSpotLog(event)).length, state);
}

export const perps: Module = perpsModule(provisionalWire);
