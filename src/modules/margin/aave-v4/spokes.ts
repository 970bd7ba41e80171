import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import { defineCollection, type State, ZERO_ADDRESS } from "../../kit/index.js";
import { dynamicColumns, liquidationColumns, NEW_SPOKE, reserveColumns, type SpokeSettings } from "./columns.js";
import type { AaveV4Event, SpokeEvent } from "./contracts.js";

/** By spoke. The settings exist from its initialisation. */
export const spokeSettings = defineCollection<SpokeSettings>("aave_v4.spoke");
export const reserveCounts = defineCollection<number>("aave_v4.reserve_count");

export type AddReserve = Extract<SpokeEvent, { name: "AddReserve" }>;

/** Gives the new entity's id. */
export function createReserve({ args, log }: AddReserve, state: State): string {
  const reserves = state.of(aaveV4SpokeReserveStateTable);
  // Ids count from 0, so a gap means that reserves were missed.
  if (args.reserveId > 0n) reserves.require(`${log.address}:${args.reserveId - 1n}`);
  const id = `${log.address}:${args.reserveId}`;
  state.of(reserveCounts).set(log.address, Number(args.reserveId) + 1);
  reserves.set(id, {
    spoke: log.address,
    reserve_id: args.reserveId,
    hub: args.hub,
    asset_id: Number(args.assetId),
    price_source: ZERO_ADDRESS,
    ...reserveColumns({
      collateralRisk: 0,
      paused: false,
      frozen: false,
      borrowable: false,
      receiveSharesEnabled: false,
    }),
    ...dynamicColumns(0, { collateralFactor: 0, maxLiquidationBonus: 0, liquidationFee: 0 }),
    ...state.of(spokeSettings).require(log.address),
  });
  return id;
}

/** Changes what holds for all of a spoke's reserves, those to come included. */
export function updateSpoke(spoke: string, settings: Partial<SpokeSettings>, state: State): void {
  Object.assign(state.of(spokeSettings).edit(spoke), settings);
  for (let reserveId = 0; reserveId < (state.of(reserveCounts).get(spoke) ?? 0); reserveId++) {
    Object.assign(state.of(aaveV4SpokeReserveStateTable).edit(`${spoke}:${reserveId}`), settings);
  }
}

/**
 * An upgrade may initialise a spoke again, and only the first time announces its liquidation settings. Taking a later
 * time for the first would leave those at zero, so then the spoke stays unknown, which stops the run.
 */
export function createSpoke(spoke: string, events: readonly AaveV4Event[], state: State): void {
  if (events.some(({ name, log }) => name === "UpdateLiquidationConfig" && log.address === spoke)) {
    state.of(spokeSettings).edit(spoke, NEW_SPOKE);
  }
}

export function foldSpokeEvent({ name, args, log }: SpokeEvent, state: State): void {
  const reserve = (reserveId: bigint) => state.of(aaveV4SpokeReserveStateTable).edit(`${log.address}:${reserveId}`);
  switch (name) {
    case "SetSpokeImmutables":
      updateSpoke(log.address, { oracle: args.oracle, max_user_reserves_limit: args.maxUserReservesLimit }, state);
      break;
    case "UpdateLiquidationConfig":
      updateSpoke(log.address, liquidationColumns(args.config), state);
      break;
    case "UpdateReserveConfig":
      Object.assign(reserve(args.reserveId), reserveColumns(args.config));
      break;
    case "UpdateReservePriceSource":
      reserve(args.reserveId).price_source = args.priceSource;
      break;
    case "AddDynamicReserveConfig":
      Object.assign(reserve(args.reserveId), dynamicColumns(args.dynamicConfigKey, args.config));
      break;
    case "UpdateDynamicReserveConfig":
      // Older keys can be edited too, for the positions that still hold them.
      if (args.dynamicConfigKey === reserve(args.reserveId).dynamic_config_key) {
        Object.assign(reserve(args.reserveId), dynamicColumns(args.dynamicConfigKey, args.config));
      }
  }
}
