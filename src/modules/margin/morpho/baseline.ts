// No getter lists markets, vaults or a vault's pending markets, so their creation events do.
import {
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import {
  all,
  type Baseline,
  type Block,
  type Discovery,
  defineFact,
  type FoldBlock,
  onlyEvents,
  optional,
  type Reading,
  type Seeding,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { blue, blueGetters, factory, type MorphoEvent, rateModel, vault } from "./contracts.js";
import { discover, foldEvents } from "./fold.js";
import { addToKnownPosition, dropEmptyNewPositions, editPosition, feeRecipients } from "./positions.js";
import { blueAddress, readMarket, readPosition, readVault } from "./readers.js";

/** By address. */
const isVault = defineFact("morpho.is_vault", 1);
const feeRecipient = defineFact("morpho.fee_recipient", 1);

/** Beyond this many pairs of vault and market, looking in each for shares would make a baseline slow. */
const MAX_PAIRS_SEARCHED = 20_000;

export const baseline: Baseline<MorphoEvent> = {
  creations: {
    contracts: [onlyEvents(blue, "CreateMarket"), factory, onlyEvents(vault, "SubmitCap")],
    stages: [({ events }, discovery) => watchVaults(events, discovery)],
  },
  seed,
  onward: { stages: [discoverOnward, readOnward], fold },
};

function watchVaults(events: readonly MorphoEvent[], discovery: Pick<Discovery, "watch" | "learn">): void {
  for (const { name, args, root } of events) {
    if (name !== "CreateMetaMorpho") continue;
    discovery.watch(vault, args.metaMorpho, root);
    discovery.learn(isVault, args.metaMorpho, "yes");
  }
}

function* seed(seeding: Seeding<MorphoEvent>): Reading<void> {
  const { creations, state } = seeding;
  const morpho = blueAddress(seeding);
  watchVaults(creations, seeding);
  const [markets, vaults, submitted] = [[] as string[], [] as string[], new Set<string>()];
  for (const { name, args, log, root } of creations) {
    if (name === "CreateMetaMorpho") vaults.push(args.metaMorpho);
    else if (name === "SubmitCap") submitted.add(`${log.address}:${args.id}`);
    else if (name === "CreateMarket") {
      markets.push(args.id);
      if (args.marketParams.irm !== ZERO_ADDRESS) seeding.watch(rateModel, args.marketParams.irm, root);
    }
  }
  const searched = vaults.length * markets.length <= MAX_PAIRS_SEARCHED ? markets : [];
  const pairs = new Set([...submitted, ...vaults.flatMap((vault) => searched.map((market) => `${vault}:${market}`))]);
  const [recipient] = yield* all([
    // A startBlock may come before the deployment, which its logs then show.
    optional(blueGetters.feeRecipient(morpho)),
    ...markets.map(function* (market_id) {
      state.of(morphoBlueMarketStateTable).set(market_id, { market_id, ...(yield* readMarket(morpho, market_id)) });
    }),
    ...vaults.map(function* (vault) {
      state.of(metaMorphoVaultStateTable).set(vault, { vault, ...(yield* readVault(vault)) });
    }),
    ...Array.from(pairs, (id) => seedPosition(morpho, id, submitted.has(id), state)),
  ]);
  if (!recipient) return;
  state.of(feeRecipients).set(morpho, recipient);
  seeding.learn(feeRecipient, morpho, recipient);
}

function* seedPosition(morpho: string, id: string, wasSubmitted: boolean, state: State): Reading<void> {
  const [vault = "", market_id = ""] = id.split(":");
  if (!wasSubmitted && (yield* blueGetters.position(morpho, market_id, vault)).supplyShares === 0n) return;
  const columns = yield* readPosition(morpho, vault, market_id);
  state.of(metaMorphoVaultMarketStateTable).set(id, { vault, market_id, ...columns });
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
    else if (name === "Supply" && args.caller !== args.onBehalf)
      opened.push({ account: args.onBehalf, market: args.id });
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
    if (name === "SetFeeRecipient" && kind === blue.name)
      discovery.learn(feeRecipient, log.address, args.newFeeRecipient);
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
  for (const { account, market, supplyShares } of block.read(readOpenedPositions(block, known)))
    editPosition(state, account, market).supply_shares = supplyShares;
  dropEmptyNewPositions(state);
}
