// Reads block-level DatabaseChanges back into rows. A value that its column cannot hold exactly stops the run.
import type { GivenRow } from "../../extract/record.js";
import { decodeDatabaseChanges, type TableChange } from "../../rows/database-changes.js";
import { ENVELOPE } from "../../rows/envelope.js";
import { perTable } from "../../rows/fields.js";
import type { BlockHeader, Value } from "../../rows/row.js";
import { type Column, messageName, type Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";

const namesOf = perTable((table) => new Set([...ENVELOPE, ...table.columns].map(({ name }) => name)));

/** In the order of their `index`, or as they come if they have none. The rest of the envelope follows from the block. */
export function givenRows(bytes: Uint8Array, header: BlockHeader, tables: ReadonlyMap<string, Table>): GivenRow[] {
  const changes = decodeDatabaseChanges(bytes)
    .map((change, i) => ({ change, index: Number(change.fields.get("index") ?? i) }))
    .sort((a, b) => a.index - b.index);
  const keys = new Set<string>();
  return changes.map(({ change, index }, i) => {
    const row = rowOf(change, tables);
    if (index !== i || Number(change.fields.get("block_num") ?? header.number) !== header.number) {
      throw notBlockLevel(change, "a row of another block, or one whose index does not count from 0 in its block");
    }
    if (keys.has(row.key)) throw notBlockLevel(change, "a second row of one ordering_key in one block");
    keys.add(row.key);
    return row;
  });
}

function rowOf(change: TableChange, tables: ReadonlyMap<string, Table>): GivenRow {
  const { fields } = change;
  const table = tables.get(change.table);
  if (!table) {
    throw new BlockrowsError(
      `The table ${change.table} has no message: give --proto FILE with ${messageName(change.table)}, which needs an ordering_key.`,
    );
  }
  for (const name of fields.keys()) {
    if (namesOf(table).has(name)) continue;
    throw new BlockrowsError(
      `The column ${name} of ${table.name} is not in the message ${messageName(table.name)}: add it, and give --proto FILE.`,
    );
  }
  const key = fields.get("ordering_key");
  if (!change.whole) throw notBlockLevel(change, "an update or a deletion");
  if (!key) throw notBlockLevel(change, "a row without an ordering_key");
  const isDeleted = booleanOf(fields.get("deleted") ?? "false");
  if (isDeleted === undefined) throw notBlockLevel(change, "a row whose deleted is neither true nor false");
  const values = isDeleted ? null : table.columns.map((column) => cellOf(table, column, fields.get(column.name)));
  return { table: table.name, key, values };
}

function notBlockLevel({ table }: TableChange, what: string): BlockrowsError {
  return new BlockrowsError(`The table ${table} has ${what}: give a package that emits whole, block-level rows.`);
}

function cellOf(table: Table, column: Column, text: string | undefined): Value {
  if (text === undefined) return null;
  const value = column.list ? listOf(column, text) : scalarOf(column, text);
  if (value !== undefined) return value;
  const type = column.list ? `a JSON list of ${column.type}` : column.type;
  throw new BlockrowsError(
    `The column ${column.name} of ${table.name} is ${JSON.stringify(text.slice(0, 80))}, which is not ${type}: correct its type in the table's message.`,
  );
}

function scalarOf({ kind, type }: Column, text: string): string | number | boolean | undefined {
  if (kind === "text") return text;
  if (kind === "boolean") return booleanOf(text);
  if (!/^(0|-?[1-9]\d{0,77})$/.test(text)) return undefined;
  const value = BigInt(text);
  const bits = Number(/\d+$/.exec(type)?.[0] ?? 256);
  if (value !== (type.startsWith("u") ? BigInt.asUintN(bits, value) : BigInt.asIntN(bits, value))) return undefined;
  return kind === "number" ? Number(text) : text;
}

function booleanOf(text: string): boolean | undefined {
  return text === "true" || text === "false" ? text === "true" : undefined;
}

function listOf(column: Column, text: string): Value | undefined {
  let items: unknown;
  try {
    items = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (!Array.isArray(items)) return undefined;
  // JSON.parse has rounded a larger number.
  const isExact = (item: unknown) =>
    typeof item === "string" || typeof item === "boolean" || Number.isSafeInteger(item);
  const values = items.map((item) => (isExact(item) ? scalarOf(column, String(item)) : undefined));
  return values.includes(undefined) ? undefined : (values as Value);
}
