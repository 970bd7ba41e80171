import type { Project } from "../manifest/project.js";
import type { Event, RawLog } from "../modules/kit/contract.js";
import type { Answer } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import { invariant } from "../support/errors.js";
import { decodeEvent } from "./decode-event.js";

export type FactEntry = readonly [fact: string, key: string, value: string];

/** All that the fold needs of one block. */
export interface BlockRecord {
  readonly header: BlockHeader;
  /** In the chain's order. A log that two kinds of contract want gives two events. */
  readonly events: readonly Event[];
  /** By `callKey`. */
  readonly answers: ReadonlyMap<string, Answer>;
  /** What extraction learned here. It is stored with the block, so that a restart knows it again. */
  readonly facts: readonly FactEntry[];
}

/** A record as plain data. `root` is a position in the manifest's contracts. */
export interface PlainRecord {
  readonly header: BlockHeader;
  readonly events: readonly { readonly kind: string; readonly root: number; readonly log: RawLog }[];
  readonly answers: readonly (readonly [string, Answer])[];
  readonly facts: readonly FactEntry[];
}

export function toPlainRecord({ header, events, answers, facts }: BlockRecord, { manifest }: Project): PlainRecord {
  return {
    header,
    events: events.map(({ kind, root, log: { address, topics, data, transactionHash, logIndex } }) => ({
      kind,
      root: manifest.contracts.indexOf(root),
      log: { address, topics, data, transactionHash, logIndex },
    })),
    answers: [...answers],
    facts,
  };
}

export function fromPlainRecord({ header, events, answers, facts }: PlainRecord, project: Project): BlockRecord {
  const decoded: Event[] = [];
  for (const plain of events) {
    const kind = project.kinds.get(plain.kind);
    const root = project.manifest.contracts[plain.root];
    invariant(kind && root, "A block record names a contract that the manifest lacks.");
    const event = decodeEvent(kind, root, plain.log, header.number);
    if (event) decoded.push(event);
  }
  return { header, events: decoded, answers: new Map(answers), facts };
}
