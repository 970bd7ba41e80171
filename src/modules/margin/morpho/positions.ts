// A vault's settings and supply shares in each market.
import {
  type MetaMorphoVaultMarketState,
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
} from "../../../gen/tables/morpho.js";
import { defineCollection, type State, ZERO_ADDRESS } from "../../kit/index.js";
import type { BlueEvent } from "./contracts.js";

// A vault's address is predictable, so anyone can supply for it before it exists. Hence every account's shares are kept.
export const accountShares = defineCollection<bigint>("morpho.account_shares");
export const accountMarkets = defineCollection<readonly string[]>("morpho.account_markets");

/** By Blue's address. */
export const feeRecipients = defineCollection<string>("morpho.fee_recipient");

/** Positions that this block created. Those still all zero at its end never were entities. */
export const newPositions = defineCollection<readonly string[]>("morpho.new_positions");
const THIS_BLOCK = "";

export function editPosition(state: State, vault: string, market: string): MetaMorphoVaultMarketState {
  const positions = state.of(metaMorphoVaultMarketStateTable);
  const id = `${vault}:${market}`;
  if (positions.get(id)) return positions.edit(id);
  state.of(newPositions).set(THIS_BLOCK, [...(state.of(newPositions).get(THIS_BLOCK) ?? []), id]);
  return positions.edit(id, {
    vault,
    market_id: market,
    cap: 0n,
    enabled: false,
    removable_at: 0n,
    pending_cap: 0n,
    pending_cap_valid_at: 0n,
    supply_shares: 0n,
  });
}

export function dropEmptyNewPositions(state: State): void {
  const created = state.of(newPositions).get(THIS_BLOCK);
  if (!created) return;
  const positions = state.of(metaMorphoVaultMarketStateTable);
  for (const id of created) {
    const { vault, market_id, ...values } = positions.require(id);
    if (!Object.values(values).some(Boolean)) positions.delete(id);
  }
  state.of(newPositions).delete(THIS_BLOCK);
}

export type AddShares = (state: State, account: string, market: string, shares: bigint) => void;

export function foldSupplyShares({ name, args, log }: BlueEvent, state: State, add: AddShares): void {
  if (name === "SetFeeRecipient") state.of(feeRecipients).set(log.address, args.newFeeRecipient);
  else if (name === "Supply") add(state, args.onBehalf, args.id, args.shares);
  else if (name === "Withdraw") add(state, args.onBehalf, args.id, -args.shares);
  else if (name === "AccrueInterest" && args.feeShares > 0n) {
    add(state, state.of(feeRecipients).get(log.address) ?? ZERO_ADDRESS, args.id, args.feeShares);
  }
}

/** After a baseline, only a position that an earlier block left has shares to add to. */
export function addToKnownPosition(state: State, account: string, market: string, shares: bigint): void {
  const positions = state.of(metaMorphoVaultMarketStateTable);
  const id = `${account}:${market}`;
  if (positions.get(id) && !state.of(newPositions).get(THIS_BLOCK)?.includes(id)) {
    positions.edit(id).supply_shares += shares;
  }
}

export function addSupplyShares(state: State, account: string, market: string, shares: bigint): void {
  if (state.of(metaMorphoVaultStateTable).get(account)) {
    editPosition(state, account, market).supply_shares += shares;
    return;
  }
  const id = `${account}:${market}`;
  const before = state.of(accountShares).get(id) ?? 0n;
  const after = before + shares;
  if (after === 0n) state.of(accountShares).delete(id);
  else state.of(accountShares).set(id, after);
  const holdsShares = after !== 0n;
  if (holdsShares !== (before !== 0n)) listMarket(state, account, market, holdsShares);
}

/** Keeps the list of the markets in which an account holds shares. */
function listMarket(state: State, account: string, market: string, holdsShares: boolean): void {
  const others = (state.of(accountMarkets).get(account) ?? []).filter((other) => other !== market);
  if (holdsShares) state.of(accountMarkets).set(account, [...others, market]);
  else if (others.length > 0) state.of(accountMarkets).set(account, others);
  else state.of(accountMarkets).delete(account);
}

/** Gives a new vault the shares that its address already holds. */
export function adoptShares(state: State, vault: string): void {
  for (const market of state.of(accountMarkets).get(vault) ?? []) {
    editPosition(state, vault, market).supply_shares = state.of(accountShares).require(`${vault}:${market}`);
    state.of(accountShares).delete(`${vault}:${market}`);
  }
  state.of(accountMarkets).delete(vault);
}
