import type { Collection } from "../modules/kit/state.js";

/** Fold state in memory, by collection name and id. */
export class Memory {
  readonly #collections = new Map<string, Map<string, unknown>>();

  readonly backingOf = ({ name }: Pick<Collection<unknown>, "name">): Map<string, unknown> => {
    let values = this.#collections.get(name);
    if (!values) {
      values = new Map();
      this.#collections.set(name, values);
    }
    return values;
  };

  *entries(): Generator<[collection: string, id: string, value: unknown]> {
    for (const [name, values] of this.#collections) for (const [id, value] of values) yield [name, id, value];
  }
}
