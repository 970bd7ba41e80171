/** Something that extraction learns and never forgets, such as the reserves of a pool. Each key holds a list of strings. */
export interface Fact {
  /** Unique among all modules, so start it with the module's name. */
  readonly name: string;
  /** The module's nth stage learns it, and later stages can read it. */
  readonly level: number;
}

export function defineFact(name: string, level: number): Fact {
  return { name, level };
}

export interface Learned {
  readonly block: number;
  readonly value: string;
}

/** What is known at the end of one block. */
export interface FactReader {
  /** Oldest first. A value that repeats the one before it is left out. */
  history(fact: Fact, key: string): readonly Learned[];
  /** The distinct values, in the order first learned. */
  all(fact: Fact, key: string): string[];
  last(fact: Fact, key: string): string | undefined;
}
