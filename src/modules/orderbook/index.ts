// Kuru's order book, as far as its wire format is published: accounts, ownership, spot markets and wallets.
import { chainBlockTable } from "../../gen/tables/orderbook_contracts.js";
import {
  all,
  type Block,
  type Discovery,
  defineFact,
  defineModule,
  type FoldBlock,
  type Reading,
  type State,
} from "../kit/index.js";
import { accountCore, checkCoreRevision } from "./accounts/contracts.js";
import { accountTables, earlyHookAccess, foldCoreEvent } from "./accounts/index.js";
import { accountReaders, readProtocolState } from "./accounts/readers.js";
import { checkStarts, initialized, type OrderbookEvent } from "./deployment.js";
import {
  foldGovernance,
  governanceCollections,
  governanceReaders,
  governanceTables,
  learnCandidates,
  planGovernance,
} from "./governance/index.js";
import { countLogs, forEachEvent } from "./logs.js";
import { orderTables } from "./orders/index.js";
import { checkRevisions, refuseOlderRevision } from "./revision.js";
import { checkBookRevision, checkRouterRevision, spotBook, spotRouter } from "./spot/contracts.js";
import { foldBookEvent, foldRouterEvent, spotTables } from "./spot/index.js";
import { bookTerms, type Registration, readMarket, registerMarket } from "./spot/markets.js";
import { foldPassiveGetters, planPassive } from "./spot/passive.js";
import { spotReaders } from "./spot/readers.js";
import { spotOrders } from "./spot/trading.js";
import { tradingWallet } from "./wallets/contracts.js";
import { foldWalletEvent, planWallets, walletReaders, walletTables } from "./wallets/index.js";

const candidates = defineFact("orderbook.handover_candidates", 1);

export const orderbook = defineModule({
  name: "orderbook",
  version: 1,
  contracts: [accountCore, spotRouter, spotBook, tradingWallet],
  tables: [chainBlockTable, ...governanceTables, ...accountTables, ...spotTables, ...orderTables, ...walletTables],
  collections: [...governanceCollections, earlyHookAccess, bookTerms, initialized],
  checkManifest: (contracts) => contracts.forEach(checkRevisions),
  stages: [discover, plan],
  fold,
  readers: [...governanceReaders, ...accountReaders, ...spotReaders, ...walletReaders],
});

function registrationsIn({ events }: Block<OrderbookEvent>): Registration[] {
  return events.filter(
    (event): event is Registration => event.name === "SpotMarketRegistered" && event.kind === spotRouter.name,
  );
}

function bookEventsIn({ events }: Block<OrderbookEvent>) {
  return events.filter((event) => event.kind === spotBook.name);
}

function discover(block: Block<OrderbookEvent>, discovery: Discovery): void {
  for (const { args, root } of registrationsIn(block)) discovery.watch(spotBook, args.orderBook, root);
  learnCandidates(block, discovery, candidates);
}

/** Every getter waits for this stage, so that they all share its round trips. */
function* plan(block: Block<OrderbookEvent>, discovery: Discovery): Reading<void> {
  const upgradedCores = block.events.filter(({ kind, name }) => name === "Upgraded" && kind === accountCore.name);
  yield* all([
    ...registrationsIn(block).map(({ args }) => readMarket(args.orderBook, args.baseToken)),
    ...upgradedCores.map(({ log }) => readProtocolState(log.address)),
    planGovernance(block, discovery, candidates),
    planPassive(bookEventsIn(block)),
    planWallets(block),
  ]);
}

function fold(block: FoldBlock<OrderbookEvent>, state: State): void {
  // A book's first logs come before its router's.
  forEachEvent(registrationsIn(block), (event) => registerMarket(event, block, state));
  const orders = spotOrders(block, state);
  // Anyone can emit a wallet's topics, and such logs do not count.
  let strangers = 0;
  forEachEvent(block.events, (event) => {
    if (event.name === "Unknown") {
      refuseOlderRevision(event);
      const topic = event.log.topics[0] ?? "no topic";
      block.notify(
        `${event.kind} ${event.log.address} emits an event that revisions C and D lack (${topic}). It is skipped.`,
      );
    } else if (event.kind === spotBook.name) {
      checkBookRevision(event, block.number);
      foldBookEvent(event, block, orders, state);
    } else if (event.kind === accountCore.name) {
      checkCoreRevision(event, block.number);
      foldCoreEvent(event, block, state);
    } else if (event.kind === spotRouter.name) {
      checkRouterRevision(event, block.number);
      foldRouterEvent(event, state);
    } else if (!foldWalletEvent(event, block, state)) strangers++;
  });
  foldGovernance(block, state);
  foldPassiveGetters(bookEventsIn(block), block, state);
  checkStarts(block, state);
  countLogs(block, block.events.length - strangers, state);
}
