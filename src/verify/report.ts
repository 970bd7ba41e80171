import type { BlockHeader } from "../rows/row.js";
import type { Table } from "../rows/table.js";
import type { Comparison, Difference } from "./compare.js";

export interface TableReport {
  readonly table: string;
  readonly entities: number;
  /** By column, how many entities' values were compared. */
  readonly checked: Readonly<Record<string, number>>;
  /** By reason and then column, how many were not. */
  readonly unchecked: Readonly<Record<string, Readonly<Record<string, number>>>>;
}

export interface Report {
  /** Something was checked, and nothing differs. */
  readonly ok: boolean;
  readonly block: BlockHeader;
  /** How many values were compared. */
  readonly checked: number;
  readonly unchecked: number;
  /** Those that have entities. */
  readonly tables: readonly TableReport[];
  readonly differences: readonly Difference[];
}

type Counts = Record<string, number>;

const sum = (counts: readonly Readonly<Counts>[]) => counts.flatMap(Object.values).reduce((a, b) => a + b, 0);

function increment(counts: Counts, column: string): void {
  counts[column] = (counts[column] ?? 0) + 1;
}

/** Adds comparisons up as they come. */
export class Tally {
  readonly #tables = new Map<Table, { entities: number; checked: Counts; unchecked: Record<string, Counts> }>();
  readonly #differences: Difference[] = [];

  add(table: Table, { checked, unchecked, differences }: Comparison): void {
    const counts = this.#tables.get(table) ?? { entities: 0, checked: {}, unchecked: {} };
    this.#tables.set(table, counts);
    counts.entities++;
    for (const column of checked) increment(counts.checked, column);
    for (const [column, reason] of unchecked) {
      counts.unchecked[reason] ??= {};
      increment(counts.unchecked[reason], column);
    }
    this.#differences.push(...differences);
  }

  report(block: BlockHeader): Report {
    const tables = Array.from(this.#tables, ([{ name }, counts]) => ({ table: name, ...counts }));
    const checked = sum(tables.map((table) => table.checked));
    const unchecked = sum(tables.flatMap((table) => Object.values(table.unchecked)));
    const differences = this.#differences;
    return { ok: checked > 0 && differences.length === 0, block, checked, unchecked, tables, differences };
  }
}
