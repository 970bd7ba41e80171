import {
  all,
  type Block,
  type Discovery,
  type FoldBlock,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { refuseIfBeforeStart, watchUnstarted } from "../../late-start.js";
import { blue, earlyFactory, factory, type MorphoEvent, rateModel, vault } from "./contracts.js";
import { foldMarketEvent, foldRateUpdate } from "./markets.js";
import { type AddShares, foldSupplyShares } from "./positions.js";
import { readDecimalsOffset } from "./readers.js";
import { createVault, foldVaultEvent } from "./vaults.js";

/** Only where a market is created, because a Substreams store grows with each repeat of a fact. */
export function watchEarlyFactories(block: Block<MorphoEvent>, discovery: Discovery): void {
  if (block.events.some(({ name }) => name === "CreateMarket")) {
    watchUnstarted(factory.name, earlyFactory, block, discovery);
  }
}

export function refuseEarlyVaults({ number, events }: Block<MorphoEvent>): void {
  for (const event of events) {
    if (event.kind === earlyFactory.name) refuseIfBeforeStart(event, number, `creates vault ${event.args.metaMorpho}`);
  }
}

export function* discover(block: Block<MorphoEvent>, discovery: Discovery): Reading<void> {
  watchEarlyFactories(block, discovery);
  const vaults: string[] = [];
  for (const { name, args, root } of block.events) {
    if (name === "CreateMarket" && args.marketParams.irm !== ZERO_ADDRESS) {
      discovery.watch(rateModel, args.marketParams.irm, root);
    } else if (name === "CreateMetaMorpho") {
      discovery.watch(vault, args.metaMorpho, root);
      vaults.push(args.metaMorpho);
    }
  }
  yield* all(vaults.map(readDecimalsOffset));
}

export function foldEvents(block: FoldBlock<MorphoEvent>, state: State, addShares: AddShares): void {
  refuseEarlyVaults(block);
  const now = BigInt(block.timestamp);
  const followsVaults = block.contracts.some(({ protocol }) => protocol === factory.name);
  // A vault's constructor logs come before the factory's.
  for (const event of block.events) {
    if (event.kind === factory.name) createVault(event, block.read(readDecimalsOffset(event.args.metaMorpho)), state);
  }
  for (const event of block.events) {
    if (event.kind === blue.name) {
      foldMarketEvent(event, now, state);
      if (followsVaults) foldSupplyShares(event, state, addShares);
    } else if (event.kind === vault.name) foldVaultEvent(event, now, state);
    else if (event.kind === rateModel.name) foldRateUpdate(event, state);
  }
}
