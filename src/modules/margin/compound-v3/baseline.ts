// A Comet's getters list its assets. Those that were delisted before the baseline get no row unless they return.
import { compoundV3CometAssetStateTable, compoundV3CometStateTable } from "../../../gen/tables/compound-v3.js";
import { all, type Baseline, type Block, optional, type Reading, type Seeding } from "../../kit/index.js";
import { newImplementations } from "../proxies.js";
import { type CometEvent, cometGetters } from "./contracts.js";
import { baseTokens, fold, listedAssets, readActiveComets, readUpgrades } from "./fold.js";
import { lastLogBlocks, readBalances, readListedAssets, readParameters } from "./readers.js";

export const baseline: Baseline<CometEvent> = {
  *seed(seeding) {
    const started = seeding.contracts.filter(({ startBlock }) => startBlock <= seeding.block.number);
    yield* all(started.map(({ address }) => seedComet(address, seeding)));
  },
  onward: {
    stages: [
      function* (block, discovery) {
        yield* all([readUpgrades(block, discovery), readUpgradedAssets(block)]);
      },
      readActiveComets,
    ],
    fold(block, state) {
      fold(block, state);
      for (const { comet, asset, total_supply_asset } of block.read(readUpgradedAssets(block))) {
        state.of(compoundV3CometAssetStateTable).edit(`${comet}:${asset}`).total_supply_asset = total_supply_asset;
      }
    },
  },
};

function* readAssets(comet: string) {
  const listings = yield* readListedAssets(comet, yield* cometGetters.numAssets(comet));
  return yield* all(
    listings.map(function* (listing) {
      const { totalSupplyAsset } = yield* cometGetters.totalsCollateral(comet, listing.asset);
      return { comet, ...listing, total_supply_asset: totalSupplyAsset };
    }),
  );
}

/** An asset that seems new may be one that was delisted before the baseline, with collateral left in it. */
function* readUpgradedAssets({ events }: Block<CometEvent>) {
  return (yield* all([...newImplementations(events).keys()].map(readAssets))).flat();
}

function* seedComet(comet: string, { block, state, learn }: Seeding<CometEvent>): Reading<void> {
  // A startBlock may come before the deployment, which its logs then show.
  if (!(yield* optional(cometGetters.baseToken(comet)))) return;
  const [parameters, assets] = yield* all([readParameters(comet), readAssets(comet)]);
  state.of(compoundV3CometStateTable).set(comet, { comet, ...parameters, ...(yield* readBalances(comet, parameters)) });
  for (const asset of assets) state.of(compoundV3CometAssetStateTable).set(`${comet}:${asset.asset}`, asset);
  state.of(listedAssets).set(
    comet,
    assets.map(({ asset }) => asset),
  );
  state.of(lastLogBlocks).set(comet, block);
  learn(baseTokens, comet, parameters.base_token);
}
