import type { BlockHeader, Row } from "../rows/row.js";
import { type Shape, shapeOf } from "../rows/shape.js";
import { keyPrefix, type Table } from "../rows/table.js";
import type { Change } from "./block-state.js";

/** The order of a block's rows: by table index, then by ordering key. */
export function compareRows(a: Pick<Row, "table" | "key">, b: Pick<Row, "table" | "key">): number {
  return a.table.index - b.table.index || (a.key < b.key ? -1 : 1);
}

function compareIds(a: Change, b: Change): number {
  return a.id < b.id ? -1 : 1;
}

/** Turns the changes to one table's entities into rows. */
export class ChangedRows {
  readonly #prefix: string;
  readonly #columnNames: ReadonlySet<string>;
  /** Entities mostly have their names in one order, and comparing is quicker than looking up. */
  readonly #lastNames: string[] = [];
  #shape: Shape | undefined;

  constructor(
    readonly table: Table,
    chainId: number,
  ) {
    this.#prefix = keyPrefix(table, chainId);
    this.#columnNames = new Set(table.columns.map(({ name }) => name));
  }

  idOf(key: string): string {
    return key.slice(this.#prefix.length);
  }

  /** Adds to a block's rows one for each entity whose columns differ. It sorts the changes. */
  addTo(rows: Row[], block: BlockHeader, changes: Change[]): void {
    const { table } = this;
    this.#shape ??= shapeOf(table);
    for (const { id, before, after } of changes.sort(compareIds)) {
      if (before && after ? this.#shape.sameColumns(before, after) : before === after) continue;
      if (after && !before) this.#checkColumns(after);
      const values = after ? this.#shape.values(after) : null;
      rows.push({ table, key: this.#prefix + id, block, index: rows.length, values, restored: false });
    }
  }

  /** The types catch a stray column in a literal, but not in a spread. */
  #checkColumns(entity: object): void {
    let i = 0;
    for (const name in entity) {
      if (this.#lastNames[i] !== name && !this.#columnNames.has(name)) {
        throw new Error(`${this.table.name} has no column ${name}: declare it in the table's message.`);
      }
      this.#lastNames[i++] = name;
    }
  }
}
