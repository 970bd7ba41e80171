import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Identity } from "../../manifest/project.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import type { Checkpoint } from "./checkpoint.js";
import { writeCheckpoint } from "./file.js";

export const EXTENSION = ".checkpoint";
const MAX_KEPT = 8;
/** A file that has been half written for so long was left by a crash. */
const ABANDONED_AFTER_MS = 3_600_000;

/** Where a state directory keeps its checkpoints. */
export function checkpointsIn(directory: string): string {
  return join(directory, "checkpoints");
}

/** Keeps one identity's checkpoints in a folder. A file's name holds a digest of it, so runs can share a folder. */
export class CheckpointFolder {
  readonly #path: string;
  readonly #identity: Identity;
  readonly digest: string;

  constructor(path: string, identity: Identity) {
    this.#path = path;
    this.#identity = identity;
    this.digest = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 12);
  }

  create(): void {
    try {
      mkdirSync(this.#path, { recursive: true });
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** Adds one and thins out the others, sparing that of block `spared`. */
  async add(checkpoint: Checkpoint, spared?: number): Promise<void> {
    this.create();
    try {
      await writeCheckpoint(this.#pathOf(checkpoint.block.number), checkpoint, this.#identity);
      this.#prune([checkpoint.block.number, spared]);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #pathOf(block: number): string {
    return join(this.#path, `${this.digest}-${String(block).padStart(12, "0")}${EXTENSION}`);
  }

  #prune(spared: readonly (number | undefined)[]): void {
    const blocks: number[] = [];
    for (const name of readdirSync(this.#path).sort()) {
      const [, digest, block, partial] = /^(\w+)-(\d+)\.checkpoint(\.\d+\.partial)?$/.exec(name) ?? [];
      if (digest !== this.digest) continue;
      const path = join(this.#path, name);
      if (!partial) blocks.push(Number(block));
      else if (statSync(path).mtimeMs < Date.now() - ABANDONED_AFTER_MS) rmSync(path, { force: true });
    }
    while (blocks.length > MAX_KEPT) {
      const [block] = blocks.splice(leastUseful(blocks, spared), 1);
      rmSync(this.#pathOf(block as number), { force: true });
    }
  }

  #explain(error: unknown): unknown {
    if (!(error instanceof Error && "syscall" in error)) return error;
    return new BlockrowsError(
      `Cannot keep checkpoints in ${this.#path} (${messageOf(error)}): give a writable folder with free space.`,
      { cause: error },
    );
  }
}

/** The one whose loss leaves the shortest gap, so that the rest spread over history. The newest two always stay. */
function leastUseful(blocks: readonly number[], spared: readonly (number | undefined)[]): number {
  const gaps = blocks.map((block, i) =>
    i === 0 || i >= blocks.length - 2 || spared.includes(block)
      ? Infinity
      : (blocks[i + 1] as number) - (blocks[i - 1] as number),
  );
  return gaps.indexOf(Math.min(...gaps));
}
