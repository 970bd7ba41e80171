import { answersTo } from "../extract/answer-book.js";
import { blockFor, inBlock } from "../extract/blocks.js";
import type { BlockRecord, GivenRow } from "../extract/record.js";
import type { Project } from "../manifest/project.js";
import { type Reading, resolve } from "../modules/kit/reading.js";
import type { Collection, ReadonlyState } from "../modules/kit/state.js";
import { type BlockHeader, entityOf, type Row, valuesOf } from "../rows/row.js";
import { isFinished, type Table } from "../rows/table.js";
import { invariant } from "../support/errors.js";
import { type Backing, BlockState, type Change, type Writes } from "./block-state.js";
import { ChangedRows } from "./changed-rows.js";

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
  readonly #tables: ReadonlyMap<Collection<unknown>, ChangedRows>;
  readonly #collections: ReadonlySet<Collection<unknown>>;
  readonly #notify: (message: string) => void;

  constructor(project: Project, { backingOf, notify }: FolderOptions) {
    this.#project = project;
    this.#state = new BlockState(backingOf);
    this.#tables = new Map(project.tables.map((table) => [table, new ChangedRows(table, project.manifest.chainId)]));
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
        const table = this.#tables.get(writes.collection)?.table;
        if (table?.finished) dropFinished(table, writes.changes);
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
    const entity = this.#state.of(table).get(this.#idOf(table, key));
    return entity ? valuesOf(table, entity) : null;
  }

  #runModules({ header, events, answers }: BlockRecord): void {
    const read = <T>(reading: Reading<T>) => resolve(reading, (calls) => answersTo(answers, calls));
    for (const active of this.#project.modules) {
      const block = blockFor(this.#project, active, header, events);
      if (block) active.module.fold(Object.assign(block, { read, notify: this.#notify }), this.#state);
    }
  }

  /** A given row is its entity's state too, so that it can be restored like any other. */
  #accept({ table: name, key, values }: GivenRow, block: BlockHeader, index: number): Row {
    const table = this.#project.tables.find((one) => one.name === name);
    invariant(table, "A given row belongs to no known table.");
    const id = this.#idOf(table, key);
    if (values) this.#state.of(table).set(id, entityOf(table, values));
    else this.#state.of(table).delete(id);
    return { table, key, block, index, values, restored: false };
  }

  #rowsOf(block: BlockHeader, written: readonly Writes[]): Row[] {
    const byTable: { maker: ChangedRows; changes: Change[] }[] = [];
    for (const { collection, changes } of written) {
      const maker = this.#tables.get(collection);
      if (maker) byTable.push({ maker, changes });
      else if (!this.#collections.has(collection)) throw new Error(`No module declares ${collection.name}.`);
    }
    if (byTable.length > 1) byTable.sort((a, b) => a.maker.table.index - b.maker.table.index);
    const rows: Row[] = [];
    for (const { maker, changes } of byTable) maker.addTo(rows, block, changes);
    return rows;
  }

  #idOf(table: Table, key: string): string {
    return this.#tables.get(table)?.idOf(key) ?? key;
  }
}

function dropFinished(table: Table, changes: readonly Change[]): void {
  for (const change of changes) if (change.after && isFinished(table, change.after)) change.after = undefined;
}
