// Exactly once, with the dataset as the only record:
//
// 1. A writer claims blocks in the dataset's ledger, naming a stream and an offset for each table, before it sends a row.
// 2. It appends the rows that the ledger does not already count, in order and with offsets, so a repeat lands once.
// 3. It turns its claim into a span of whole blocks as it goes, and when it ends.
// 4. Whoever needs a claimed block first finalizes the claim's streams, and asks each table for its last row there.
//
// A crash anywhere leaves at most a claim, which step 4 settles. So do a takeover and an expired stream.
import type { Batch } from "../../rows/commit.js";
import type { Table } from "../../rows/table.js";
import { invariant, messageOf, TransientError } from "../../support/errors.js";
import type { Sink, SinkContext } from "../sink.js";
import { packAppends } from "./appends.js";
import type { Claims, Destination, Grant, Progress } from "./claims.js";
import { type Cursor, gapBefore, heldFrom, type Opening } from "./ledger.js";
import type { Append } from "./write-api.js";
import { StreamEnded } from "./write-errors.js";

/** 288 changes of the ledger a day, where a table may have 1,500. */
const CHECKPOINT_INTERVAL_MS = 300_000;
const LAST_RELEASE_MS = 3000;

/** The appends that carry the blocks up to `through`, less those that are acknowledged. */
interface Shipment {
  readonly through: number;
  readonly opened: number | undefined;
  readonly queues: Map<Table, Append[]>;
}

export class BigQuerySink implements Sink {
  private grant: Grant | undefined;
  private shipment: Shipment | undefined;
  private checkpointDueAt = Date.now() + CHECKPOINT_INTERVAL_MS;
  private hasBegun = false;

  constructor(
    private readonly claims: Claims,
    private readonly to: Destination,
    private readonly context: SinkContext,
    /** Absent until a stream that begins at `latest` opens. */
    private progress: Progress | undefined,
  ) {}

  get heldThrough(): number | undefined {
    return this.context.from === undefined ? undefined : heldFrom(this.claims.ledger, this.context.from).through;
  }

  async write(batch: Batch): Promise<void> {
    invariant(batch.through === batch.finalized, "BigQuery takes only final blocks.");
    let progress = await this.deliver(this.progress ?? startingAt(batch.commits[0]?.block.number ?? batch.through));
    const opening = openingOf(batch);
    if (opening && opening.block > progress.through) {
      // The stream begins at its opening, so it vouches for no earlier block and needs a claim from there.
      progress = startingAt(opening.block);
      this.grant = undefined;
    }

    while (progress.through < batch.through) {
      const next = progress.through + 1;
      if (!this.grant || next >= this.grant.until) {
        this.grant = await this.claims.acquire(progress, opening?.block === next ? opening : undefined);
        this.warnOfGapBefore(next);
      }
      this.shipment = this.pack(batch, next, this.grant);
      progress = await this.deliver(progress);
    }
    if (opening || Date.now() >= this.checkpointDueAt) {
      await this.claims.checkpoint(progress);
      this.checkpointDueAt = Date.now() + CHECKPOINT_INTERVAL_MS;
    }
    await this.claims.removeNeedlessOpenings();
  }

  async finish(): Promise<void> {
    await this.release();
    await this.claims.removeNeedlessOpenings();
  }

  async close(): Promise<void> {
    // The process may be stopping, but a moment spent here spares the next writer a query.
    this.to.dataset.signal = AbortSignal.timeout(LAST_RELEASE_MS);
    try {
      if (this.grant && !this.shipment) await this.release();
    } catch (error) {
      this.context.log.warn("A claim is left in BigQuery for the next writer to settle.", { cause: messageOf(error) });
    } finally {
      await this.to.api.close();
    }
  }

  private async release(): Promise<void> {
    this.grant = undefined;
    if (this.progress) await this.claims.release(this.progress);
  }

  private pack(batch: Batch, from: number, grant: Grant): Shipment {
    const through = Math.min(batch.through, grant.until - 1);
    const commits = batch.commits.filter(({ block }) => block.number >= from && block.number <= through);
    const opened = grant.restored && commits.findLast(({ opening }) => opening)?.block.number;
    const queues = packAppends(commits, grant, this.context.identity.chainId, (table) => this.cursorOf(table));
    return { through, opened, queues };
  }

  /** Completes any shipment, which may be that of an earlier call, and gives the progress after it. */
  private async deliver(before: Progress): Promise<Progress> {
    this.progress = before;
    if (!this.shipment) return before;
    const { through, opened = before.opened, queues } = this.shipment;
    const owed = [...queues].filter(([, queue]) => queue.length > 0);
    const results = await Promise.allSettled(
      owed.map(([table, queue]) => this.to.api.drain(table, this.cursorOf(table).stream, queue)),
    );
    const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
    if (failures.some((failure) => failure instanceof StreamEnded)) {
      this.claims.dropStreams();
      this.grant = this.shipment = undefined;
    }
    // A failure that will not pass comes first, so that the write is not repeated in vain.
    if (failures.length > 0) throw failures.find((failure) => !(failure instanceof TransientError)) ?? failures[0];
    this.shipment = undefined;
    this.progress = { from: before.from, through, opened };
    return this.progress;
  }

  private cursorOf({ name }: Table): Cursor {
    const cursor = this.claims.cursors?.[name];
    invariant(cursor, "A row was to be sent without a claim.");
    return cursor;
  }

  private warnOfGapBefore(block: number): void {
    const gap = !this.hasBegun && gapBefore(this.claims.ledger, block);
    this.hasBegun = true;
    if (gap) this.context.log.warn("BigQuery lacks some earlier blocks, and a replay of them fills the gap.", gap);
  }
}

export const startingAt = (block: number): Progress => ({ from: block, through: block - 1 });

function openingOf({ commits }: Batch): Opening | undefined {
  const commit = commits.find(({ opening }) => opening);
  if (!commit) return undefined;
  return { block: commit.block.number, firstIndex: commit.rows.filter((row) => !row.restored).length, whole: false };
}
