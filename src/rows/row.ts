import type { Envelope } from "./envelope.js";
import { shapeOf } from "./shape.js";
import type { Table } from "./table.js";

export interface BlockHeader {
  readonly number: number;
  readonly hash: string;
  /** Unix seconds. */
  readonly timestamp: number;
}

/** A column's value as JSON has it. `null` stands for unset, and every encoding leaves it out. */
export type Value = string | number | boolean | readonly (string | number)[] | null;

/** One entity at the end of one block. The rest of the envelope follows from these fields. */
export interface Row {
  readonly table: Table;
  readonly key: string;
  readonly block: BlockHeader;
  readonly index: number;
  /** Aligned with the table's columns; `null` when the entity has stopped existing. */
  readonly values: readonly Value[] | null;
  /** The block did not change the entity: the row repeats it after a reorg, or to open a stream. */
  readonly restored: boolean;
}

type JsonOf<T> = T extends bigint ? string : T extends readonly (infer Item)[] ? readonly JsonOf<Item>[] : T;

/** A live entity's row as consumers see it. */
export type RowOf<Entity> = Envelope & { readonly [Name in keyof Entity]: JsonOf<Entity[Name]> };

export function valuesOf(table: Table, entity: object): Value[] {
  return shapeOf(table).values(entity);
}

/** The inverse of `valuesOf`. */
export function entityOf<Entity extends object>(table: Table<Entity>, values: readonly Value[]): Entity {
  const fields = table.columns.map(({ name, kind, list }, i) => {
    const value = values[i] ?? undefined;
    if (value === undefined || kind !== "decimal") return [name, value];
    return [name, list ? (value as string[]).map(BigInt) : BigInt(value as string)];
  });
  return Object.fromEntries(fields);
}

/** Whether the row's entity exists and may still change. Only those are kept in state and snapshots. */
export function isLive({ table: { finished, columns }, values }: Pick<Row, "table" | "values">): boolean {
  if (!values || finished === "always") return false;
  return !finished?.values.includes(values[columns.findIndex(({ name }) => name === finished.column)] as string);
}
