import { compoundV3CometAssetStateTable, compoundV3CometStateTable } from "../../../gen/tables/compound-v3.js";
import { defineModule } from "../../kit/index.js";
import { baseline } from "./baseline.js";
import { comet } from "./contracts.js";
import { fold, listedAssets, readActiveComets, readUpgrades, rowlessCollateral } from "./fold.js";
import { lastLogBlocks, readers } from "./readers.js";

export const compoundV3 = defineModule({
  name: "compound_v3",
  version: 1,
  contracts: [comet],
  tables: [compoundV3CometStateTable, compoundV3CometAssetStateTable],
  collections: [listedAssets, rowlessCollateral, lastLogBlocks],
  stages: [readUpgrades, readActiveComets],
  fold,
  readers,
  baseline,
});
