import type { Collection, State, Store } from "../modules/kit/state.js";
import { type Shape, shapeOf } from "../rows/shape.js";
import type { Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";

/** One collection's values between blocks. A `Map` is one. */
export interface Backing {
  get(id: string): unknown;
  set(id: string, value: unknown): unknown;
  delete(id: string): unknown;
}

/** What a block did to one value. `undefined` is absence. Undoing it is writing `before` back. */
export interface Change {
  readonly collection: Collection<unknown>;
  readonly id: string;
  readonly before: unknown;
  after: unknown;
}

/** What a block did to one collection. */
export interface Writes {
  readonly collection: Collection<unknown>;
  readonly changes: Change[];
  /** Writes each change's `after` to the backing. */
  commit(): void;
}

interface OpenChange extends Change {
  /** Whether `after` is this block's own copy, which no earlier state shares. */
  owned: boolean;
}

class BlockStore<T> implements Store<T> {
  #open = new Map<string, OpenChange>();
  #changes: Change[] = [];
  readonly #shape: Shape | undefined;

  constructor(
    private readonly collection: Collection<unknown>,
    private readonly backing: Backing,
  ) {
    this.#shape = "columns" in collection ? shapeOf(collection as Table) : undefined;
  }

  get(id: string): T | undefined {
    const change = this.#open.get(id);
    return (change ? change.after : this.backing.get(id)) as T | undefined;
  }

  require(id: string): T {
    return this.get(id) ?? this.#neverCreated(id);
  }

  edit(id: string, initial?: Readonly<T>): T {
    const change = this.#change(id);
    if (!change.owned) {
      // Only a value from an earlier block is known to have no stray column, which the quick copy would hide.
      const isChecked = change.after !== undefined && change.after === change.before;
      const value = change.after ?? initial ?? this.#neverCreated(id);
      change.after = isChecked && this.#shape ? this.#shape.copy(value) : { ...value };
      change.owned = true;
    }
    return change.after as T;
  }

  set(id: string, value: T | undefined): void {
    const change = this.#change(id);
    change.after = value;
    change.owned = false;
  }

  delete(id: string): void {
    this.set(id, undefined);
  }

  endBlock(): Writes | undefined {
    if (this.#changes.length === 0) return undefined;
    const { collection, backing } = this;
    const changes = this.#changes;
    // A cleared Map links to its next table, which would keep every block's values until a full collection.
    this.#open = new Map();
    this.#changes = [];
    return { collection, changes, commit: () => commit(changes, backing) };
  }

  #change(id: string): OpenChange {
    let change = this.#open.get(id);
    if (!change) {
      const before = this.backing.get(id);
      change = { collection: this.collection, id, before, after: before, owned: false };
      this.#open.set(id, change);
      this.#changes.push(change);
    }
    return change;
  }

  #neverCreated(id: string): never {
    throw new BlockrowsError(
      `${this.collection.name} ${id} is used, but its creation was never seen: set each startBlock at or before its contract's deployment.`,
    );
  }
}

function write(backing: Backing, id: string, value: unknown): void {
  if (value === undefined) backing.delete(id);
  else backing.set(id, value);
}

function commit(changes: readonly Change[], backing: Backing): void {
  for (const { id, before, after } of changes) if (after !== before) write(backing, id, after);
}

/** The state that folds see. It holds a block's writes apart, so a fold that throws leaves the backings as they were. */
export class BlockState implements State {
  readonly #backingOf: (collection: Collection<unknown>) => Backing;
  readonly #stores = new Map<Collection<unknown>, BlockStore<unknown>>();

  constructor(backingOf: (collection: Collection<unknown>) => Backing) {
    this.#backingOf = backingOf;
  }

  of<T>(collection: Collection<T>): Store<T> {
    let store = this.#stores.get(collection);
    if (!store) {
      store = new BlockStore(collection, this.#backingOf(collection));
      this.#stores.set(collection, store);
    }
    return store as Store<T>;
  }

  /** Gives the block's writes, which have not reached the backings, and starts the next block. */
  endBlock(): Writes[] {
    const written = [];
    for (const store of this.#stores.values()) {
      const writes = store.endBlock();
      if (writes) written.push(writes);
    }
    return written;
  }

  write(collection: Collection<unknown>, id: string, value: unknown): void {
    write(this.#backingOf(collection), id, value);
  }
}
