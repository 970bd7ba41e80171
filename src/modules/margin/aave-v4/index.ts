import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import { BlockrowsError, defineModule, type ListedContract } from "../../kit/index.js";
import { baseline } from "./baseline.js";
import { hub, rateStrategy, spoke } from "./contracts.js";
import { discover, fold, reservesOfAsset } from "./fold.js";
import { accounts, curves, hubAssets } from "./hubs.js";
import { readers } from "./readers.js";
import { reserveCounts, spokeSettings } from "./spokes.js";
import { implementations, readUpgrades } from "./upgrades.js";

export const aaveV4 = defineModule({
  name: "aave_v4",
  version: 1,
  contracts: [hub, spoke, rateStrategy],
  tables: [aaveV4SpokeReserveStateTable],
  collections: [hubAssets, accounts, curves, spokeSettings, reserveCounts, implementations, reservesOfAsset],
  checkManifest,
  stages: [discover, readUpgrades],
  fold,
  readers,
  baseline,
});

function checkManifest(contracts: readonly ListedContract[]): void {
  if (!contracts.some(({ protocol }) => protocol === spoke.name)) {
    throw new BlockrowsError(
      "Aave v4's rows are the reserves of spokes: add an aave_v4_spoke contract to the manifest.",
    );
  }
}
