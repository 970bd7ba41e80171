// Most of an AccountCore's and a router's logs make sense alone, so a late start would lose rows without a word.
import { protocolStateTable } from "../../gen/tables/orderbook_accounts.js";
import {
  BlockrowsError,
  defineCollection,
  type EventOf,
  type FoldBlock,
  type ListedContract,
  optional,
  type State,
  ZERO_ADDRESS,
} from "../kit/index.js";
import { accountCore } from "./accounts/contracts.js";
import { governanceEvents, governanceGetters } from "./governance/contracts.js";
import { type spotBook, spotRouter } from "./spot/contracts.js";
import type { tradingWallet } from "./wallets/contracts.js";

export type OrderbookEvent = EventOf<typeof accountCore | typeof spotRouter | typeof spotBook | typeof tradingWallet>;

/** The listed contracts whose initializer has been seen to run. */
export const initialized = defineCollection<true>("orderbook.initialized");

/** Stops at the first sign that a listed contract was at work before its `startBlock`. For the block's end. */
export function checkStarts(block: FoldBlock<OrderbookEvent>, state: State): void {
  for (const entry of block.contracts) {
    const { protocol, address, startBlock } = entry;
    if ((protocol !== accountCore.name && protocol !== spotRouter.name) || state.of(initialized).get(address)) continue;
    const own = block.events.filter(({ kind, log }) => kind === protocol && log.address === address);
    if (initializes(own)) state.of(initialized).set(address, true);
    else if (isAtWork(own, block) || registersBook(entry, block, state)) {
      throw new BlockrowsError(
        `${protocol} ${address} is in use, but its creation was never seen: set its startBlock, ${startBlock}, at or before its deployment.`,
      );
    }
  }
}

function initializes(events: readonly OrderbookEvent[]): boolean {
  return governanceEvents(events).some(
    ({ name, args }) =>
      (name === "Initialized" && args.version === 1n) ||
      (name === "OwnershipTransferred" && args.oldOwner === ZERO_ADDRESS),
  );
}

/** A proxy may be made in one block and initialized in another. Between them it has only its code, and no owner. */
function isAtWork(events: readonly OrderbookEvent[], block: FoldBlock<unknown>): boolean {
  const hasOwner = (contract: string) =>
    (block.read(optional(governanceGetters.owner(contract))) ?? ZERO_ADDRESS) !== ZERO_ADDRESS;
  return events.some(({ name, log }) => name !== "Unknown" && (name !== "Upgraded" || hasOwner(log.address)));
}

/** A router may log nothing for months after it has made its books, so its AccountCore's word counts too. */
function registersBook(router: ListedContract, block: FoldBlock<OrderbookEvent>, state: State): boolean {
  return block.events.some(
    ({ kind, name, log }) =>
      kind === accountCore.name &&
      name === "SpotMarketRegistered" &&
      block.number < router.startBlock &&
      state.of(protocolStateTable).get(log.address)?.spot_router === router.address,
  );
}
