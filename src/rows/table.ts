/** How a column's value is written in a row. A `decimal` is an integer that can pass 2^53: a string, or a bigint in a fold. */
export type ColumnKind = "text" | "decimal" | "number" | "boolean";

export interface Column {
  readonly name: string;
  /** The field's number in the table's state message. */
  readonly number: number;
  readonly kind: ColumnKind;
  /** The Solidity type of the value, or of each item of a list. */
  readonly type: string;
  readonly list?: boolean;
  /** Whether a live entity may leave it unset. */
  readonly optional?: boolean;
  readonly unit?: string;
  readonly meaning: string;
}

export interface Table<Entity extends object = object> {
  readonly index: number;
  readonly name: string;
  /** A template such as `balance:<chain_id>:<account_core>:<token>`. What follows the chain id is the entity's id. */
  readonly orderingKey: string;
  readonly meaning: string;
  /** In the order of their numbers. */
  readonly columns: readonly Column[];
  /** When an entity can never change again: from its first row, or once a column holds one of some values. */
  readonly finished?: "always" | { readonly column: string; readonly values: readonly string[] };
  /** Never set: it only carries the type. */
  readonly entity?: Entity;
}

/** Gives nothing for a Solidity type that a column cannot have. */
export function kindOf(type: string): ColumnKind | undefined {
  if (type === "bool") return "boolean";
  if (/^(address|string|bytes\d*)$/.test(type)) return "text";
  const bits = /^u?int(\d+)$/.exec(type)?.[1];
  return bits === undefined ? undefined : Number(bits) <= 48 ? "number" : "decimal";
}

/** What every ordering key of the table starts with. The rest of a key is the entity's id. */
export function keyPrefix(table: Table, chainId: number): string {
  return table.orderingKey.replace("<chain_id>", String(chainId)).replace(/[<[].*/, "");
}

/** Whether an entity, or a row as an object, can never change again. */
export function isFinished({ finished }: Table, entity: object): boolean {
  if (finished === undefined) return false;
  return finished === "always" || finished.values.includes((entity as Record<string, string>)[finished.column] ?? "");
}

/** The table's message in `events.proto`. */
export function messageName(tableName: string): string {
  return tableName.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** A column's type as people read it, such as `uint128?` or `address[]`. */
export function typeName({ type, list, optional }: Column): string {
  return `${type}${list ? "[]" : ""}${optional ? "?" : ""}`;
}
