// Identity and custody, which an AccountCore owns.
import {
  accountSignerTable,
  accountTable,
  balanceTable,
  builderApprovalTable,
  builderClaimableTable,
  feePolicyTable,
  protocolStateTable,
  spotTokenTable,
} from "../../../gen/tables/orderbook_accounts.js";
import { spotSettlementTable } from "../../../gen/tables/orderbook_spot.js";
import { defineCollection, type Event, type FoldBlock, type State } from "../../kit/index.js";
import { revisionAtLog } from "../revision.js";
import type { CoreEvent } from "./contracts.js";
import { foldFeeEvent } from "./fees.js";
import { readProtocolState } from "./readers.js";

export const accountTables = [
  protocolStateTable,
  accountTable,
  accountSignerTable,
  spotTokenTable,
  balanceTable,
  builderApprovalTable,
  feePolicyTable,
  builderClaimableTable,
  spotSettlementTable,
];

/** Hook access granted to an id that no account has yet. */
export const earlyHookAccess = defineCollection<boolean>("orderbook.early_hook_access");

export function foldCoreEvent(event: CoreEvent, block: FoldBlock<Event>, state: State): void {
  const { name, args, log } = event;
  const account_core = log.address;
  switch (name) {
    // Deposits, withdrawals and transfers describe the same movements, so adding them would count twice.
    case "SpotReserveUpdated":
      state.of(balanceTable).set(`${account_core}:${args.userId}:${args.token}`, {
        account_core,
        account_id: args.userId,
        token: args.token,
        free_balance: args.freeBalance,
        reserved_balance: args.reservedBalance,
      });
      break;
    case "SpotTokenConfigured": {
      const { token, decimals, enabled } = args;
      state.of(spotTokenTable).set(`${account_core}:${token}`, { account_core, token, decimals, enabled });
      break;
    }
    case "SpotMarketRegistered":
      state.of(spotSettlementTable).set(`${account_core}:${args.orderBook}`, {
        account_core,
        order_book: args.orderBook,
        base_token: args.baseToken,
        quote_token: args.quoteToken,
        registrar: args.registrar,
      });
      break;
    default:
      foldIdentityEvent(event, state);
      foldFeeEvent(event, revisionAtLog(event, block), state);
      foldProtocolEvent(event, block, state);
  }
}

function foldIdentityEvent({ name, args, log }: CoreEvent, state: State): void {
  const account_core = log.address;
  switch (name) {
    case "AccountRegistered": {
      const id = `${account_core}:${args.accountId}`;
      state.of(accountTable).set(id, {
        account_core,
        account_id: args.accountId,
        root_account_id: args.rootAccountId,
        ...("rootOwner" in args ? { owner: args.rootOwner } : { owner: args.owner, account_address: args.account }),
        subaccount_seq: args.subaccountSeq,
        hook_allowed: state.of(earlyHookAccess).get(id) ?? false,
      });
      state.of(earlyHookAccess).delete(id);
      break;
    }
    case "PostFillHookAccessUpdated": {
      const id = `${account_core}:${args.accountId}`;
      if (state.of(accountTable).get(id)) state.of(accountTable).edit(id).hook_allowed = args.allowed;
      else state.of(earlyHookAccess).set(id, args.allowed);
      break;
    }
    case "AccountSignerAuthorized": {
      const { accountId: account_id, signer, permissions, expiry, authorizer } = args;
      const grant = { account_core, account_id, signer, permissions, expiry, authorizer };
      state.of(accountSignerTable).set(`${account_core}:${account_id}:${signer}`, grant);
      break;
    }
    case "AccountSignerRevoked":
      state.of(accountSignerTable).delete(`${account_core}:${args.accountId}:${args.signer}`);
  }
}

function foldProtocolEvent({ name, args, log }: CoreEvent, block: FoldBlock<unknown>, state: State): void {
  const settings = () => state.of(protocolStateTable).edit(log.address, { account_core: log.address });
  if (name === "ProtocolStateUpdated") settings().paused = args.paused;
  else if (name === "FeeCollectorUpdated") settings().fee_collector = args.newFeeCollector;
  else if (name === "SpotRouterUpdated") settings().spot_router = args.newRouter;
  // An initializer sets these without a log.
  else if (name === "Upgraded") Object.assign(settings(), block.read(readProtocolState(log.address)));
}
