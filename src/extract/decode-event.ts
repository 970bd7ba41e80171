import { MalformedAbiError } from "../modules/kit/abi-words.js";
import type { ContractKind, Event, ListedContract, RawLog } from "../modules/kit/contract.js";
import { BlockrowsError } from "../support/errors.js";

const NO_ARGUMENTS = {};

/** Gives nothing for a log that the kind does not want. */
export function decodeEvent(kind: ContractKind, root: ListedContract, log: RawLog, block: number): Event | undefined {
  const decoder = kind.decoders().get(log.topics[0] ?? "");
  if (!decoder) return kind.everyLog ? { kind: kind.name, name: "Unknown", args: NO_ARGUMENTS, log, root } : undefined;
  try {
    return { kind: kind.name, name: decoder.name, args: decoder.read(log.topics, log.data), log, root };
  } catch (error) {
    if (!(error instanceof MalformedAbiError)) throw error;
    if (kind.untrusted) return undefined;
    throw new BlockrowsError(
      `Log ${log.logIndex} of block ${block} from ${kind.name} ${log.address} is not a valid ${decoder.name} (${error.message}): check the manifest's entry for it, or try another provider.`,
      { cause: error },
    );
  }
}
