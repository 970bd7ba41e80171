import { compoundV3CometAssetStateTable, compoundV3CometStateTable } from "../../../gen/tables/compound-v3.js";
import {
  all,
  type Block,
  type Discovery,
  defineCollection,
  defineFact,
  type FoldBlock,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { newImplementations } from "../proxies.js";
import type { CometEvent } from "./contracts.js";
import { DELISTED, lastLogBlocks, readBalances, readListedAssets, readParameters, readStorage } from "./readers.js";

/** By Comet. */
export const baseTokens = defineFact("compound_v3.base_token", 1);
export const listedAssets = defineCollection<readonly string[]>("compound_v3.listed_assets");
/** By Comet and asset: collateral that was posted between a listing and a delisting in one block, so has no row. */
export const rowlessCollateral = defineCollection<bigint>("compound_v3.rowless_collateral");

function emitters(events: readonly CometEvent[]): string[] {
  return [...new Set(events.map(({ log }) => log.address))];
}

export function* readUpgrades({ events }: Block<CometEvent>, discovery: Discovery): Reading<void> {
  yield* all(
    [...newImplementations(events).keys()].map(function* (address) {
      const parameters = yield* readParameters(address);
      discovery.learn(baseTokens, address, parameters.base_token);
      yield* readListedAssets(address, parameters.num_assets);
    }),
  );
}

export function* readActiveComets({ events }: Block<CometEvent>, discovery: Discovery): Reading<void> {
  yield* all(
    emitters(events).flatMap((address) => {
      const baseToken = discovery.last(baseTokens, address);
      // Without one the Comet's creation was missed, which the fold reports.
      return baseToken ? [readStorage(address, baseToken)] : [];
    }),
  );
}

export function fold(block: FoldBlock<CometEvent>, state: State): void {
  for (const [address, implementation] of newImplementations(block.events)) {
    foldUpgrade(block, address, implementation, state);
  }
  for (const address of emitters(block.events)) {
    const market = state.of(compoundV3CometStateTable).edit(address);
    Object.assign(market, block.read(readBalances(address, market)));
    state.of(lastLogBlocks).set(address, { number: block.number, hash: block.hash, timestamp: block.timestamp });
  }
  for (const event of block.events) foldCollateral(event, state);
}

function foldUpgrade(block: FoldBlock<CometEvent>, address: string, implementation: string, state: State): void {
  // Every upgrade looks like the first, and only the proxy's constructor names an admin where there was none.
  // Taking a later upgrade for the creation would start the collateral totals from zero.
  const isCreation = block.events.some(
    ({ name, args, log }) => name === "AdminChanged" && log.address === address && args.previousAdmin === ZERO_ADDRESS,
  );
  const comets = state.of(compoundV3CometStateTable);
  if (!isCreation) comets.require(address);
  const parameters = block.read(readParameters(address));
  const balances = block.read(readBalances(address, parameters));
  comets.set(address, { comet: address, implementation, ...parameters, ...balances });

  // Listing and delisting have no event.
  const assets = state.of(compoundV3CometAssetStateTable);
  const listings = block.read(readListedAssets(address, parameters.num_assets));
  for (const asset of state.of(listedAssets).get(address) ?? []) {
    Object.assign(assets.edit(`${address}:${asset}`), DELISTED);
  }
  for (const listing of listings) {
    const id = `${address}:${listing.asset}`;
    const posted = assets.get(id)?.total_supply_asset ?? state.of(rowlessCollateral).get(id) ?? 0n;
    assets.set(id, { comet: address, ...listing, total_supply_asset: posted });
  }
  state.of(listedAssets).set(
    address,
    listings.map(({ asset }) => asset),
  );
}

/** Seized collateral leaves the total when it is absorbed, so its later sale changes nothing. */
function foldCollateral({ name, args, log }: CometEvent, state: State): void {
  if (name === "SupplyCollateral") addCollateral(`${log.address}:${args.asset}`, args.amount, state);
  else if (name === "WithdrawCollateral") addCollateral(`${log.address}:${args.asset}`, -args.amount, state);
  else if (name === "AbsorbCollateral") addCollateral(`${log.address}:${args.asset}`, -args.collateralAbsorbed, state);
}

function addCollateral(id: string, amount: bigint, state: State): void {
  const assets = state.of(compoundV3CometAssetStateTable);
  const rowless = state.of(rowlessCollateral);
  if (assets.get(id)) assets.edit(id).total_supply_asset += amount;
  else rowless.set(id, (rowless.get(id) ?? 0n) + amount);
}
