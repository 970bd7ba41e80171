import {
  type MetaMorphoVaultState,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import { type EventOf, type State, ZERO_ADDRESS } from "../../kit/index.js";
import type { factory, VaultEvent } from "./contracts.js";
import { adoptShares, editPosition } from "./positions.js";

const NO_PENDING_GUARDIAN = { pending_guardian: ZERO_ADDRESS, pending_guardian_valid_at: 0n };
const NO_PENDING_TIMELOCK = { pending_timelock: 0n, pending_timelock_valid_at: 0n };
const NO_PENDING_CAP = { pending_cap: 0n, pending_cap_valid_at: 0n };

export function createVault({ args }: EventOf<typeof factory>, decimalsOffset: number | undefined, state: State): void {
  state.of(metaMorphoVaultStateTable).set(args.metaMorpho, {
    vault: args.metaMorpho,
    asset: args.asset,
    name: args.name,
    symbol: args.symbol,
    decimals_offset: decimalsOffset,
    owner: args.initialOwner,
    pending_owner: ZERO_ADDRESS,
    curator: ZERO_ADDRESS,
    guardian: ZERO_ADDRESS,
    allocators: [],
    fee: 0n,
    fee_recipient: ZERO_ADDRESS,
    skim_recipient: ZERO_ADDRESS,
    timelock: args.initialTimelock,
    ...NO_PENDING_TIMELOCK,
    ...NO_PENDING_GUARDIAN,
    supply_queue: [],
    withdraw_queue: [],
    total_supply: 0n,
    last_total_assets: 0n,
    lost_assets: undefined,
  });
  adoptShares(state, args.metaMorpho);
}

export function foldVaultEvent(event: VaultEvent, now: bigint, state: State): void {
  const vault = state.of(metaMorphoVaultStateTable).edit(event.log.address);
  // No event says when a submission matures. It is the timelock in force at the log that counts.
  const validAt = now + vault.timelock;
  foldPositions(event, vault, validAt, state);
  Object.assign(vault, changedColumns(event, vault, validAt));
}

function changedColumns(
  { name, args }: VaultEvent,
  vault: Readonly<MetaMorphoVaultState>,
  validAt: bigint,
): Partial<MetaMorphoVaultState> {
  switch (name) {
    case "Transfer": {
      const minted = args.from === ZERO_ADDRESS ? args.value : 0n;
      const burnt = args.to === ZERO_ADDRESS ? args.value : 0n;
      return { total_supply: vault.total_supply + minted - burnt };
    }
    case "UpdateLastTotalAssets":
      return { last_total_assets: args.updatedTotalAssets };
    case "UpdateLostAssets":
      return { lost_assets: args.newLostAssets };
    case "OwnershipTransferStarted":
      return { pending_owner: args.newOwner };
    case "OwnershipTransferred":
      return { owner: args.newOwner, pending_owner: ZERO_ADDRESS };
    case "SetCurator":
      return { curator: args.newCurator };
    case "SetIsAllocator": {
      // After a baseline the earlier ones are unknown, and a partial list would be wrong.
      if (!vault.allocators) return {};
      const others = vault.allocators.filter((allocator) => allocator !== args.allocator);
      return { allocators: args.isAllocator ? [...others, args.allocator].sort() : others };
    }
    case "SubmitGuardian":
      return { pending_guardian: args.newGuardian, pending_guardian_valid_at: validAt };
    case "SetGuardian":
      return { guardian: args.guardian, ...NO_PENDING_GUARDIAN };
    case "RevokePendingGuardian":
      return NO_PENDING_GUARDIAN;
    case "SubmitTimelock":
      return { pending_timelock: args.newTimelock, pending_timelock_valid_at: validAt };
    case "SetTimelock":
      return { timelock: args.newTimelock, ...NO_PENDING_TIMELOCK };
    case "RevokePendingTimelock":
      return NO_PENDING_TIMELOCK;
    case "SetFee":
      return { fee: args.newFee };
    case "SetFeeRecipient":
      return { fee_recipient: args.newFeeRecipient };
    case "SetSkimRecipient":
      return { skim_recipient: args.newSkimRecipient };
    case "SetSupplyQueue":
      return { supply_queue: args.newSupplyQueue };
    case "SetWithdrawQueue":
      return { withdraw_queue: args.newWithdrawQueue };
    case "SetName":
      // Only version 1.1 has this event and lost assets, and its constructor emits it.
      return { name: args.name, lost_assets: vault.lost_assets ?? 0n };
    case "SetSymbol":
      return { symbol: args.symbol };
    default:
      return {};
  }
}

function foldPositions(
  { name, args }: VaultEvent,
  vault: Readonly<MetaMorphoVaultState>,
  validAt: bigint,
  state: State,
) {
  const position = (market: string) => editPosition(state, vault.vault, market);
  switch (name) {
    case "SubmitCap":
      // The vault's shares of a market that Blue's logs never showed would be unknown.
      state.of(morphoBlueMarketStateTable).require(args.id);
      Object.assign(position(args.id), { pending_cap: args.cap, pending_cap_valid_at: validAt });
      break;
    case "SetCap":
      Object.assign(position(args.id), { cap: args.cap, ...NO_PENDING_CAP });
      if (args.cap > 0n) Object.assign(position(args.id), { enabled: true, removable_at: 0n });
      break;
    case "RevokePendingCap":
      Object.assign(position(args.id), NO_PENDING_CAP);
      break;
    case "SubmitMarketRemoval":
      position(args.id).removable_at = validAt;
      break;
    case "RevokePendingMarketRemoval":
      position(args.id).removable_at = 0n;
      break;
    case "SetWithdrawQueue":
      // Removing a market has no event of its own.
      for (const removed of vault.withdraw_queue.filter((market) => !args.newWithdrawQueue.includes(market))) {
        Object.assign(position(removed), { cap: 0n, enabled: false, removable_at: 0n });
      }
  }
}
