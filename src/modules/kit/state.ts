import type { Table } from "../../rows/table.js";

/** Fold state that gives no rows. Values are plain objects, lists, strings, numbers, bigints and booleans. */
export interface Collection<T> {
  /** Unique among all modules, so start it with the module's name. */
  readonly name: string;
  /** Never set: it only carries the type. */
  readonly entity?: T;
}

export function defineCollection<T>(name: string): Collection<T> {
  return { name };
}

/**
 * Values by id. A table's id is its ordering key without the fixed prefix.
 * It cannot be listed, because a Substreams store cannot: a module keeps the lists that it needs.
 */
export interface Store<T> {
  get(id: string): Readonly<T> | undefined;
  /** Like `get`, but stops the run if there is no such value, as its creation was never seen. */
  require(id: string): Readonly<T>;
  /** A shallow copy to change in place until the block ends. Replace a nested value, never change it. Stops like `require`, unless `initial` is given. */
  edit(id: string, initial?: Readonly<T>): T;
  set(id: string, value: T): void;
  delete(id: string): void;
}

/** An entity of a table gets a row when its columns at the block's end differ from its last row. */
export interface State {
  of<T>(collection: Collection<T> | Table<T & object>): Store<T>;
}

export interface ReadonlyState {
  of<T>(collection: Collection<T> | Table<T & object>): Pick<Store<T>, "get" | "require">;
}
