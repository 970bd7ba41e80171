import type { Project } from "../manifest/project.js";
import type { Source } from "../sources/source.js";
import type { Clock } from "../support/clock.js";
import type { Log } from "../support/log.js";
import type { Changes } from "../support/waiting.js";
import type { Checkpoint } from "./checkpoints/checkpoint.js";
import { findCheckpoint } from "./checkpoints/find.js";
import { backlogOf, COMFORTABLE_BACKLOG, type StreamRecord } from "./directory/outbox.js";
import { History } from "./history.js";
import type { Ledger } from "./ledger.js";
import type { Streams } from "./streams.js";

/** After this many legs the gap is short, and the chain waits for the next, which might otherwise chase it for ever. */
const FREE_LEGS = 3;

interface GapFillerOptions {
  readonly project: Project;
  readonly source: Source;
  readonly ledger: Ledger;
  readonly streams: Streams;
  /** Where checkpoints may be. */
  readonly checkpoints: { readonly given?: string; readonly kept: string };
  readonly changes: Changes;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Brings a stream that was set aside, or added to an old directory, level with the run by a replay on the side. */
export class GapFiller {
  readonly #closingIn = new Set<StreamRecord>();

  constructor(private readonly options: GapFillerOptions) {}

  get holdsChain(): boolean {
    return this.#closingIn.size > 0;
  }

  /** A replay starts only once the sink has taken all that was queued, which shows that it works. */
  async serve(stream: StreamRecord): Promise<void> {
    const { project, source, ledger, changes, log, clock, signal } = this.options;
    while (await changes.until(() => stream.phase === "behind" && backlogOf(stream) === 0)) {
      const isNew = stream.queued.through < 0;
      const from = isNew ? Number(stream.from) : stream.queued.through + 1;
      const open = isNew && from > project.deploymentBlock;
      const start = await this.#startFor(from);
      const history = new History({ project, source, from, open, start, log, signal, now: clock.now });
      log.info("A replay is filling a sink's gap.", { sink: stream.name, from });
      for (let leg = 1; stream.phase === "behind" && !signal.aborted; leg++) {
        this.#holdChain(stream, leg > FREE_LEGS);
        await this.#replayLeg(stream, history, from, ledger.anchorNumber);
      }
      this.#holdChain(stream, false);
    }
  }

  async #startFor(from: number): Promise<Checkpoint | undefined> {
    const { project, source, ledger, checkpoints, log, signal } = this.options;
    const found = await findCheckpoint({ project, source, ...checkpoints, atMost: from, lenient: true, log, signal });
    return found ?? ledger.meta.get("baseline");
  }

  async #replayLeg(stream: StreamRecord, history: History, from: number, through: number): Promise<void> {
    const { streams, changes } = this.options;
    if (stream.queued.through === through) return streams.refill(stream, { commits: [], through, finalized: through });
    for await (const batch of history.through(through)) {
      if (batch.through >= from) streams.refill(stream, batch);
      changes.announce();
      if (backlogOf(stream) <= COMFORTABLE_BACKLOG) continue;
      // A slow sink holds up nothing else, even now.
      this.#holdChain(stream, false);
      if (!(await changes.until(() => backlogOf(stream) <= COMFORTABLE_BACKLOG))) return;
    }
  }

  #holdChain(stream: StreamRecord, hold: boolean): void {
    if (hold) this.#closingIn.add(stream);
    else this.#closingIn.delete(stream);
    this.options.changes.announce();
  }
}
