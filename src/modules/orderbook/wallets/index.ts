// EIP-7702 wallets. Anyone can emit their topics, so nothing here may stop the run.
import { type WalletTrigger, walletIntentTable, walletTriggerTable } from "../../../gen/tables/orderbook_wallets.js";
import {
  all,
  type Block,
  codeAt,
  type Deployment,
  defineReader,
  type Event,
  type FoldBlock,
  optional,
  type Reading,
  type State,
} from "../../kit/index.js";
import { type Revision, revisionAt } from "../revision.js";
import { tradingWallet, type WalletEvent, walletGetters } from "./contracts.js";

const DELEGATION_PREFIX = "0xef0100";
const MAX_PAYLOAD_BYTES = 65_536;

export const walletTables = [walletIntentTable, walletTriggerTable];

interface Delegation {
  readonly implementation: string;
  readonly revision: Revision;
}

/** Gives nothing unless the wallet delegates to a listed implementation. */
function* readDelegation(wallet: string, { contracts }: Deployment, block: number): Reading<Delegation | undefined> {
  const code = yield* codeAt(wallet);
  const entry = contracts.find(
    ({ protocol, address, startBlock }) =>
      protocol === tradingWallet.name && startBlock <= block && code === DELEGATION_PREFIX + address.slice(2),
  );
  return entry && { implementation: entry.address, revision: revisionAt(entry, block) };
}

/** The columns that no log has. */
function* readStoredTrigger(wallet: string, id: string, revision: Revision) {
  const trigger = yield* walletGetters[revision].getTrigger(wallet, id);
  return {
    account_id: trigger.accountId,
    market: trigger.market,
    client_order_id: trigger.clientOrderId,
    expiry: trigger.expiry,
    action: trigger.action,
    auth_nonce: trigger.authNonce,
    builder: trigger.builder,
    builder_fee_pps: trigger.builderFeePps,
    payload: trigger.payload.length <= 2 + 2 * MAX_PAYLOAD_BYTES ? trigger.payload : undefined,
  } satisfies Partial<WalletTrigger>;
}

/** All that the fold needs of one log, or nothing if it is a stranger's. */
function* readContext({ name, args, log }: WalletEvent, block: Block<Event>) {
  const delegation = yield* readDelegation(log.address, block, block.number);
  if (!delegation) return undefined;
  if (name !== "TriggerCreated") return { delegation, stored: undefined };
  const stored = yield* optional(readStoredTrigger(log.address, args.triggerId, delegation.revision));
  // A wallet that has dropped the trigger by the block's end answers zeros, which are not its values.
  const matches = stored?.account_id === args.accountId && stored.market === args.market;
  return { delegation, stored: matches ? stored : undefined };
}

function walletEvents({ events }: Block<Event>): WalletEvent[] {
  return events.filter((event): event is WalletEvent => event.kind === tradingWallet.name);
}

export function planWallets(block: Block<Event>): Reading<unknown> {
  return all(walletEvents(block).map((event) => readContext(event, block)));
}

const ENDINGS = { TriggerCanceled: "canceled", TriggerExpired: "expired", TriggerFired: "fired" };

/** Returns whether the log counts. */
export function foldWalletEvent(event: WalletEvent, block: FoldBlock<Event>, state: State): boolean {
  const context = block.read(readContext(event, block));
  if (!context) return false;
  const { name, args, log } = event;
  const wallet = log.address;
  const triggers = state.of(walletTriggerTable);
  if (name === "IntentExecuted" || name === "TriggerCreated") {
    const { accountId: account_id, market, clientOrderId: client_order_id, nonce } = args;
    const header = { wallet, ...context.delegation, account_id, market, client_order_id, nonce };
    if (name === "IntentExecuted") {
      state.of(walletIntentTable).set(`${wallet}:${args.intentHash}`, { ...header, intent_hash: args.intentHash });
    } else {
      triggers.set(`${wallet}:${args.triggerId}`, {
        ...context.stored,
        ...header,
        trigger_id: args.triggerId,
        expiry: args.expiry,
        condition_hash: args.conditionHash,
        action: args.action,
        status: "active",
      });
    }
  } else if (triggers.get(`${wallet}:${args.triggerId}`)?.status === "active") {
    // One that was made under an unlisted delegate has no row to end.
    const trigger = triggers.edit(`${wallet}:${args.triggerId}`);
    trigger.status = ENDINGS[name];
    if (name === "TriggerFired") {
      trigger.keeper = args.keeper;
      trigger.execution_report_hash = args.executionReportHash;
    }
  }
  return true;
}

export const walletReaders = [
  defineReader(walletTriggerTable, function* ({ wallet, trigger_id, implementation }, context) {
    const delegation = yield* readDelegation(wallet, context, context.block.number);
    // Under other code, the wallet's getters say nothing of this trigger.
    if (delegation?.implementation !== implementation) return {};
    return yield* readStoredTrigger(wallet, trigger_id, delegation.revision);
  }),
];
