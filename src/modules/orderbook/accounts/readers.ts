// How an AccountCore's entities are read from its getters.
import {
  type Account,
  accountSignerTable,
  accountTable,
  balanceTable,
  builderApprovalTable,
  builderClaimableTable,
  type FeePolicy,
  feePolicyTable,
  protocolStateTable,
  spotTokenTable,
} from "../../../gen/tables/orderbook_accounts.js";
import { spotSettlementTable } from "../../../gen/tables/orderbook_spot.js";
import { all, allOf, defineReader, optional, type ReaderContext, type Reading } from "../../kit/index.js";
import { revisionAt } from "../revision.js";
import { coreGetters, gettersByAddress, gettersById } from "./contracts.js";
import { ratesOf } from "./fees.js";

/** Like `allOf`, but leaves out the getters that fail. */
function* thatAnswer<Columns>(
  readings: { [Name in keyof Columns]: Reading<Columns[Name]> },
): Reading<Partial<Columns>> {
  const named = Object.entries<Reading<unknown>>(readings);
  const answers = yield* all(named.map(([, reading]) => optional(reading)));
  const entries = named.flatMap(([name], i) => (answers[i] === undefined ? [] : [[name, answers[i]]]));
  return Object.fromEntries(entries);
}

export function readProtocolState(core: string) {
  return thatAnswer({
    paused: coreGetters.protocolPaused(core),
    fee_collector: coreGetters.feeCollector(core),
    spot_router: coreGetters.spotRouterAddress(core),
  });
}

/** The account's address, where the revision in force asks for one in place of its id. */
function addressToAsk({ account_core, account_address }: Partial<Account>, { contracts, block }: ReaderContext) {
  const entry = contracts.find(({ address }) => address === account_core);
  return entry && revisionAt(entry, block.number) === "C" ? account_address : undefined;
}

const accountReader = defineReader(accountTable, (account, context) => {
  const { account_core: core, account_id: id } = account;
  const address = addressToAsk(account, context);
  return thatAnswer({
    owner: address ? gettersByAddress.getAccountOwner(core, address) : gettersById.getAccountOwner(core, id),
    root_account_id: address
      ? gettersByAddress.getAccountRootId(core, address)
      : gettersById.getAccountRootId(core, id),
    subaccount_seq: address
      ? gettersByAddress.getAccountSubaccountSeq(core, address)
      : gettersById.getAccountSubaccountSeq(core, id),
    hook_allowed: coreGetters.postFillHookAccess(core, id),
  });
});

const balanceReader = defineReader(balanceTable, ({ account_core: core, account_id: id, token }, context) => {
  const address = addressToAsk(context.state.of(accountTable).get(`${core}:${id}`) ?? {}, context);
  const read = (getter: "getBalance" | "getSpotReservedBalance") =>
    address ? gettersByAddress[getter](core, address, token) : gettersById[getter](core, id, token);
  return allOf({ free_balance: read("getBalance"), reserved_balance: read("getSpotReservedBalance") });
});

/** The getter only says whether a permission holds now, so it can refute the bits of an unexpired grant and no more. */
const signerReader = defineReader(accountSignerTable, function* (grant, { block }) {
  if (grant.expiry !== 0n && grant.expiry < block.timestamp) return {};
  const bits = Array.from({ length: 32 }, (_, i) => 2 ** i).filter((bit) => grant.permissions & bit);
  const held = yield* all(
    bits.map((bit) =>
      coreGetters.isAuthorizedAccountSignerById(grant.account_core, grant.account_id, grant.signer, bit),
    ),
  );
  return { permissions: bits.reduce((sum, bit, i) => (held[i] ? sum + bit : sum), 0) };
});

const approvalReader = defineReader(builderApprovalTable, function* (approval, { state }) {
  const root = state.of(accountTable).get(`${approval.account_core}:${approval.root_account_id}`);
  if (!root) return {};
  const address = root.account_address ?? root.owner;
  const { maxFeePps, expiry, active } = yield* coreGetters.getBuilderApproval(
    root.account_core,
    address,
    approval.builder,
  );
  return { max_fee_pps: maxFeePps, expiry, active };
});

function* readFeePolicy(policy: Readonly<FeePolicy>): Reading<Partial<FeePolicy>> {
  const { account_core: core, scope, root_account_id: root, builder } = policy;
  if (scope === "account_tier" && root !== undefined) {
    return ratesOf(yield* coreGetters.getAccountFeeTierById(core, root));
  }
  if (scope === "builder_tier" && builder !== undefined) {
    const tier = yield* coreGetters.getBuilderReferralTier(core, builder);
    return { ...ratesOf(tier), expiry: tier.expiry };
  }
  if (root !== undefined) {
    const referral = yield* coreGetters.getBuilderReferralById(core, root);
    // What this getter gives for a referral that is off or has expired is not published.
    return referral.active ? { ...ratesOf(referral), builder: referral.builder, expiry: referral.expiry } : {};
  }
  return yield* allOf({
    maker_fee_pps: coreGetters.defaultSpotMakerFeePps(core),
    taker_fee_pps: coreGetters.defaultSpotTakerFeePps(core),
    active: coreGetters.defaultSpotFeesActive(core),
  });
}

export const accountReaders = [
  defineReader(protocolStateTable, ({ account_core }) => readProtocolState(account_core)),
  accountReader,
  balanceReader,
  signerReader,
  approvalReader,
  defineReader(feePolicyTable, readFeePolicy),
  defineReader(spotTokenTable, ({ account_core, token }) => coreGetters.spotTokenConfigs(account_core, token)),
  defineReader(builderClaimableTable, ({ account_core, builder, asset }) =>
    allOf({ claimable: coreGetters.getClaimableBuilderFees(account_core, builder, asset) }),
  ),
  defineReader(spotSettlementTable, ({ account_core, order_book }) =>
    allOf({
      base_token: coreGetters.spotOrderBookToBaseToken(account_core, order_book),
      quote_token: coreGetters.spotOrderBookToQuoteToken(account_core, order_book),
    }),
  ),
];
