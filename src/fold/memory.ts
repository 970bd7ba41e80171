import type { Project } from "../manifest/project.js";
import type { Collection } from "../modules/kit/state.js";
import { type Row, valuesOf } from "../rows/row.js";
import { keyPrefix } from "../rows/table.js";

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

  /** Every entity of the project's tables, as its row has it. */
  entities({ tables, manifest }: Project): Pick<Row, "table" | "key" | "values">[] {
    return tables.flatMap((table) => {
      const prefix = keyPrefix(table, manifest.chainId);
      const entities = this.backingOf(table) as Map<string, object>;
      return Array.from(entities, ([id, entity]) => ({ table, key: prefix + id, values: valuesOf(table, entity) }));
    });
  }

  *entries(): Generator<[collection: string, id: string, value: unknown]> {
    for (const [name, values] of this.#collections) for (const [id, value] of values) yield [name, id, value];
  }
}
