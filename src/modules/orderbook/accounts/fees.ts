// Builders and fee policies. Which policy wins is not published, so each is kept as its own log left it.
import {
  builderApprovalTable,
  builderClaimableTable,
  type FeePolicy,
  feePolicyTable,
} from "../../../gen/tables/orderbook_accounts.js";
import { BlockrowsError, type State } from "../../kit/index.js";
import type { Revision } from "../revision.js";
import type { CoreEvent } from "./contracts.js";

interface Rates {
  readonly makerFeePps: number;
  readonly takerFeePps: number;
  readonly active: boolean;
}

export function ratesOf({ makerFeePps, takerFeePps, active }: Rates) {
  return { maker_fee_pps: makerFeePps, taker_fee_pps: takerFeePps, active } satisfies Partial<FeePolicy>;
}

export function foldFeeEvent({ name, args, log }: CoreEvent, revision: Revision, state: State): void {
  const account_core = log.address;
  const setPolicy = (scope: string, policy: Rates & { rootAccountId?: number; builder?: string; expiry?: bigint }) => {
    const { rootAccountId: root_account_id, builder, expiry } = policy;
    const row = { account_core, scope, root_account_id, builder, expiry, ...ratesOf(policy) };
    state.of(feePolicyTable).set(`${account_core}:${scope}:${root_account_id ?? builder ?? 0}`, row);
  };
  switch (name) {
    case "DefaultSpotFeesUpdated":
      setPolicy("default", args);
      break;
    case "AccountFeeTierUpdated":
      setPolicy("account_tier", args);
      break;
    case "BuilderReferralUpdated":
      setPolicy("referral", args);
      break;
    case "BuilderReferralTierUpdated":
      setPolicy("builder_tier", args);
      break;
    case "BuilderApprovalUpdated": {
      const { rootAccountId: root_account_id, builder, maxFeePps: max_fee_pps, expiry, active } = args;
      const approval = { account_core, root_account_id, builder, max_fee_pps, expiry, active };
      state.of(builderApprovalTable).set(`${account_core}:${root_account_id}:${builder}`, approval);
      break;
    }
    case "BuilderFeeAccrued":
      if (revision === "C") addClaimable(state, account_core, args, args.amount);
      break;
    case "BuilderFeesClaimed":
      addClaimable(state, account_core, args, -args.amount);
  }
}

function addClaimable(
  state: State,
  account_core: string,
  { builder, asset }: { builder: string; asset: string },
  amount: bigint,
): void {
  const id = `${account_core}:${builder}:${asset}`;
  const row = state.of(builderClaimableTable).edit(id, { account_core, builder, asset, claimable: 0n });
  row.claimable += amount;
  if (row.claimable < 0n) {
    throw new BlockrowsError(
      `${builder} claims more than it was seen to earn: set startBlock at or before the contract's deployment.`,
    );
  }
}
