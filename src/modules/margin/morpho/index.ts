import {
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import { BlockrowsError, defineModule, type ListedContract } from "../../kit/index.js";
import { baseline } from "./baseline.js";
import { blue, factory, rateModel, vault } from "./contracts.js";
import { discover, foldEvents } from "./fold.js";
import {
  accountMarkets,
  accountShares,
  addSupplyShares,
  dropEmptyNewPositions,
  feeRecipients,
  newPositions,
} from "./positions.js";
import { readers } from "./readers.js";

export const morpho = defineModule({
  name: "morpho",
  version: 1,
  contracts: [blue, factory, rateModel, vault],
  tables: [morphoBlueMarketStateTable, metaMorphoVaultStateTable, metaMorphoVaultMarketStateTable],
  collections: [accountShares, accountMarkets, feeRecipients, newPositions],
  checkManifest,
  needsOldState: (contracts) => contracts.some(({ protocol }) => protocol === factory.name),
  stages: [discover],
  fold(block, state) {
    foldEvents(block, state, addSupplyShares);
    dropEmptyNewPositions(state);
  },
  readers,
  baseline,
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
