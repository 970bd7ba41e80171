// Versions, owners, handovers and authority pointers, for any module whose contracts emit `governanceAbi`.
import {
  authorityPointerTable,
  contractVersionTable,
  type Owner,
  ownershipHandoverTable,
  ownerTable,
} from "../../../gen/tables/orderbook_contracts.js";
import {
  all,
  allOf,
  type Block,
  type Discovery,
  defineCollection,
  defineReader,
  type Event,
  type Fact,
  type FoldBlock,
  optional,
  type Reading,
  type State,
  ZERO_ADDRESS,
} from "../../kit/index.js";
import { revisionAt } from "../revision.js";
import { type GovernanceEvent, governanceGetters as getters, governanceEvents } from "./contracts.js";
import { candidateLinks, endCompletedHandovers, endHandover, requestHandover } from "./handovers.js";

/** Each proxy's current code. */
export const implementations = defineCollection<string>("orderbook.implementation");

export const governanceTables = [contractVersionTable, ownerTable, ownershipHandoverTable, authorityPointerTable];
export const governanceCollections = [implementations, candidateLinks];

/** For the stage of the fact's level, which must be above that of every contract with handovers. */
export function learnCandidates({ events }: Block<Event>, discovery: Discovery, candidates: Fact): void {
  for (const { name, args, log } of governanceEvents(events)) {
    if (name === "OwnershipHandoverRequested") discovery.learn(candidates, log.address, args.pendingOwner);
  }
}

/** For a later stage than `learnCandidates`, which sees all of the module's contracts. */
export function planGovernance(block: Block<Event>, discovery: Discovery, candidates: Fact): Reading<unknown> {
  const events = governanceEvents(block.events);
  const expiries = emittersOf(events, "OwnershipTransferred").flatMap((contract) =>
    discovery.all(candidates, contract).map((candidate) => getters.ownershipHandoverExpiresAt(contract, candidate)),
  );
  return all([...expiries, ...emittersOf(events, "Upgraded").map(readOwnership)]);
}

export function foldGovernance(block: FoldBlock<Event>, state: State): void {
  const events = governanceEvents(block.events);
  if (events.length === 0) return;
  for (const event of events) foldEvent(event, block, state);
  for (const contract of emittersOf(events, "OwnershipTransferred")) endCompletedHandovers(block, state, contract);
  for (const contract of emittersOf(events, "Upgraded")) foldOwnership(block, state, contract);
}

function emittersOf(events: readonly GovernanceEvent[], name: GovernanceEvent["name"]): string[] {
  return [...new Set(events.filter((event) => event.name === name).map(({ log }) => log.address))];
}

function ownedBy(owner: string): Pick<Owner, "owner" | "status"> {
  return { owner, status: owner === ZERO_ADDRESS ? "renounced" : "owned" };
}

const unlessZero = (address: string) => (address === ZERO_ADDRESS ? undefined : address);

function foldEvent({ kind, name, args, log, root }: GovernanceEvent, block: Block<Event>, state: State): void {
  const contract = log.address;
  const now = BigInt(block.timestamp);
  switch (name) {
    case "Upgraded":
      state.of(contractVersionTable).set(`${contract}:${log.transactionHash}:${log.logIndex}`, {
        contract,
        transaction_hash: log.transactionHash,
        log_index: log.logIndex,
        kind: kind.replace(/^kuru_/, ""),
        implementation: args.implementation,
        previous_implementation: state.of(implementations).get(contract),
        activated_at: now,
        revision: revisionAt(root, block.number),
      });
      state.of(implementations).set(contract, args.implementation);
      break;
    case "AuthorityUpdated":
      state.of(authorityPointerTable).set(contract, { contract, authority: args.newAuthority });
      break;
    case "OwnershipTransferred":
      state.of(ownerTable).set(contract, { contract, ...ownedBy(args.newOwner) });
      break;
    case "OwnershipTransferStarted": {
      const row = state.of(ownerTable).edit(contract, { contract, ...ownedBy(args.previousOwner) });
      row.pending_owner = unlessZero(args.newOwner);
      break;
    }
    case "OwnershipTransferCanceled":
      state.of(ownerTable).set(contract, { contract, ...ownedBy(args.owner) });
      break;
    case "OwnershipHandoverRequested":
      requestHandover(state, contract, args.pendingOwner, now);
      break;
    case "OwnershipHandoverCanceled":
      endHandover(state, contract, args.pendingOwner);
  }
}

function readOwnership(contract: string) {
  return allOf({ owner: optional(getters.owner(contract)), authority: optional(getters.authority(contract)) });
}

/** An initializer need not announce what it sets, so the getters have the last word in the block of an upgrade. */
function foldOwnership(block: FoldBlock<Event>, state: State, contract: string): void {
  const { owner, authority } = block.read(readOwnership(contract));
  if (authority !== undefined) state.of(authorityPointerTable).set(contract, { contract, authority });
  // A contract that answers for its authority but has no owner() is not ownable. One that answers neither says nothing.
  const row = state.of(ownerTable).edit(contract, { contract, status: authority ? "not-applicable" : "unknown" });
  if (owner !== undefined) Object.assign(row, ownedBy(owner));
}

export const governanceReaders = [
  defineReader(ownerTable, function* ({ contract }) {
    const [owner, pending] = yield* all([getters.owner(contract), optional(getters.pendingOwner(contract))]);
    return { ...ownedBy(owner), ...(pending && { pending_owner: unlessZero(pending) }) };
  }),
  defineReader(ownershipHandoverTable, function* ({ contract, pending_owner }) {
    return { expires_at: yield* getters.ownershipHandoverExpiresAt(contract, pending_owner) };
  }),
  defineReader(authorityPointerTable, function* ({ contract }) {
    return { authority: yield* getters.authority(contract) };
  }),
];
