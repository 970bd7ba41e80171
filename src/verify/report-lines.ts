import type { Difference } from "./compare.js";
import type { Report, TableReport } from "./report.js";

const counted = (count: number, one: string, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const shown = (value: Difference["folded"]) => (value === null ? "unset" : JSON.stringify(value));

/** The report for people. */
export function* reportLines({ block, tables, differences, checked, unchecked }: Report): Generator<string> {
  yield `Block ${block.number} (${block.hash})`;
  for (const table of tables) {
    const listed = (counts: TableReport["checked"]) =>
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
