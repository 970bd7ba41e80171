import {
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import {
  all,
  type Block,
  BlockrowsError,
  type Discovery,
  defineModule,
  type FoldBlock,
  type ListedContract,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { blue, factory, type MorphoEvent, rateModel, vault } from "./contracts.js";
import { foldMarketEvent, foldRateUpdate } from "./markets.js";
import {
  accountMarkets,
  accountShares,
  dropEmptyNewPositions,
  feeRecipients,
  foldSupplyShares,
  newPositions,
} from "./positions.js";
import { readDecimalsOffset, readers } from "./readers.js";
import { createVault, foldVaultEvent } from "./vaults.js";

export const morpho = defineModule({
  name: "morpho",
  version: 1,
  contracts: [blue, factory, rateModel, vault],
  tables: [morphoBlueMarketStateTable, metaMorphoVaultStateTable, metaMorphoVaultMarketStateTable],
  collections: [accountShares, accountMarkets, feeRecipients, newPositions],
  checkManifest,
  stages: [discover],
  fold,
  readers,
});

function checkManifest(contracts: readonly ListedContract[]): void {
  const blues = contracts.filter(({ protocol }) => protocol === blue.name).length;
  if (blues === 0) {
    throw new BlockrowsError(
      "A vault's positions come from the logs of Morpho Blue: add its morpho_blue contract to the manifest.",
    );
  }
  if (blues > 1) {
    throw new BlockrowsError(
      "Two morpho_blue contracts can have markets of one id, and so of one key: list only one in a manifest.",
    );
  }
}

function* discover({ events }: Block<MorphoEvent>, discovery: Discovery): Reading<void> {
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

function fold(block: FoldBlock<MorphoEvent>, state: State): void {
  const now = BigInt(block.timestamp);
  const followsVaults = block.contracts.some(({ protocol }) => protocol === factory.name);
  // A vault's constructor logs come before the factory's.
  for (const event of block.events) {
    if (event.kind === factory.name) createVault(event, block.read(readDecimalsOffset(event.args.metaMorpho)), state);
  }
  for (const event of block.events) {
    if (event.kind === blue.name) {
      foldMarketEvent(event, now, state);
      if (followsVaults) foldSupplyShares(event, state);
    } else if (event.kind === vault.name) foldVaultEvent(event, now, state);
    else if (event.kind === rateModel.name) foldRateUpdate(event, state);
  }
  dropEmptyNewPositions(state);
}
