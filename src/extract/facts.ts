import type { Learned } from "../modules/kit/fact.js";
import type { FactEntry } from "./record.js";

/** Where extraction finds what earlier blocks and lower levels learned. */
export interface FactSource {
  /** Oldest first, and possibly past the block being extracted. */
  history(fact: string, key: string): readonly Learned[];
}

export interface StoredFact extends Learned {
  readonly fact: string;
  readonly key: string;
}

const NOTHING: readonly Learned[] = [];

/** Facts in memory. Each carries its block, so undoing a branch is forgetting what came after the fork. */
export class Facts implements FactSource {
  readonly #byName = new Map<string, Map<string, Learned[]>>();
  #lastBlock = -1;

  constructor(stored: Iterable<StoredFact> = []) {
    for (const { block, fact, key, value } of stored) this.add(block, [fact, key, value]);
  }

  history(fact: string, key: string): readonly Learned[] {
    return this.#byName.get(fact)?.get(key) ?? NOTHING;
  }

  keys(fact: string): Iterable<string> {
    return this.#byName.get(fact)?.keys() ?? [];
  }

  /** Blocks must not descend within a key. Returns false if the value is already the key's last. */
  add(block: number, [fact, key, value]: FactEntry): boolean {
    const byKey = this.#byName.get(fact) ?? new Map<string, Learned[]>();
    const history = byKey.get(key) ?? [];
    if (history.at(-1)?.value === value) return false;
    history.push({ block, value });
    this.#byName.set(fact, byKey.set(key, history));
    this.#lastBlock = Math.max(this.#lastBlock, block);
    return true;
  }

  forgetAbove(block: number): void {
    if (block >= this.#lastBlock) return;
    for (const byKey of this.#byName.values()) {
      for (const [key, history] of byKey) {
        history.length = history.findLastIndex((learned) => learned.block <= block) + 1;
        if (history.length === 0) byKey.delete(key);
      }
    }
    this.#lastBlock = block;
  }
}
