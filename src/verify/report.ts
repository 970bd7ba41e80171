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

/** Adds comparisons up as they come. */
export class Tally {
  readonly #tables = new Map<Table, { entities: number; checked: Counts; unchecked: Record<string, Counts> }>();
  readonly #differences: Difference[] = [];

  add(table: Table, { checked, unchecked, differences }: Comparison): void {
    const counts = this.#tables.get(table) ?? { entities: 0, checked: {}, unchecked: {} };
    this.#tables.set(table, counts);
    counts.entities++;
    for (const column of checked) counts.checked[column] = (counts.checked[column] ?? 0) + 1;
    for (const [column, reason] of unchecked) {
      const columns = counts.unchecked[reason] ?? {};
      counts.unchecked[reason] = Object.assign(columns, { [column]: (columns[column] ?? 0) + 1 });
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

const counted = (count: number, one: string, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const shown = (value: Difference["folded"]) => (value === null ? "unset" : JSON.stringify(value));

/** The report for people. */
export function* reportLines({ block, tables, differences, checked, unchecked }: Report): Generator<string> {
  yield `Block ${block.number} (${block.hash})`;
  for (const table of tables) {
    const listed = (counts: Readonly<Counts>) =>
      Object.entries(counts)
        .map(([column, count]) => (count === table.entities ? column : `${column} (${count} of ${table.entities})`))
        .join(", ");
    yield "";
    yield `${table.table}: ${counted(table.entities, "entity", "entities")}`;
    yield `  checked: ${listed(table.checked) || "nothing"}`;
    for (const [reason, columns] of Object.entries(table.unchecked)) {
      yield `  not checked (${reason}): ${listed(columns)}`;
    }
  }
  yield "";
  for (const { key, column, folded, chain, block: at } of differences) {
    yield `DIFFERENT ${key} ${column}: folded ${shown(folded)}, chain ${shown(chain)} at block ${at}`;
  }
  yield `${counted(checked, "value")} checked, ${unchecked} not checked, ${counted(differences.length, "difference")}.`;
}
