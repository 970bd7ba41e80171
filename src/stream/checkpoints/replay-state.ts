import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { identityOf, type Project } from "../../manifest/project.js";
import type { Clock } from "../../support/clock.js";
import type { Checkpoint } from "./checkpoint.js";
import { CheckpointFolder, checkpointsIn } from "./folder.js";
import { REST_PER_WRITE } from "./schedule.js";

const INTERVAL_MS = 30_000;

/** What `replay --state` keeps: checkpoints, and how far an unfinished range has gone to sinks that cannot tell. */
export class ReplayState {
  readonly checkpoints: string;
  readonly #folder: CheckpointFolder;
  readonly #notes: string;
  readonly #clock: Clock;
  #dueAt: number;
  /** The newest checkpoint before the range, which a sink that starts over needs. */
  #beforeRange: number | undefined;

  constructor(
    directory: string,
    private readonly job: { project: Project; from: number; to: number; clock: Clock },
  ) {
    this.checkpoints = checkpointsIn(directory);
    this.#folder = new CheckpointFolder(this.checkpoints, identityOf(job.project));
    this.#folder.create();
    this.#notes = join(directory, `replay-${this.#folder.digest}-${job.from}-${job.to}.json`);
    this.#clock = job.clock;
    this.#dueAt = job.clock.steadyNow() + INTERVAL_MS;
  }

  get isDue(): boolean {
    return this.#clock.steadyNow() >= this.#dueAt;
  }

  async save(checkpoint: Checkpoint | undefined): Promise<void> {
    if (!checkpoint) return;
    const startedAt = this.#clock.steadyNow();
    if (checkpoint.block.number < this.job.from) this.#beforeRange = checkpoint.block.number;
    await this.#folder.add(checkpoint, this.#beforeRange);
    const now = this.#clock.steadyNow();
    this.#dueAt = now + Math.max(INTERVAL_MS, REST_PER_WRITE * (now - startedAt));
  }

  /** By sink, the block through which an earlier try at this range delivered it. */
  delivered(): Record<string, number> {
    try {
      return existsSync(this.#notes) ? JSON.parse(readFileSync(this.#notes, "utf8")) : {};
    } catch {
      // A crash tore the note, so those sinks get the range again.
      return {};
    }
  }

  noteDelivered(sinks: readonly (readonly [sink: string, through: number])[]): void {
    if (sinks.length === 0) return;
    writeFileSync(this.#notes, JSON.stringify({ ...this.delivered(), ...Object.fromEntries(sinks) }));
  }

  /** The same command then delivers the range again, as it would without a state. */
  finish(): void {
    rmSync(this.#notes, { force: true });
  }
}
