import type { Event } from "../kit/index.js";

type Upgrade = Event<string, "Upgraded", { readonly implementation: string }>;

const isUpgrade = (event: Event): event is Upgrade => event.name === "Upgraded";

/** By proxy. Getters answer for the block's end, so of two upgrades only the last counts. */
export function newImplementations(events: readonly Event[]): Map<string, string> {
  return new Map(events.filter(isUpgrade).map(({ args, log }) => [log.address, args.implementation]));
}
