// Which published wire format a contract speaks. The manifest says; a payload never does.

import { type Abi, toEventSelector } from "viem";
import { quote } from "../../support/printable.js";
import { type Block, BlockrowsError, type Event, type ListedContract } from "../kit/index.js";
import { refusal } from "./refusal.js";

const REVISIONS = ["C", "D"] as const;
export type Revision = (typeof REVISIONS)[number];

/** The revision in force at a block. Before the first range, the first holds. */
export function revisionAt({ revision: ranges = [] }: ListedContract, block: number): Revision {
  return (ranges.findLast(({ fromBlock }) => fromBlock <= block) ?? ranges[0])?.revision as Revision;
}

/** In the first block of a range, the logs before the contract's upgrade are still of the range before. */
export function revisionAtLog({ root, log }: Event, { number, events }: Block<Event>): Revision {
  const before = revisionAt(root, number - 1);
  const after = revisionAt(root, number);
  if (before === after) return after;
  const upgrade = events.find((event) => event.name === "Upgraded" && event.log.address === log.address);
  return upgrade && log.logIndex < upgrade.log.logIndex ? before : after;
}

export function checkRevisions(entry: ListedContract): void {
  const { startBlock, revision: ranges } = entry;
  const refuse = (fault: string) => refusal(entry, fault);
  if (!ranges?.[0]) throw refuse('has no revision: add "revision": "C" or "D"');
  if (ranges[0].fromBlock > startBlock) {
    throw refuse(`has no revision before block ${ranges[0].fromBlock}: give one from its startBlock, ${startBlock}`);
  }
  ranges.forEach(({ fromBlock, revision }, i) => {
    if (!REVISIONS.includes(revision as Revision)) {
      throw refuse(`has the unknown revision ${quote(revision)}: use "C" or "D"`);
    }
    if (ranges[i - 1]?.fromBlock === fromBlock) throw refuse(`has two revisions from block ${fromBlock}: keep one`);
  });
}

/** Given the events that only one revision has, gives a check that stops the run when the manifest names the other. */
export function revisionGuard(only: Record<Revision, Abi>): (event: Event, block: number) => void {
  const eventsOf = (revision: Revision) => only[revision].filter((item) => item.type === "event");
  const names = new Set(REVISIONS.flatMap((revision) => eventsOf(revision).map(({ name }) => name)));
  let byTopic: Map<string | undefined, Revision> | undefined;
  const topicsOf = (revision: Revision) =>
    eventsOf(revision).map((event) => [toEventSelector(event), revision] as const);
  return ({ name, log, root }, block) => {
    if (!names.has(name)) return;
    byTopic ??= new Map(REVISIONS.flatMap(topicsOf));
    const actual = byTopic.get(log.topics[0]);
    const listed = revisionAt(root, block);
    // The block of an upgrade can hold logs from both sides of it.
    if (!actual || actual === listed || actual === revisionAt(root, block - 1)) return;
    throw new BlockrowsError(
      `it is revision ${actual}'s ${name}, but the manifest says ${listed}: correct the revision of ${root.address}.`,
    );
  };
}

/** What an AccountCore and a router of the revision before C log before anyone can trade. */
const OLDER_EVENTS = [
  "SpotTokenConfigured(address,uint8,bool)",
  "SpotRouterUpdated(address,address)",
  "SpotTokenWhitelisted(address,bool)",
  "SpotMarketRegistered(address,address,address)",
];
let olderByTopic: Map<string | undefined, string> | undefined;

/** That revision shares some topics with C, so skipping the others as unknown would leave part of the rows. */
export function refuseOlderRevision({ log }: Event): void {
  olderByTopic ??= new Map(OLDER_EVENTS.map((signature) => [toEventSelector(signature), signature]));
  const older = olderByTopic.get(log.topics[0]);
  if (older) {
    throw new BlockrowsError(
      `it is ${older}, of a revision before C, which blockrows cannot read: take this deployment out of the manifest.`,
    );
  }
}
