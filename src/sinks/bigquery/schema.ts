import { type Field, fieldsOf } from "../../rows/fields.js";
import type { Table } from "../../rows/table.js";

/** A column as the REST API and `bq mk --schema` spell it. */
export interface BigQueryColumn {
  readonly name: string;
  readonly type: "STRING" | "INTEGER" | "BOOLEAN" | "TIMESTAMP";
  readonly mode: "REQUIRED" | "NULLABLE";
  readonly description: string;
}

/** 4,000 partitions, which is as many as one job may change. Later blocks share a further one. */
export const PARTITIONING = { field: "block_num", range: { start: "0", end: "1000000000", interval: "250000" } };
export const CLUSTERING = ["chain_id", "ordering_key"];

/** The envelope's times become TIMESTAMPs. */
export const MICROSECONDS_PER_UNIT = new Map([
  ["timestamp", 1_000_000],
  ["sink_created_at", 1000],
]);

/** No number type holds a uint256, so wide integers are decimal strings. */
const TYPES = { text: "STRING", decimal: "STRING", number: "INTEGER", boolean: "BOOLEAN" } as const;
const MAX_DESCRIPTION_LENGTH = 1024;

/** A list is JSON text, because a REPEATED column cannot tell unset from empty. */
function typeOf({ name, kind, list }: Field): BigQueryColumn["type"] {
  if (MICROSECONDS_PER_UNIT.has(name)) return "TIMESTAMP";
  return list ? "STRING" : TYPES[kind];
}

function descriptionOf({ name, kind, type, list, unit, meaning }: Field): string {
  const sentences = [meaning];
  if (list) sentences.push(`A JSON array of ${type}.`);
  else if (kind === "decimal") sentences.push(`A decimal ${type}.`);
  if (unit && !MICROSECONDS_PER_UNIT.has(name)) sentences.push(`Unit: ${unit}.`);
  return sentences.join(" ").slice(0, MAX_DESCRIPTION_LENGTH);
}

/** State columns are all NULLABLE, since a deleted entity has none. */
export function bigquerySchema(table: Table): BigQueryColumn[] {
  const nullable = new Set(["deleted", ...table.columns.map(({ name }) => name)]);
  return fieldsOf(table).map((field) => ({
    name: field.name,
    type: typeOf(field),
    mode: nullable.has(field.name) ? "NULLABLE" : "REQUIRED",
    description: descriptionOf(field),
  }));
}
