// Decides where logs are not enough, and reads the getters there.
import { stringToHex } from "viem";
import { all, allOf, BlockrowsError, type Discovery, type Reading } from "../../kit/index.js";
import { type AaveEvent, ghoDebtToken, otherOracle, poolGetters, provider, providerGetters } from "./contracts.js";
import type { Market } from "./markets.js";
import { type Identity, isMilestone, type Notes } from "./notes.js";
import { readCurve, readPriceSource, readReserves } from "./readers.js";
import { isKnownRevision, V3_1, V3_2, V3_4 } from "./revisions.js";

const ETHEREUM = 1;
const GHO = "0x40d16fc0246ad3160ccc09b8d0d3a2cd28ae6c2f";
const ORACLE_ID = stringToHex("PRICE_ORACLE", { size: 32 });

/** Until 3.4 it has token contracts and accounting of its own. */
export function isEarlyGho(chainId: number, asset: string, revision: number): boolean {
  return chainId === ETHEREUM && revision < V3_4 && asset === GHO;
}

export interface Plan extends Identity {
  /** The listed assets whose columns come from getters in this block. */
  readonly reserves: readonly string[];
  readonly categories: readonly number[];
  /** The assets whose feeds are read. */
  readonly feeds: readonly string[];
  /** By asset, the new strategies of 3.0, which announces no curve. */
  readonly strategies: ReadonlyMap<string, string>;
  readonly milestone: boolean;
}

/** Gives nothing for a block that its logs describe in full, as nearly all do. */
export function planReads(chainId: number, events: readonly AaveEvent[], notes: Notes): Plan | undefined {
  const identity = notes.identity();
  if (!identity) return undefined;
  const { revision } = identity;
  const reserves = distrustedAssets(chainId, revision, events, notes).filter((asset) => notes.isListed(asset));
  const feeds = new Set(events.some(replacesOracle) ? notes.listedAssets() : []);
  const strategies = new Map<string, string>();
  for (const { name, args } of events) {
    if (name === "ReserveInitialized" || name === "ReserveDropped") feeds.add(args.asset);
    else if (name === "ReserveInterestRateStrategyChanged" && revision < V3_1) {
      if (notes.isListed(args.asset) && !reserves.includes(args.asset)) strategies.set(args.asset, args.newStrategy);
    }
  }
  const milestone = events.some(isMilestone);
  if (!milestone && reserves.length + feeds.size + strategies.size === 0) return undefined;
  const categories = reserves.length > 0 ? notes.categories() : [];
  return { ...identity, reserves, categories, feeds: [...feeds], strategies, milestone };
}

function distrustedAssets(chainId: number, revision: number, events: readonly AaveEvent[], notes: Notes): string[] {
  const unknown = !isKnownRevision(revision);
  // An upgrade can write any storage, and an edit of a category names none of its members.
  if (events.some(({ name }) => name === "Upgraded" || (unknown && name === "EModeCategoryAdded"))) {
    return notes.listedAssets();
  }
  // Stable debt has a share in each accrual and each repayment, and logs do not say when the last of it is repaid.
  const stable = revision < V3_2 ? notes.assetsWithStableDebt() : [];
  const isOpaque = (asset: string) => unknown || isEarlyGho(chainId, asset, revision) || stable.includes(asset);
  const anyOpaque = unknown || stable.length > 0 || isEarlyGho(chainId, GHO, revision);
  const assets: string[] = [];
  for (const event of events) {
    const unexplained = isUnexplained(event, notes);
    if (!unexplained && !anyOpaque) continue;
    for (const asset of assetsNamed(event)) {
      if (!assets.includes(asset) && (unexplained || isOpaque(asset))) assets.push(asset);
    }
  }
  return assets;
}

/** Whether the event leaves out something that it changes. */
function isUnexplained({ name, args }: AaveEvent, notes: Notes): boolean {
  switch (name) {
    // No log gives the decimals, and a relisted asset or a reused id can inherit settings.
    case "ReserveInitialized":
    case "ATokenUpgraded":
    case "VariableDebtTokenUpgraded":
    case "MintUnbacked":
    case "BackUnbacked":
      return true;
    case "EModeAssetCategoryChanged":
    case "AssetCollateralInEModeChanged":
      return args.categoryId !== 0 && !notes.isDefined(args.categoryId);
    default:
      return false;
  }
}

function assetsNamed({ kind, name, args }: AaveEvent): string[] {
  if (kind === ghoDebtToken.name) return [GHO];
  if (name === "LiquidationCall") return [args.collateralAsset, args.debtAsset];
  if (name === "DeficitCreated") return [args.debtAsset];
  if ("reserve" in args) return [args.reserve];
  return "asset" in args && name !== "AssetSourceUpdated" ? [args.asset] : [];
}

function replacesOracle({ kind, name, args }: AaveEvent): boolean {
  return kind === provider.name && (name === "PriceOracleUpdated" || args.id === ORACLE_ID);
}

export function* readPlan(market: Market, plan: Plan, notes: Notes) {
  const { revision, milestone } = plan;
  const [{ reserves, categories }, prices, curves, flashShare] = yield* all([
    readReserves(market, revision, plan.reserves, plan.categories),
    readFeeds(plan),
    allOf(Object.fromEntries([...plan.strategies].map(([asset, to]) => [asset, readCurve(to, asset, revision)]))),
    readFlashShare(market, plan),
    ...(milestone ? [checkMarket(market, plan, notes)] : []),
  ]);
  return { reserves, categories, curves, flashShare, ...prices };
}

/** Follows the pool's oracle, unless the manifest already does. */
export function watchOracle(
  market: Market,
  oracle: string | undefined,
  block: number,
  discovery: Pick<Discovery, "watch">,
): void {
  const isFollowed = oracle === market.oracle.address && block >= market.oracle.startBlock;
  if (oracle !== undefined && !isFollowed) discovery.watch(otherOracle, oracle, market.pool);
}

export type PlanRead = ReturnType<typeof readPlan> extends Reading<infer T> ? T : never;

function* readFeeds({ provider, feeds }: Plan) {
  if (feeds.length === 0) return { oracle: undefined, sources: {} };
  const oracle = yield* providerGetters.getPriceOracle(provider);
  const sources = yield* allOf(Object.fromEntries(feeds.map((asset) => [asset, readPriceSource(oracle, asset)])));
  return { oracle, sources };
}

/** It may have been set before the manifest's first block. */
function* readFlashShare({ pool }: Market, { milestone, revision }: Plan): Reading<number | undefined> {
  return milestone && revision < V3_4 ? yield* poolGetters.FLASHLOAN_PREMIUM_TO_PROTOCOL(pool.address) : undefined;
}

/** A manifest that mixes two markets, or starts late, would lose reserves without a word. */
function* checkMarket({ pool, configurator }: Market, { provider }: Plan, notes: Notes): Reading<void> {
  const [assets, actual] = yield* all([
    poolGetters.getReservesList(pool.address),
    providerGetters.getPoolConfigurator(provider),
  ]);
  if (actual !== configurator.address) {
    throw new BlockrowsError(
      `The configurator of Aave v3 pool ${pool.address} is ${actual}, not ${configurator.address}: correct the manifest.`,
    );
  }
  const missed = assets.find((asset) => !notes.isListed(asset));
  if (missed) {
    throw new BlockrowsError(
      `Aave v3 pool ${pool.address} has the reserve ${missed}, but its listing was never seen: set each startBlock at or before its contract's deployment.`,
    );
  }
}
