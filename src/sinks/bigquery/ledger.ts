// What a dataset records about one chain's rows, and the reasoning over it. Nothing here touches BigQuery.
import * as z from "zod/mini";
import { endOfBlock, globalSequence } from "../../rows/envelope.js";
import type { Row } from "../../rows/row.js";

const byTable = <T extends z.ZodMiniType>(value: T) => z.record(z.string(), value);

/** Every row of blocks `from` to `through` is there, and in a table with a tail also every row up to that sequence. */
const Span = z.object({ from: z.int(), through: z.int(), tails: byTable(z.string()) });

/** A committed stream, and the offset of its next row. */
const Cursor = z.object({ stream: z.string(), offset: z.int() });

/** The sole right to write some blocks. From each cursor on, a stream holds those blocks' missing rows, in order. */
const Claim = z.object({
  /** A UUID, so a process that started later has a greater one. */
  writer: z.string(),
  command: z.enum(["run", "replay"]),
  from: z.int(),
  until: z.optional(z.int()),
  cursors: byTable(Cursor),
});

/** The restores that open a stream: the rows of `block` from `firstIndex` on. */
const Opening = z.object({ block: z.int(), firstIndex: z.int(), whole: z.boolean() });

export const Ledger = z.object({
  format: z.literal(1),
  /** Tells a dataset from an earlier one of the same name. */
  id: z.string(),
  identity: z.record(z.string(), z.unknown()),
  /** Each table's creation time, which tells it from an earlier one likewise. */
  tables: byTable(z.string()),
  /** In order, and neither overlapping nor adjacent. */
  spans: z.array(Span),
  claims: z.array(Claim),
  openings: z.array(Opening),
});

export type Span = z.infer<typeof Span>;
export type Tails = Span["tails"];
export type Cursor = z.infer<typeof Cursor>;
export type Claim = z.infer<typeof Claim>;
export type Opening = z.infer<typeof Opening>;
export type Ledger = z.infer<typeof Ledger>;

/** `until` is excluded. Without it there is no end. */
export type Blocks = Pick<Claim, "from" | "until">;

/** `later` must begin no later than the block after `earlier`. */
function join(earlier: Span, later: Span): Span {
  const through = Math.max(earlier.through, later.through);
  // A tail within the whole blocks says nothing more, so it is dropped.
  const covered = through < 0 ? "" : endOfBlock(through);
  const tails: Tails = {};
  for (const [table, tail] of [...Object.entries(earlier.tails), ...Object.entries(later.tails)]) {
    if (tail > (tails[table] ?? covered)) tails[table] = tail;
  }
  return { from: earlier.from, through, tails };
}

export function withSpan(ledger: Ledger, added: Span): Ledger {
  if (added.through < added.from && Object.keys(added.tails).length === 0) return ledger;
  const spans: Span[] = [];
  for (const span of [...ledger.spans, added].sort((a, b) => a.from - b.from)) {
    const last = spans.at(-1);
    if (last && span.from <= last.through + 1) spans[spans.length - 1] = join(last, span);
    else spans.push(span);
  }
  return { ...ledger, spans };
}

/** What is known to be there without a gap from the block on. */
export function heldFrom({ spans }: Ledger, block: number): Span {
  return spans.filter(({ from }) => from <= block).reduce(join, { from: block, through: block - 1, tails: {} });
}

export function isWithin(tails: Tails, { table, block, index }: Row): boolean {
  const tail = tails[table.name];
  return tail !== undefined && globalSequence(block.number, index) <= tail;
}

export function claimOn({ claims }: Ledger, block: number): Claim | undefined {
  return claims.find(({ from, until = Infinity }) => from <= block && block < until);
}

export function withoutClaim(ledger: Ledger, claim: Claim | undefined): Ledger {
  return { ...ledger, claims: ledger.claims.filter((other) => other !== claim) };
}

/** A claim ends where other rows may begin. So the last row within it shows that none is missing before. */
export function claimableFrom({ spans, claims }: Ledger, from: number): Blocks {
  const later = [...spans, ...claims].map((other) => other.from).filter((block) => block > from);
  return later.length > 0 ? { from, until: Math.min(...later) } : { from };
}

/** Whether the rows before the block already give every entity's state, so that an opening there adds nothing. */
export function knowsStateBefore(ledger: Ledger, block: number, deploymentBlock: number): boolean {
  const starts = ledger.openings.filter((opening) => opening.whole && opening.block < block);
  return [deploymentBlock, ...starts.map((opening) => opening.block + 1)].some(
    (start) => heldFrom(ledger, start).through >= block - 1,
  );
}

/** The blocks that are missing between this one and earlier rows, unless some writer has claimed them. */
export function gapBefore(ledger: Ledger, block: number): { from: number; through: number } | undefined {
  const earlier = ledger.spans.findLast(({ from }) => from < block);
  if (!earlier || earlier.through >= block - 1 || claimOn(ledger, earlier.through + 1)) return undefined;
  return { from: earlier.through + 1, through: block - 1 };
}
