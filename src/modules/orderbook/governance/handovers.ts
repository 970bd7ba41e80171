// Any number of candidates may ask for one contract at once.
import { ownershipHandoverTable } from "../../../gen/tables/orderbook_contracts.js";
import { defineCollection, type FoldBlock, type State } from "../../kit/index.js";
import { governanceGetters } from "./contracts.js";

const VALID_SECONDS = 172_800n;

export interface Link {
  previous: string;
  next: string;
}

/**
 * Each contract's candidates as a ring, by contract and candidate. Anyone may be one,
 * so joining and leaving must cost the same however many there are.
 */
export const candidateLinks = defineCollection<Link>("orderbook.handover_candidates");
const HEAD = "";

export function requestHandover(state: State, contract: string, candidate: string, now: bigint): void {
  const links = state.of(candidateLinks);
  const id = `${contract}:${candidate}`;
  state.of(ownershipHandoverTable).set(id, { contract, pending_owner: candidate, expires_at: now + VALID_SECONDS });
  if (links.get(id)) return;
  const head = links.edit(`${contract}:${HEAD}`, { previous: HEAD, next: HEAD });
  links.set(id, { previous: head.previous, next: HEAD });
  links.edit(`${contract}:${head.previous}`).next = candidate;
  head.previous = candidate;
}

export function endHandover(state: State, contract: string, candidate: string): void {
  const links = state.of(candidateLinks);
  const id = `${contract}:${candidate}`;
  const link = links.get(id);
  if (!link) return;
  links.edit(`${contract}:${link.previous}`).next = link.next;
  links.edit(`${contract}:${link.next}`).previous = link.previous;
  links.delete(id);
  state.of(ownershipHandoverTable).delete(id);
}

/** A transfer's log does not say whether it completed a handover. Only a candidate's own expiry, once zero, does. */
export function endCompletedHandovers(block: FoldBlock<unknown>, state: State, contract: string): void {
  const after = (candidate: string) => state.of(candidateLinks).get(`${contract}:${candidate}`)?.next ?? HEAD;
  for (let candidate = after(HEAD); candidate !== HEAD; ) {
    const next = after(candidate);
    if (block.read(governanceGetters.ownershipHandoverExpiresAt(contract, candidate)) === 0n) {
      endHandover(state, contract, candidate);
    }
    candidate = next;
  }
}
