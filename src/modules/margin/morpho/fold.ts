import {
  all,
  type Block,
  type Discovery,
  type FoldBlock,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { blue, factory, type MorphoEvent, rateModel, vault } from "./contracts.js";
import { foldMarketEvent, foldRateUpdate } from "./markets.js";
import { type AddShares, foldSupplyShares } from "./positions.js";
import { readDecimalsOffset } from "./readers.js";
import { createVault, foldVaultEvent } from "./vaults.js";

export function* discover({ events }: Block<MorphoEvent>, discovery: Discovery): Reading<void> {
  const vaults: string[] = [];
  for (const { name, args, root } of events) {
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
