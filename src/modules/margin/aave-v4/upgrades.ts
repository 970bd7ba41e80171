// A spoke's oracle and reserve limit are immutables of its implementation, so an upgrade can swap them with no event.
import { aaveV4SpokeReserveStateTable } from "../../../gen/tables/aave-v4.js";
import {
  all,
  type Block,
  codeAt,
  type Discovery,
  defineCollection,
  defineFact,
  type FoldBlock,
  optional,
  type Reading,
  type State,
} from "../../kit/index.js";
import { newImplementations } from "../proxies.js";
import { type AaveV4Event, getters } from "./contracts.js";
import { readImmutables } from "./readers.js";
import { reserveCounts, updateSpoke } from "./spokes.js";

/** By spoke. */
export const implementationFact = defineFact("aave_v4.implementation", 1);
export const reserveCountFact = defineFact("aave_v4.reserve_count", 1);
export const implementations = defineCollection<string>("aave_v4.implementation");

/** Solidity embeds an immutable as a PUSH32. These are the operands that are no wider than an address. */
function immutablesIn(code: string): string {
  const operands = Array.from(code.matchAll(/7f(?=0{24}([\da-f]{40}))/g), ([, operand]) => operand);
  return [...new Set(operands)].sort().join();
}

/** Gives nothing, and calls no getter, if both implementations are seen to embed the same values. */
function* readUpgrade(spoke: string, before: string, after: string, reserveCount: number) {
  const [oldCode, newCode] = yield* all([optional(codeAt(before)), optional(codeAt(after))]);
  if (oldCode && newCode && immutablesIn(oldCode) === immutablesIn(newCode)) return undefined;
  const immutables = yield* readImmutables(spoke);
  const priceSources = yield* all(
    Array.from({ length: reserveCount }, (_, id) => getters.getReserveSource(immutables.oracle, BigInt(id))),
  );
  return { immutables, priceSources };
}

export function* readUpgrades(block: Block<AaveV4Event>, discovery: Discovery): Reading<void> {
  yield* all(
    [...newImplementations(block.events)].flatMap(([spoke, after]) => {
      const before = discovery.history(implementationFact, spoke).findLast((learned) => learned.block < block.number);
      const reserveCount = Number(discovery.last(reserveCountFact, spoke) ?? 0);
      return before ? [readUpgrade(spoke, before.value, after, reserveCount)] : [];
    }),
  );
}

export function foldUpgrades(block: FoldBlock<AaveV4Event>, state: State): void {
  for (const [spoke, after] of newImplementations(block.events)) {
    const before = state.of(implementations).get(spoke);
    state.of(implementations).set(spoke, after);
    const upgrade = before && block.read(readUpgrade(spoke, before, after, state.of(reserveCounts).get(spoke) ?? 0));
    if (!upgrade) continue;
    updateSpoke(spoke, upgrade.immutables, state);
    upgrade.priceSources.forEach((source, reserveId) => {
      state.of(aaveV4SpokeReserveStateTable).edit(`${spoke}:${reserveId}`).price_source = source;
    });
  }
}
