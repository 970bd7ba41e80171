import { ENVELOPE } from "../../rows/envelope.js";
import { type Column, kindOf, type Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import type { ValueOf } from "./abi-types.js";

type Columns = Readonly<Record<string, Pick<Column, "type" | "list" | "optional" | "unit" | "meaning">>>;

type Field<C extends Columns[string]> = C extends { list: true } ? readonly ValueOf<C>[] : ValueOf<C>;

type EntityOf<C extends Columns> = {
  -readonly [Name in keyof C as C[Name] extends { optional: true } ? never : Name]: Field<C[Name]>;
} & {
  -readonly [Name in keyof C as C[Name] extends { optional: true } ? Name : never]?: Field<C[Name]>;
};

const SNAKE_CASE = /^[a-z][a-z\d_]*$/;
/** Table indexes are protobuf field numbers. Lower ones are the envelope's and the built-in tables'. */
const FIRST_INDEX = 3000;
const LAST_INDEX = 18_999;

/** Declares a table outside this package, whose own come from `proto/`. Columns are numbered in order, so add new ones last. */
export function defineTable<const C extends Columns>(
  table: Omit<Table, "columns" | "entity"> & { columns: C },
): Table<EntityOf<C>> {
  const refuse = (problem: string): never => {
    throw new BlockrowsError(`The table ${table.name} ${problem}.`);
  };
  if (!SNAKE_CASE.test(table.name)) refuse("has a name that not every sink takes: write it in snake_case");
  if (!(Number.isInteger(table.index) && table.index >= FIRST_INDEX && table.index <= LAST_INDEX)) {
    refuse(`has the index ${table.index}: choose one from ${FIRST_INDEX} to ${LAST_INDEX}`);
  }
  const columns = Object.entries(table.columns).map(([name, column], i): Column => {
    if (!SNAKE_CASE.test(name) || ENVELOPE.some((taken) => taken.name === name)) {
      refuse(`cannot have a column ${name}: choose a snake_case name that the envelope does not have`);
    }
    const kind =
      kindOf(column.type) ??
      refuse(`gives ${name} the type ${column.type}: use address, bool, string, bytesN, intN or uintN`);
    return { ...column, name, number: i + 1, kind };
  });
  return { ...table, columns };
}
