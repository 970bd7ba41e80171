// Facts in append-only stores, one store a level. A key holds a line of JSON for each time that it was learned.
import { type FactSource, Facts } from "../../extract/facts.js";
import type { FactEntry, PlainRecord } from "../../extract/record.js";
import { watchFact } from "../../extract/watchlist.js";
import type { Project } from "../../manifest/project.js";
import type { Learned } from "../../modules/kit/fact.js";
import { host } from "./host.js";

const storeKey = (fact: string, key: string) => `${fact} ${key}`;

export function appendFacts({ header, facts }: PlainRecord): void {
  for (const [fact, key, value] of facts) {
    host.append(storeKey(fact, key), `${JSON.stringify([header.number, value])}\n`);
  }
}

/** Reads the stores of the levels from 1 to `levels`, which are the module's only stores. */
export class StoredFacts implements FactSource {
  readonly #levels: readonly number[];
  readonly #levelOfWatch: ReadonlyMap<string, readonly number[]>;
  readonly #facts = new Facts();
  readonly #loaded = new Set<string>();

  constructor({ kinds }: Project, levels: number) {
    this.#levels = Array.from({ length: levels }, (_, i) => i + 1);
    this.#levelOfWatch = new Map([...kinds.values()].map((kind) => [watchFact(kind), [kind.level]]));
  }

  history(fact: string, key: string): readonly Learned[] {
    const stored = storeKey(fact, key);
    if (!this.#loaded.has(stored)) {
      this.#loaded.add(stored);
      for (const level of this.#levelOfWatch.get(fact) ?? this.#levels) {
        const lines = host.getText(level - 1, stored);
        if (lines) this.#load(fact, key, lines);
      }
    }
    return this.#facts.history(fact, key);
  }

  /** Those of a block's entries that were news. A store cannot read itself, so it holds repeats too. */
  newAmong(entries: readonly FactEntry[], block: number): FactEntry[] {
    const before = entries.flatMap(([fact, key]) => {
      const last = this.history(fact, key).findLast((learned) => learned.block < block);
      return last ? [{ ...last, fact, key }] : [];
    });
    const known = new Facts(before);
    return entries.filter((entry) => known.add(block, entry));
  }

  #load(fact: string, key: string, lines: string): void {
    for (const line of lines.trimEnd().split("\n")) {
      const [block, value] = JSON.parse(line) as [number, string];
      this.#facts.add(block, [fact, key, value]);
    }
  }
}
