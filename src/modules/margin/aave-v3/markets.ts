// A market is one pool with its configurator and oracle. The manifest's `market` label groups them.
import { quote } from "../../../support/printable.js";
import { BlockrowsError, type ListedContract } from "../../kit/index.js";
import { type AaveEvent, configurator, oracle, pool } from "./contracts.js";

export interface Market {
  readonly label: string | undefined;
  readonly pool: ListedContract;
  readonly configurator: ListedContract;
  readonly oracle: ListedContract;
}

function nameOf(label: string | undefined): string {
  return label === undefined ? "Aave v3 market without a label" : `Aave v3 market ${quote(label)}`;
}

/** Cached, because every block asks for them. */
const grouped = new WeakMap<readonly ListedContract[], Market[]>();

/** Refuses a group that is incomplete, or that holds two markets. */
export function marketsOf(contracts: readonly ListedContract[]): Market[] {
  const markets = grouped.get(contracts) ?? group(contracts);
  grouped.set(contracts, markets);
  return markets;
}

function group(contracts: readonly ListedContract[]): Market[] {
  return [...new Set(contracts.map(({ market }) => market))].map((label) => {
    const only = ({ name }: { name: string }) => {
      const [entry, second] = contracts.filter(({ protocol, market }) => protocol === name && market === label);
      if (!entry) throw new BlockrowsError(`The ${nameOf(label)} has no ${name}: add it to the manifest.`);
      if (second) {
        throw new BlockrowsError(
          `The ${nameOf(label)} has more than one ${name}: give each further market's three contracts a "market" label of their own.`,
        );
      }
      return entry;
    };
    return { label, pool: only(pool), configurator: only(configurator), oracle: only(oracle) };
  });
}

/** Markets on one chain list the same assets, so all but the unlabelled one put their pool in the key. */
export function reserveId(market: Market, asset: string): string {
  return market.label === undefined ? asset : `${market.pool.address}:${asset}`;
}

/** An oracle may come to serve several markets, so each market sees every oracle's events and picks by emitter. */
export function eventsOf(market: Market, events: readonly AaveEvent[]): AaveEvent[] {
  return events.filter(({ name, root }) => root.market === market.label || name === "AssetSourceUpdated");
}
