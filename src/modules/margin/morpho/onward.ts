// After a baseline, the shares that accounts held before it are unknown, so a position's first shares are read.
import { metaMorphoVaultStateTable } from "../../../gen/tables/morpho.js";
import {
  all,
  type Block,
  type Discovery,
  defineFact,
  type FoldBlock,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { blue, blueGetters, type MorphoEvent, vault } from "./contracts.js";
import { discover, foldEvents } from "./fold.js";
import { addToKnownPosition, dropEmptyNewPositions, editPosition, feeRecipients } from "./positions.js";
import { blueAddress } from "./readers.js";

/** By address. */
const isVault = defineFact("morpho.is_vault", 1);
/** By Blue's address. */
export const feeRecipient = defineFact("morpho.fee_recipient", 1);

export const onward = { stages: [discoverOnward, readOnward], fold };

export function watchVaults(events: readonly MorphoEvent[], discovery: Pick<Discovery, "watch" | "learn">): void {
  for (const { name, args, root } of events) {
    if (name !== "CreateMetaMorpho") continue;
    discovery.watch(vault, args.metaMorpho, root);
    discovery.learn(isVault, args.metaMorpho, "yes");
  }
}

/** What extraction knows from its facts, and the fold from its state. */
interface Known {
  isVault(account: string): boolean;
  /** As the block begins. */
  readonly feeRecipient: string | undefined;
}

/**
 * Anyone may have supplied for a vault before the baseline, or before the vault. So its shares are read wherever a
 * position may begin: at a cap's submission, at a gift, and at a fee.
 */
function readOpenedPositions(block: Block<MorphoEvent>, known: Known) {
  let recipient = known.feeRecipient ?? ZERO_ADDRESS;
  const opened: { account: string; market: string }[] = [];
  for (const { kind, name, args, log } of block.events) {
    if (name === "SubmitCap") opened.push({ account: log.address, market: args.id });
    else if (name === "SetFeeRecipient" && kind === blue.name) recipient = args.newFeeRecipient;
    else if (name === "AccrueInterest" && args.feeShares > 0n) opened.push({ account: recipient, market: args.id });
    else if (name === "Supply" && args.caller !== args.onBehalf) {
      opened.push({ account: args.onBehalf, market: args.id });
    }
  }
  const ofVaults = opened.filter(({ account }) => known.isVault(account));
  return all(
    ofVaults.map(function* ({ account, market }) {
      const { supplyShares } = yield* blueGetters.position(blueAddress(block), market, account);
      return { account, market, supplyShares };
    }),
  );
}

function discoverOnward(block: Block<MorphoEvent>, discovery: Discovery): Reading<void> {
  watchVaults(block.events, discovery);
  for (const { kind, name, args, log } of block.events) {
    if (name === "SetFeeRecipient" && kind === blue.name) {
      discovery.learn(feeRecipient, log.address, args.newFeeRecipient);
    }
  }
  return discover(block, discovery);
}

function* readOnward(block: Block<MorphoEvent>, discovery: Discovery): Reading<void> {
  const recipients = discovery.history(feeRecipient, blueAddress(block));
  yield* readOpenedPositions(block, {
    isVault: (account) => discovery.last(isVault, account) !== undefined,
    feeRecipient: recipients.findLast((learned) => learned.block < block.number)?.value,
  });
}

function fold(block: FoldBlock<MorphoEvent>, state: State): void {
  const known: Known = {
    isVault: (account) => state.of(metaMorphoVaultStateTable).get(account) !== undefined,
    feeRecipient: state.of(feeRecipients).get(blueAddress(block)),
  };
  foldEvents(block, state, addToKnownPosition);
  for (const { account, market, supplyShares } of block.read(readOpenedPositions(block, known))) {
    editPosition(state, account, market).supply_shares = supplyShares;
  }
  dropEmptyNewPositions(state);
}
