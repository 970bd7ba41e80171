// No getter lists markets, vaults or a vault's pending markets, so their creation events do.
import {
  metaMorphoVaultMarketStateTable,
  metaMorphoVaultStateTable,
  morphoBlueMarketStateTable,
} from "../../../gen/tables/morpho.js";
import {
  all,
  type Baseline,
  onlyEvents,
  optional,
  type Reading,
  type Seeding,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { blue, blueGetters, factory, type MorphoEvent, rateModel, vault } from "./contracts.js";
import { feeRecipient, onward, watchVaults } from "./onward.js";
import { feeRecipients } from "./positions.js";
import { blueAddress, readMarket, readPosition, readVault } from "./readers.js";

/** Beyond this many pairs of vault and market, looking in each for shares would make a baseline slow. */
const MAX_PAIRS_SEARCHED = 20_000;

export const baseline: Baseline<MorphoEvent> = {
  creations: {
    contracts: [onlyEvents(blue, "CreateMarket"), factory, onlyEvents(vault, "SubmitCap")],
    stages: [({ events }, discovery) => watchVaults(events, discovery)],
  },
  seed,
  onward,
};

function* seed(seeding: Seeding<MorphoEvent>): Reading<void> {
  const { creations, state } = seeding;
  const morpho = blueAddress(seeding);
  watchVaults(creations, seeding);
  const markets: string[] = [];
  const vaults: string[] = [];
  const submitted = new Set<string>();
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
