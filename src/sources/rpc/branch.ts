import { createHash } from "node:crypto";
import type { BlockRecord, FactEntry } from "../../extract/record.js";
import type { Event } from "../../modules/kit/contract.js";
import type { BlockHeader } from "../../rows/row.js";
import type { Position } from "../source.js";
import { identityOf } from "./log-blocks.js";

/** How many events a block has and a hash of them, as `count.hash`; empty for none. */
export function digestOf(events: readonly Event[]): string {
  if (events.length === 0) return "";
  // Nodes differ on how they count logs, which is no reason to undo a block.
  const identities = events.map(({ log: { address, topics, data, transactionHash } }) =>
    identityOf({ address, topics, data, transactionHash, logIndex: 0 }),
  );
  return `${events.length}.${createHash("sha256").update(identities.join("")).digest("base64url").slice(0, 11)}`;
}

/** 0 where the digest is unknown. */
export function eventCountOf(digest: string | undefined): number {
  return Number.parseInt(digest ?? "", 10) || 0;
}

export interface HeldBlock {
  readonly header: BlockHeader;
  /** Of the events that the reader was given. Unknown if the cursor is from another source. */
  readonly digest: string | undefined;
  readonly facts: readonly FactEntry[];
  /** A later answer has had the same events. */
  rechecked: boolean;
}

/** The blocks that the reader has. The cursor carries their digests over a restart. */
export class Branch {
  anchor: BlockHeader | undefined;
  /** Consecutive, from the block after `base`. */
  readonly held: HeldBlock[];

  constructor(
    { anchor, unfinalized, facts, cursor = "" }: Position,
    private readonly firstBlock: number,
  ) {
    this.anchor = anchor;
    const [tipHash, ...digests] = cursor.split(",");
    const known = tipHash === unfinalized.at(-1)?.hash;
    const recent = facts.filter(({ block }) => block > this.base);
    this.held = unfinalized.map((header, i) => ({
      header,
      digest: known ? digests[digests.length - unfinalized.length + i] : undefined,
      facts: recent.filter(({ block }) => block === header.number).map(({ fact, key, value }) => [fact, key, value]),
      rechecked: false,
    }));
  }

  /** The number of the last block that can no longer change. */
  get base(): number {
    return this.anchor?.number ?? this.firstBlock - 1;
  }

  get tip(): number {
    return this.base + this.held.length;
  }

  get cursor(): string {
    return [this.headerAt(this.tip)?.hash, ...this.held.map(({ digest }) => digest ?? "?")].join();
  }

  headerAt(number: number): BlockHeader | undefined {
    return number === this.base ? this.anchor : this.held[number - this.base - 1]?.header;
  }

  /** The held blocks after one block, up to another. */
  above(after: number, through = this.tip): HeldBlock[] {
    return this.held.slice(after - this.base, through - this.base);
  }

  /** Keeps the blocks up to `keep`, adds the records, and gives the blocks that they replace. */
  replace(keep: number, records: readonly BlockRecord[]): HeldBlock[] {
    const dropped = this.held.splice(keep - this.base);
    for (const { header, events, facts } of records) {
      this.held.push({ header, digest: digestOf(events), facts, rechecked: false });
    }
    return dropped;
  }

  finalize(header: BlockHeader): void {
    this.held.splice(0, header.number - this.base);
    this.anchor = header;
  }
}
