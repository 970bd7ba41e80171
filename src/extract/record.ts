import type { Project } from "../manifest/project.js";
import type { Event, RawLog } from "../modules/kit/contract.js";
import type { Answer } from "../modules/kit/reading.js";
import type { BlockHeader, Row } from "../rows/row.js";
import { invariant } from "../support/errors.js";
import { decodeEvent } from "./decode-event.js";

export type FactEntry = readonly [fact: string, key: string, value: string];

/** A row that the source has folded itself. */
export interface GivenRow extends Pick<Row, "key" | "values"> {
  readonly table: string;
}

/** All that the fold needs of one block. */
export interface BlockRecord {
  readonly header: BlockHeader;
  /** In the chain's order. A log that two kinds of contract want gives two events. */
  readonly events: readonly Event[];
  /** By `callKey`. */
  readonly answers: ReadonlyMap<string, Answer>;
  /** What extraction learned here. It is stored with the block, so that a restart knows it again. */
  readonly facts: readonly FactEntry[];
  /** In place of events: the block's rows as they are to be sent, in this order, changed or not. */
  readonly rows?: readonly GivenRow[];
}

/** A record as plain data. `root` is a position in the manifest's contracts. */
export interface PlainRecord {
  readonly header: BlockHeader;
  readonly events: readonly { readonly kind: string; readonly root: number; readonly log: RawLog }[];
  readonly answers: readonly (readonly [string, Answer])[];
  readonly facts: readonly FactEntry[];
  readonly rows?: readonly GivenRow[];
}

export function toPlainRecord(
  { header, events, answers, facts, rows }: BlockRecord,
  { manifest }: Project,
): PlainRecord {
  return {
    header,
    events: events.map(({ kind, root, log: { address, topics, data, transactionHash, logIndex } }) => ({
      kind,
      root: manifest.contracts.indexOf(root),
      log: { address, topics, data, transactionHash, logIndex },
    })),
    answers: [...answers],
    facts,
    rows,
  };
}

export function fromPlainRecord({ header, events, answers, facts, rows }: PlainRecord, project: Project): BlockRecord {
  const decoded: Event[] = [];
  for (const plain of events) {
    const kind = project.kinds.get(plain.kind);
    const root = project.manifest.contracts[plain.root];
    invariant(kind && root, "A block record names a contract that the manifest lacks.");
    const event = decodeEvent(kind, root, plain.log, header.number);
    if (event) decoded.push(event);
  }
  return { header, events: decoded, answers: new Map(answers), facts, rows };
}
