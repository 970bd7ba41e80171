import { blockFor, inBlock } from "../extract/blocks.js";
import type { BlockRecord, GivenRow } from "../extract/record.js";
import type { Project } from "../manifest/project.js";
import { callKey, type Reading, resolve } from "../modules/kit/reading.js";
import type { Collection, ReadonlyState } from "../modules/kit/state.js";
import { perTable } from "../rows/fields.js";
import { type BlockHeader, entityOf, type Row, valuesOf } from "../rows/row.js";
import { shapeOf } from "../rows/shape.js";
import { isFinished, keyPrefix, type Table } from "../rows/table.js";
import { invariant } from "../support/errors.js";
import { type Backing, BlockState, type Change, type Writes } from "./block-state.js";

export interface FoldedBlock {
  /** In the order of table index, then ordering key. */
  readonly rows: readonly Row[];
  readonly changes: readonly Change[];
}

export interface FolderOptions {
  readonly backingOf: (collection: Collection<unknown>) => Backing;
  /** Receives each of the modules' notices once. */
  readonly notify: (message: string) => void;
}

/** Runs the modules' folds block by block, and turns what they changed into rows. */
export class Folder {
  readonly #project: Project;
  readonly #state: BlockState;
  readonly #prefixes: ReadonlyMap<Collection<unknown>, string>;
  readonly #collections: ReadonlySet<Collection<unknown>>;
  readonly #notify: (message: string) => void;

  constructor(project: Project, { backingOf, notify }: FolderOptions) {
    this.#project = project;
    this.#state = new BlockState(backingOf);
    this.#prefixes = new Map(project.tables.map((table) => [table, keyPrefix(table, project.manifest.chainId)]));
    this.#collections = new Set(project.modules.flatMap(({ module }) => module.collections ?? []));
    const told = new Set<string>();
    this.#notify = (message) => {
      if (!told.has(message)) notify(message);
      told.add(message);
    };
  }

  get state(): ReadonlyState {
    return this.#state;
  }

  /** Folds the next block. If it throws, the state is as it was. */
  fold(record: BlockRecord): FoldedBlock {
    try {
      this.#runModules(record);
      const given = record.rows?.map((row, index) => this.#accept(row, record.header, index));
      const written = this.#state.endBlock();
      const rows = given ?? this.#rowsOf(record.header, written);
      const changes: Change[] = [];
      for (const writes of written) {
        if (this.#isTable(writes.collection)) dropFinished(writes.collection, writes.changes);
        writes.commit();
        for (const change of writes.changes) changes.push(change);
      }
      return { rows, changes };
    } catch (error) {
      this.#state.endBlock();
      throw inBlock(record.header.number, error);
    }
  }

  /** Undoes the newest block that has not been undone. */
  revert({ changes }: FoldedBlock): void {
    for (const { collection, id, before } of changes) this.#state.write(collection, id, before);
  }

  /** The columns of the entity's last row, or `null` if it does not exist. */
  valuesAt(table: Table, key: string): Row["values"] {
    const entity = this.#state.of(table).get(key.slice(this.#prefixes.get(table)?.length));
    return entity ? valuesOf(table, entity) : null;
  }

  #runModules({ header, events, answers }: BlockRecord): void {
    const read = <T>(reading: Reading<T>) =>
      resolve(reading, (calls) =>
        calls.map((call) => {
          const answer = answers.get(callKey(call));
          invariant(answer !== undefined, "A fold read a getter that no stage of its module called.");
          return answer;
        }),
      );
    for (const active of this.#project.modules) {
      const block = blockFor(this.#project, active, header, events);
      if (block) active.module.fold(Object.assign(block, { read, notify: this.#notify }), this.#state);
    }
  }

  /** A given row is its entity's state too, so that it can be restored like any other. */
  #accept({ table: name, key, values }: GivenRow, block: BlockHeader, index: number): Row {
    const table = this.#project.tables.find((one) => one.name === name);
    invariant(table, "A given row belongs to no known table.");
    const id = key.slice(this.#prefixes.get(table)?.length);
    if (values) this.#state.of(table).set(id, entityOf(table, values));
    else this.#state.of(table).delete(id);
    return { table, key, block, index, values, restored: false };
  }

  #isTable(collection: Collection<unknown>): collection is Table {
    return this.#prefixes.has(collection);
  }

  #rowsOf(block: BlockHeader, written: readonly Writes[]): Row[] {
    const byTable: [Table, Change[]][] = [];
    for (const { collection, changes } of written) {
      if (this.#isTable(collection)) byTable.push([collection, changes]);
      else if (!this.#collections.has(collection)) throw new Error(`No module declares ${collection.name}.`);
    }
    const rows: Row[] = [];
    for (const [table, ofTable] of byTable.sort(([a], [b]) => a.index - b.index)) {
      const [prefix, shape, checkColumns] = [this.#prefixes.get(table), shapeOf(table), columnCheck(table)];
      for (const { id, before, after } of ofTable.sort((a, b) => (a.id < b.id ? -1 : 1))) {
        if (before && after ? shape.sameColumns(before, after) : before === after) continue;
        if (after && !before) checkColumns(after);
        const values = after ? shape.values(after) : null;
        rows.push({ table, key: prefix + id, block, index: rows.length, values, restored: false });
      }
    }
    return rows;
  }
}

function dropFinished(table: Table, changes: readonly Change[]): void {
  for (const change of changes) if (change.after && isFinished(table, change.after)) change.after = undefined;
}

export function compareRows(a: Pick<Row, "table" | "key">, b: Pick<Row, "table" | "key">): number {
  return a.table.index - b.table.index || (a.key < b.key ? -1 : 1);
}

/** The types catch a stray column in a literal, but not in a spread. */
const columnCheck = perTable((table) => {
  const names = new Set(table.columns.map(({ name }) => name));
  // Entities mostly have their names in one order, and comparing is quicker than looking up.
  const lastSeen: string[] = [];
  return (entity: object) => {
    let i = 0;
    for (const name in entity) {
      if (lastSeen[i] !== name && !names.has(name)) {
        throw new Error(`${table.name} has no column ${name}: declare it in the table's message.`);
      }
      lastSeen[i++] = name;
    }
  };
});
