import { v7 as timeOrderedId } from "uuid";
import type { Table } from "../../rows/table.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import type { SinkContext } from "../sink.js";
import type { Dataset } from "./dataset.js";
import {
  type Claim,
  claimableFrom,
  claimOn,
  heldFrom,
  knowsStateBefore,
  type Ledger,
  type Opening,
  type Span,
  type Tails,
  withoutClaim,
  withSpan,
} from "./ledger.js";
import type { LedgerView } from "./ledger-view.js";
import type { WriteApi } from "./write-api.js";

/** What a writer may do with the blocks before `until`: write the rows that are not `held`. */
export interface Grant {
  readonly until: number;
  readonly held: Span;
  /** Set if the opening's restores are to be written, to the last of them that each table already has. */
  readonly restored?: Tails;
}

/** The blocks that this writer knows to be whole. It writes the one after `through` next. */
export interface Progress {
  readonly from: number;
  readonly through: number;
  /** The block of an opening whose restores it has all written. */
  readonly opened?: number;
}

export interface Destination {
  readonly dataset: Dataset;
  readonly view: LedgerView;
  readonly api: WriteApi;
  readonly tables: readonly Table[];
}

/** One writer's dealings with the ledger. Each method can be called again after it has failed at any point. */
export class Claims {
  /** This writer's streams, which it keeps from one claim to the next. */
  cursors: Claim["cursors"] | undefined;
  private readonly writer = timeOrderedId();
  private readonly deploymentBlock: number;
  private hasClaimed = false;

  constructor(
    private readonly to: Destination,
    private readonly context: SinkContext,
    /** As last seen. */
    public ledger: Ledger,
  ) {
    this.deploymentBlock = Math.min(...context.identity.contracts.map(({ startBlock }) => startBlock));
  }

  /** Gives up any claim, and claims the blocks after `progress` unless they are there. An `opening` is at the first. */
  async acquire(progress: Progress, opening: Opening | undefined): Promise<Grant> {
    const from = progress.through + 1;
    // The change is made again if another writer gets in first, and its last try decides both of these.
    let grant!: Grant;
    let resumesOpening = false;
    await this.update(async (seen) => {
      let ledger = this.released(seen, progress);
      const holder = this.hasWork(ledger, from, opening) && claimOn(ledger, from);
      if (holder) {
        this.yieldToSuccessor(holder);
        ledger = await this.settled(ledger, holder);
      }
      const held = heldFrom(ledger, from);
      grant = { until: held.through + 1, held };
      resumesOpening = false;
      if (!this.hasWork(ledger, from, opening)) return ledger;

      const blocks = claimableFrom(ledger, from);
      grant = { until: blocks.until ?? Infinity, held };
      if (opening && this.lacks(ledger, opening)) {
        grant = { ...grant, restored: {} };
        resumesOpening = ledger.openings.some(({ block }) => block === from);
        if (!resumesOpening) ledger = { ...ledger, openings: [...ledger.openings, opening] };
      }
      const command = this.context.stream ? "run" : "replay";
      const claim: Claim = { writer: this.writer, command, ...blocks, cursors: await this.openStreams() };
      return { ...ledger, claims: [...ledger.claims, claim] };
    });
    this.hasClaimed ||= this.own(this.ledger) !== undefined;
    if (!resumesOpening) return grant;
    const names = this.to.tables.map(({ name }) => name);
    const { tails } = await this.to.dataset.census(this.context.identity.chainId, names, { from, until: from + 1 });
    return { ...grant, restored: tails };
  }

  /** Saves progress and offsets, which spares a successor work. No append may be in doubt. */
  async checkpoint(progress: Progress): Promise<void> {
    await this.update((seen) => {
      const ledger = this.released(seen, progress);
      const claim = this.own(seen);
      const from = progress.through + 1;
      if (!claim || !this.cursors || from >= (claim.until ?? Infinity)) return ledger;
      return { ...ledger, claims: [...ledger.claims, { ...claim, from, cursors: structuredClone(this.cursors) }] };
    });
  }

  /** No append may be in doubt. A late copy of an acknowledged one is refused for its offset, so the streams can stay. */
  async release(progress: Progress): Promise<void> {
    await this.update((seen) => this.released(seen, progress));
  }

  /** Once the history before an opening has arrived, its restores go, so that the tables equal a replay. */
  async removeNeedlessOpenings(): Promise<void> {
    const { dataset, tables } = this.to;
    for (const opening of this.ledger.openings) {
      if (!knowsStateBefore(this.ledger, opening.block, this.deploymentBlock)) continue;
      await this.update((ledger) => {
        const holder = claimOn(ledger, opening.block);
        return holder && holder !== this.own(ledger) ? this.settled(ledger, holder) : ledger;
      });
      await Promise.all(tables.map(({ name }) => dataset.deleteOpening(this.context.identity.chainId, name, opening)));
      await this.update((ledger) => ({
        ...ledger,
        openings: ledger.openings.filter(({ block }) => block !== opening.block),
      }));
      this.context.log.info("An opening restore is removed, now that BigQuery has the history before it.", {
        block: opening.block,
      });
    }
  }

  /** For when a stream has ended. The next `acquire` finds out what had landed. */
  dropStreams(): void {
    this.cursors = undefined;
    this.to.api.disconnect();
  }

  private async update(change: (ledger: Ledger) => Ledger | Promise<Ledger>): Promise<void> {
    this.ledger = await this.to.view.update(change);
  }

  /** Known by its streams: one whose streams this writer has dropped must be settled like anyone's. */
  private own({ claims }: Ledger): Claim | undefined {
    return claims.find(({ cursors }) =>
      Object.entries(cursors).every(([table, { stream }]) => stream === this.cursors?.[table]?.stream),
    );
  }

  private released(seen: Ledger, { from, through, opened }: Progress): Ledger {
    const openings = seen.openings.map((opening) => (opening.block === opened ? { ...opening, whole: true } : opening));
    return withoutClaim(withSpan({ ...seen, openings }, { from, through, tails: {} }), this.own(seen));
  }

  private hasWork(ledger: Ledger, from: number, opening: Opening | undefined): boolean {
    return heldFrom(ledger, from).through < from || (opening !== undefined && this.lacks(ledger, opening));
  }

  private lacks(ledger: Ledger, { block }: Opening): boolean {
    if (ledger.openings.some((other) => other.block === block && other.whole)) return false;
    return !knowsStateBefore(ledger, block, this.deploymentBlock);
  }

  /** Two runs that kept taking the tip from each other would be right, but would pay for a query each time. */
  private yieldToSuccessor({ command, writer }: Claim): void {
    if (!this.context.stream || !this.hasClaimed || command !== "run" || writer <= this.writer) return;
    throw new BlockrowsError(
      `A run that started later now writes this chain to ${this.to.dataset.name}: stop this process, or restart it to take the dataset back.`,
    );
  }

  /** Shuts the claim's writer out, dead or alive, and puts what it wrote in place of its claim. */
  private async settled(ledger: Ledger, claim: Claim): Promise<Ledger> {
    const { api, dataset } = this.to;
    const appended = await Promise.all(
      Object.entries(claim.cursors).map(async ([table, { stream, offset }]) => {
        const length = await api.finalize(stream);
        return { table, rows: length === undefined ? undefined : length - offset };
      }),
    );
    const changed = appended.filter(({ rows }) => rows !== 0).map(({ table }) => table);
    const { counts, tails } = await dataset.census(this.context.identity.chainId, changed, claim);
    const lagging = appended.find(({ table, rows = 0 }) => (counts[table] ?? 0) < rows);
    if (lagging) throw new TransientError(`Queries do not yet see all the rows that ${lagging.table} has accepted.`);
    return withSpan(withoutClaim(ledger, claim), { from: claim.from, through: claim.from - 1, tails });
  }

  private async openStreams(): Promise<Claim["cursors"]> {
    const open = async ({ name }: Table) =>
      [name, { stream: await this.to.api.createStream(name), offset: 0 }] as const;
    this.cursors ??= Object.fromEntries(await Promise.all(this.to.tables.map(open)));
    return structuredClone(this.cursors);
  }
}
