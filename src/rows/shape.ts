// A loop over column names makes every property access a hash lookup, which was most of the time that a row took.
// So what is done to each entity is compiled once a table, with its names written out.
import { BlockrowsError } from "../support/errors.js";
import { perTable } from "./fields.js";
import type { Value } from "./row.js";
import type { Column, Table } from "./table.js";

export interface Shape {
  /** Aligned with the table's columns. */
  values(entity: object): Value[];
  sameColumns(a: object, b: object): boolean;
  /** A shallow copy of the columns alone. */
  copy(entity: object): object;
}

export const shapeOf = perTable(compile);

function compile(table: Table): Shape {
  // A name enters the source only as a JSON string.
  const each = (write: (name: string, column: Column) => string) =>
    table.columns.map((column) => write(JSON.stringify(column.name), column));
  const values = each((name, { kind, list, type }) => {
    if (kind !== "decimal") return `a[${name}] ?? null`;
    const value = `a[${name}]`;
    if (list) return `${value}?.map(String) ?? null`;
    const below = type.startsWith("uint") ? `negative(${name}, ${value})` : `${value}.toString()`;
    return `${value} === undefined ? null : ${value} > 0n ? ${value}.toString() : ${value} < 0n ? ${below} : "0"`;
  });
  const same = each((name, { list }) => (list ? `sameList(a[${name}], b[${name}])` : `a[${name}] === b[${name}]`));
  const source = `return {
    values: (a) => [${values}],
    sameColumns: (a, b) => ${["true", ...same].join(" && ")},
    copy: (a) => ({ ${each((name) => `${name}: a[${name}]`)} }),
  };`;
  const negative = (column: string, value: bigint) => {
    throw new BlockrowsError(
      `${table.name}.${column} would be ${value}, so earlier logs are missing: check that each startBlock is at or before its contract's deployment.`,
    );
  };
  return new Function("negative", "sameList", source)(negative, sameList);
}

function sameList(a: unknown[] | undefined, b: unknown[] | undefined): boolean {
  return a === b || (a !== undefined && a.length === b?.length && a.every((item, i) => item === b[i]));
}
