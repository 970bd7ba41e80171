// Decides where logs are not enough, so that getters must be read.
import { stringToHex } from "viem";
import { type AaveEvent, ghoDebtToken, provider } from "./contracts.js";
import { type Identity, isMilestone, type Notes } from "./notes.js";
import { isKnownRevision, V3_1, V3_2, V3_4 } from "./revisions.js";

const ETHEREUM = 1;
const GHO = "0x40d16fc0246ad3160ccc09b8d0d3a2cd28ae6c2f";
const ORACLE_ID = stringToHex("PRICE_ORACLE", { size: 32 });

/** Until 3.4, GHO on Ethereum has token contracts and accounting of its own. */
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
  /** The block has a listing or an upgrade, so the market is checked against the manifest. */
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

/** Those whose rows the logs of this block do not give exactly. */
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
