import { BlockrowsError, type ListedContract } from "../kit/index.js";

/** For a manifest's entry that makes no sense. `fault` goes on from its name, and ends with the remedy. */
export function refusal({ protocol, address }: ListedContract, fault: string): BlockrowsError {
  return new BlockrowsError(`The manifest's ${protocol} ${address} ${fault}.`);
}
