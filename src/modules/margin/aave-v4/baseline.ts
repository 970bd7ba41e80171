// Hubs count their assets and spokes their reserves, so getters give everything.
import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import {
  all,
  type Baseline,
  type Block,
  type ListedContract,
  optional,
  type Reading,
  type Seeding,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { liquidationColumns } from "./columns.js";
import { type AaveV4Event, getters, hub, isListed, rateStrategy } from "./contracts.js";
import { discover, drawOn, fold } from "./fold.js";
import { accounts, curves, hubAssetId, hubAssets, joinHub } from "./hubs.js";
import { readAccount, readHubAsset, readImmutables, readReserve } from "./readers.js";
import { reserveCounts, spokeSettings } from "./spokes.js";
import { implementationFact, implementations, readUpgrades, reserveCountFact } from "./upgrades.js";

export const baseline: Baseline<AaveV4Event> = {
  *seed(seeding) {
    const started = seeding.contracts.filter(({ startBlock }) => startBlock <= seeding.block.number);
    yield* all(started.map((entry) => (entry.protocol === hub.name ? seedHub : seedSpoke)(entry, seeding)));
  },
  onward: {
    stages: [
      discover,
      function* (block, discovery) {
        yield* all([readUpgrades(block, discovery), readNewAccounts(block)]);
      },
    ],
    fold(block, state) {
      fold(block, state);
      for (const { reserve, assetId, spoke, account } of block.read(readNewAccounts(block))) {
        state.of(accounts).set(`${assetId}:${spoke}`, account);
        joinHub(state.of(aaveV4SpokeReserveStateTable).edit(reserve), assetId, state);
      }
    },
  },
};

/** A hub may have admitted the spoke before the baseline, so the account behind a new reserve is read. */
function readNewAccounts(block: Block<AaveV4Event>) {
  const added = block.events.filter((event) => event.name === "AddReserve");
  return all(
    added
      .filter(({ args }) => isListed(block, hub, args.hub))
      .map(function* ({ args, log: { address: spoke } }) {
        const account = yield* readAccount(args.hub, args.assetId, spoke);
        return { reserve: `${spoke}:${args.reserveId}`, assetId: hubAssetId(args.hub, args.assetId), spoke, account };
      }),
  );
}

const idsBelow = (count: bigint) => Array.from({ length: Number(count) }, (_, id) => BigInt(id));

function* seedHub(entry: ListedContract, { state, watch }: Seeding<AaveV4Event>): Reading<void> {
  // A startBlock may come before the deployment, which its logs then show.
  const count = (yield* optional(getters.getAssetCount(entry.address))) ?? 0n;
  const assets = yield* all(idsBelow(count).map((assetId) => readHubAsset(entry.address, assetId)));
  assets.forEach(({ asset, curve }, assetId) => {
    const id = hubAssetId(entry.address, assetId);
    state.of(hubAssets).set(id, asset);
    state.of(curves).set(`${id}:${asset.ir_strategy}`, curve);
    watch(rateStrategy, asset.ir_strategy, entry);
  });
}

function* seedSpoke({ address: spoke }: ListedContract, seeding: Seeding<AaveV4Event>): Reading<void> {
  const { state, learn } = seeding;
  const count = yield* optional(getters.getReserveCount(spoke));
  if (count === undefined) return;
  const [immutables, liquidation] = yield* all([readImmutables(spoke), getters.getLiquidationConfig(spoke)]);
  state.of(spokeSettings).set(spoke, { ...immutables, ...liquidationColumns(liquidation) });
  state.of(reserveCounts).set(spoke, Number(count));
  learn(reserveCountFact, spoke, `${count}`);
  // No getter names the implementation. One without code makes the next upgrade read the immutables again.
  state.of(implementations).set(spoke, ZERO_ADDRESS);
  learn(implementationFact, spoke, ZERO_ADDRESS);
  yield* all(idsBelow(count).map((reserveId) => seedReserve(spoke, reserveId, seeding)));
}

function* seedReserve(spoke: string, reserve_id: bigint, seeding: Seeding<AaveV4Event>): Reading<void> {
  const { state } = seeding;
  const id = `${spoke}:${reserve_id}`;
  const reserve = yield* readReserve(seeding, spoke, reserve_id);
  state.of(aaveV4SpokeReserveStateTable).set(id, { spoke, reserve_id, ...reserve });
  if (!isListed(seeding, hub, reserve.hub)) return;
  const assetId = hubAssetId(reserve.hub, reserve.asset_id);
  drawOn(assetId, id, state);
  state.of(accounts).set(`${assetId}:${spoke}`, yield* readAccount(reserve.hub, BigInt(reserve.asset_id), spoke));
}
