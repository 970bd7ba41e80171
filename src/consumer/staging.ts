import type { StreamMessage } from "./messages.js";

/** One stream's messages that have arrived ahead of others, and wait for the rest of their block. */
export class Staging {
  readonly #messages = new Map<number, StreamMessage>();
  /** The last valid sequence of each reorg among them, by commit offset. */
  readonly #reorgs = new Map<number, string>();
  readonly #unsaved = new Set<StreamMessage>();
  #unstaged: StreamMessage[] = [];

  get size(): number {
    return this.#messages.size;
  }

  at(offset: number): StreamMessage | undefined {
    return this.#messages.get(offset);
  }

  add(message: StreamMessage): void {
    this.load(message);
    this.#unsaved.add(message);
  }

  load(message: StreamMessage): void {
    this.#messages.set(message.offset, message);
    if (message.action === "UNDO") {
      this.#reorgs.set(message.commit_offset, message.reorg_context.last_valid_global_sequence);
    }
  }

  remove(message: StreamMessage): void {
    this.#messages.delete(message.offset);
    if (message.action === "UNDO") this.#reorgs.delete(message.commit_offset);
    // Most messages are promoted in the batch that brought them, and never reach the store.
    if (!this.#unsaved.delete(message)) this.#unstaged.push(message);
  }

  /** Gives the greatest offset that it removed, or 0. */
  removeThrough(offset: number): number {
    let greatest = 0;
    for (const message of this.#messages.values()) {
      if (message.offset > offset) continue;
      greatest = Math.max(greatest, message.offset);
      this.remove(message);
    }
    return greatest;
  }

  /** Whether another key's UNDO already shows that a row is orphaned, though its own UNDO is still on the way. */
  orphans(rowCommitOffset: number, globalSequence: string): boolean {
    for (const [commitOffset, lastValid] of this.#reorgs) {
      if (rowCommitOffset < commitOffset && globalSequence > lastValid) return true;
    }
    return false;
  }

  takeChanges(): { staged: StreamMessage[]; unstaged: StreamMessage[] } {
    const changes = { staged: [...this.#unsaved], unstaged: this.#unstaged };
    this.#unsaved.clear();
    this.#unstaged = [];
    return changes;
  }
}
