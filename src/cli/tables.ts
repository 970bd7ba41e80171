import { Command } from "commander";
import { ENVELOPE } from "../rows/envelope.js";
import { type Column, type Table, typeName } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";
import { quote } from "../support/printable.js";
import { print } from "./print.js";

export function tablesCommand(): Command {
  return new Command("tables")
    .description("list the tables, or one table's columns with their types, units and meanings")
    .argument("[name]", "a table's name or index, or a part of one name")
    .option("--json", "print JSON, with every column")
    .action(async (name: string | undefined, { json }: { json?: boolean }) => {
      const { TABLES } = await import("../gen/tables.js");
      const table = name === undefined ? undefined : findTable(TABLES, name);
      if (json) await print(`${JSON.stringify(table ? toJson(table) : TABLES.map(toJson), null, 2)}\n`);
      else await print(table ? describeTable(table) : listTables(TABLES));
    });
}

function findTable(tables: readonly Table[], wanted: string): Table {
  const part = wanted.toLowerCase().replaceAll("-", "_");
  const exact = tables.find(({ name, index }) => name === part || `${index}` === part);
  const [table, ...others] = exact ? [exact] : tables.filter(({ name }) => name.includes(part));
  if (!table) throw new BlockrowsError(`There is no table ${quote(wanted)}: run "blockrows tables" to list them.`);
  if (others.length > 0) {
    const names = [table, ...others].map(({ name }) => name).join(", ");
    throw new BlockrowsError(`Several tables match ${quote(wanted)}: name one of ${names}.`);
  }
  return table;
}

function toJson({ index, name, orderingKey, meaning, columns }: Table) {
  const columnToJson = ({ name, type, list = false, optional = false, unit, meaning }: Column) => {
    return { name, type, list, optional, unit, meaning };
  };
  return {
    index,
    name,
    ordering_key: orderingKey,
    meaning,
    columns: columns.map(columnToJson),
    envelope: ENVELOPE.map(columnToJson),
  };
}

function aligned(rows: readonly (readonly string[])[]): string {
  const widthOf = (i: number) => Math.max(...rows.map((cells) => cells[i]?.length ?? 0));
  const line = (cells: readonly string[]) => cells.map((cell, i) => cell.padEnd(widthOf(i))).join("  ");
  return rows.map((cells) => `${line(cells).trimEnd()}\n`).join("");
}

function listTables(tables: readonly Table[]): string {
  const rows = tables.map(({ index, name, orderingKey }) => [`${index}`, name, orderingKey]);
  return `${aligned([["INDEX", "TABLE", "ORDERING KEY"], ...rows])}\nFor a table's columns: blockrows tables NAME\n`;
}

function describeTable({ index, name, orderingKey, meaning, columns }: Table): string {
  const rows = columns.map((column) => [column.name, typeName(column), column.unit ?? "", column.meaning]);
  return `${name} (${index})
${meaning}
Ordering key: ${orderingKey}

${aligned([["COLUMN", "TYPE", "UNIT", "MEANING"], ...rows])}
A ? marks a column that is left out where it is unknown.
The envelope adds ${ENVELOPE.map(({ name }) => name).join(", ")}.
`;
}
