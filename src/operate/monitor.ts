import type { Row } from "../rows/row.js";
import type { RpcObserver } from "../sources/rpc/options.js";
import type { Delivery } from "../stream/delivery.js";
import type { RunProgress } from "../stream/intake.js";
import type { Pipeline } from "../stream/pipeline.js";
import { messageOf } from "../support/errors.js";
import { type Activity, loadActivity, noActivity, type Reorg, type SinkActivity, saveActivity } from "./activity.js";
import { diskOf, PULSE_MS } from "./read-status.js";
import { DEFAULT_MAX_AGE_SECONDS, type Standing, type Status, statusOf } from "./status.js";

const RECENT_REORGS = 20;
const SAMPLES_OF_A_KIND = 10;
const MAX_MARKS = 1000;

/** Says that a stream's messages up to an offset were queued by a time. */
interface Mark {
  offset: number;
  readonly at: number;
}

/** Watches a run from before it has a source. Its status comes from memory, so asking costs the run next to nothing. */
export class Monitor {
  readonly #activity: Activity;
  readonly #marks = new Map<Delivery, Mark[]>();
  #pipeline: Pipeline | undefined;
  #standing: Standing;

  readonly rpc: RpcObserver = {
    onCall: (method) => addOne(this.#activity.rpc.calls, method),
    onError: (kind) => addOne(this.#activity.rpc.errors, kind),
    onHealth: (ok, reason) => {
      this.#activity.rpc.trouble = ok ? undefined : reason;
    },
  };

  constructor(
    readonly directory: string,
    chainId: number,
    maxAgeSeconds = DEFAULT_MAX_AGE_SECONDS,
  ) {
    this.#activity = noActivity(maxAgeSeconds);
    this.#standing = { chainId, anchor: undefined, tip: undefined, head: undefined, distrusted: [], streams: [] };
  }

  /** Runs the pipeline, and meanwhile keeps the directory's copy of the activity fresh. */
  async run(pipeline: Pipeline): Promise<void> {
    this.#pipeline = pipeline;
    this.#activity.recentReorgs = loadActivity(this.directory)?.activity.recentReorgs ?? [];
    const save = (ended: boolean) => {
      this.#refresh();
      saveActivity(this.directory, { activity: this.#activity, savedAt: Date.now(), ended });
    };
    const pulse = setInterval(save, PULSE_MS, false).unref();
    save(false);
    try {
      await pipeline.run();
    } finally {
      clearInterval(pulse);
      save(true);
    }
  }

  onProgress({ commits, block, head, reorgDepth: depth }: RunProgress): void {
    const activity = this.#activity;
    const now = Date.now();
    if (!activity.advancedAt || depth > 0 || block !== this.#standing.tip?.number) activity.advancedAt = now;
    const undone = commits.flatMap(({ reorg }) => reorg?.undone ?? []);
    const restored = commits.flatMap(({ reorg, rows }) => (reorg ? rows.filter((row) => row.restored) : []));
    activity.rows.applied += commits.reduce((sum, { rows }) => sum + rows.length, 0) - restored.length;
    activity.rows.undone += undone.length;
    activity.rows.restored += restored.length;
    if (depth > 0) {
      const reorg: Reorg = {
        at: now,
        block: (this.#standing.tip?.number ?? block) - depth + 1,
        depth,
        undone: undone.length,
        restored: restored.length,
        samples: [...samplesOf("UNDO", undone), ...samplesOf("restore", restored)],
      };
      addOne(activity.reorgDepths, depth);
      activity.recentReorgs = [reorg, ...activity.recentReorgs].slice(0, RECENT_REORGS);
    }
    this.#standing = { ...this.#standing, head, tip: this.#pipeline?.ledger.journal.tip };
  }

  status(): Status {
    this.#refresh();
    const [standing, activity] = [this.#standing, this.#activity];
    return statusOf({ standing, activity, running: true, disk: diskOf(this.directory), now: Date.now() });
  }

  #refresh(): void {
    if (!this.#pipeline) return;
    const { ledger, deliveries, streams } = this.#pipeline;
    this.#activity.audit = this.#pipeline.audit.looks;
    this.#activity.checkpoint = this.#pipeline.checkpoints.lastBlock;
    const given = deliveries.map(({ stream }) => stream);
    this.#standing = {
      ...this.#standing,
      tip: ledger.journal.tip,
      anchor: ledger.journal.anchor?.block,
      distrusted: this.#distrusted(this.#pipeline),
      streams: [...given, ...streams.filter(({ name }) => !given.some((stream) => stream.name === name))],
    };
    this.#activity.sinks = Object.fromEntries(deliveries.map((one) => [one.stream.id, this.#sinkActivity(one)]));
  }

  #distrusted({ ledger }: Pipeline): readonly string[] {
    try {
      return ledger.meta.get("distrusted") ?? [];
    } catch {
      // The directory has closed or failed, which the run itself reports.
      return this.#standing.distrusted;
    }
  }

  #sinkActivity(delivery: Delivery): SinkActivity {
    const { ended, failure, trouble } = delivery;
    const cause = ended ? messageOf(failure ?? "Its reader has gone.") : trouble;
    return { stopped: ended, cause, waitingSince: this.#waitingSince(delivery) };
  }

  /** The outbox is not read for this. Each look marks how far it reaches, and the oldest undelivered mark is the answer. */
  #waitingSince(delivery: Delivery): number | undefined {
    const { acknowledged, queued } = delivery.stream;
    const marks = (this.#marks.get(delivery) ?? []).filter(({ offset }) => offset > acknowledged.offset);
    const newest = marks.at(-1);
    if (newest && marks.length >= MAX_MARKS) newest.offset = queued.offset;
    else if (queued.offset > (newest ?? acknowledged).offset) marks.push({ offset: queued.offset, at: Date.now() });
    this.#marks.set(delivery, marks);
    return marks[0]?.at;
  }
}

function addOne<Key extends string | number>(counts: Record<Key, number>, key: Key): void {
  counts[key] = (counts[key] ?? 0) + 1;
}

function samplesOf(action: "UNDO" | "restore", rows: readonly Row[]): Reorg["samples"] {
  return rows.slice(0, SAMPLES_OF_A_KIND).map(({ key, block }) => ({ action, key, block: block.number }));
}
