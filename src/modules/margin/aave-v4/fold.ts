import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import { type Block, type Discovery, defineCollection, type FoldBlock, type State } from "../../kit/index.js";
import { type AaveV4Event, type HubEvent, hub, isListed, rateStrategy, spoke } from "./contracts.js";
import { createHubAsset, foldCurve, foldHubEvent, hubAssetId, joinHub } from "./hubs.js";
import { type AddReserve, createReserve, createSpoke, foldSpokeEvent, spokeSettings } from "./spokes.js";
import { foldUpgrades, implementationFact, reserveCountFact } from "./upgrades.js";

/** By `hubAssetId`: the ids of the reserves that draw on it, in all listed spokes. */
export const reservesOfAsset = defineCollection<readonly string[]>("aave_v4.reserves_of_asset");

export function discover({ events }: Block<AaveV4Event>, discovery: Discovery): void {
  for (const { name, args, log, root } of events) {
    if (name === "UpdateAssetConfig") discovery.watch(rateStrategy, args.config.irStrategy, root);
    else if (name === "Upgraded") discovery.learn(implementationFact, log.address, args.implementation);
    else if (name === "AddReserve") discovery.learn(reserveCountFact, log.address, `${args.reserveId + 1n}`);
  }
}

export function fold(block: FoldBlock<AaveV4Event>, state: State): void {
  const changedAssets = new Set<string>();
  // An asset's first spoke and a reserve's price source are announced before the thing itself.
  for (const event of block.events) {
    if (event.name === "AddAsset") createHubAsset(event, state);
    else if (event.name === "SetSpokeImmutables") createSpoke(event.log.address, block.events, state);
    else if (event.name === "AddReserve") addReserve(block, event, changedAssets, state);
  }
  for (const event of block.events) {
    if (event.kind === spoke.name) {
      foldSpokeEvent(event, state);
      continue;
    }
    const id = hubAssetId(event.kind === hub.name ? event.log.address : event.args.hub, event.args.assetId);
    changedAssets.add(id);
    if (event.kind === rateStrategy.name) foldCurve(event, id, state);
    else {
      requireSpoke(block, event, state);
      foldHubEvent(event, id, block.timestamp, state);
    }
  }
  foldUpgrades(block, state);
  for (const id of changedAssets) {
    for (const reserve of state.of(reservesOfAsset).get(id) ?? []) {
      joinHub(state.of(aaveV4SpokeReserveStateTable).edit(reserve), id, state);
    }
  }
}

function addReserve(block: FoldBlock<AaveV4Event>, event: AddReserve, changedAssets: Set<string>, state: State): void {
  const reserve = createReserve(event, state);
  if (!isListed(block, hub, event.args.hub)) {
    block.notify(
      `Aave v4 spoke ${event.log.address} has reserves on hub ${event.args.hub}, so their hub columns are unset: add that hub to the manifest as aave_v4_hub.`,
    );
    return;
  }
  const id = hubAssetId(event.args.hub, event.args.assetId);
  drawOn(id, reserve, state);
  changedAssets.add(id);
}

export function drawOn(assetId: string, reserve: string, state: State): void {
  state.of(reservesOfAsset).set(assetId, [...(state.of(reservesOfAsset).get(assetId) ?? []), reserve]);
}

/** A spoke that starts too late may emit nothing that the fold wants, and its reserves would be missing in silence. */
function requireSpoke(block: Block<AaveV4Event>, { name, args }: HubEvent, state: State): void {
  if ((name === "Add" || name === "Remove") && isListed(block, spoke, args.spoke)) {
    state.of(spokeSettings).require(args.spoke);
  }
}
