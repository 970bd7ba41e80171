// Every statement that the sink sends or prints.
import type { Table } from "../../rows/table.js";
import { type DatasetAddress, datasetName } from "./address.js";
import type { Blocks, Opening } from "./ledger.js";
import { bigquerySchema, CLUSTERING, PARTITIONING } from "./schema.js";

const DDL_TYPES = { STRING: "STRING", INTEGER: "INT64", BOOLEAN: "BOOL", TIMESTAMP: "TIMESTAMP" };

/** Every escape that JSON writes means the same in GoogleSQL. */
const literal = (text: string) => JSON.stringify(text);
const pathOf = (address: DatasetAddress, name: string) => `\`${datasetName(address)}.${name}\``;

export const latestViewName = (table: Table) => `${table.name}_latest`;

/** It names no state column, so it stays the same when a table gains one. */
export function latestViewQuery(address: DatasetAddress, table: Table): string {
  return `SELECT * EXCEPT (deleted) FROM ${pathOf(address, table.name)}
WHERE TRUE
QUALIFY ROW_NUMBER() OVER (PARTITION BY chain_id, ordering_key ORDER BY global_sequence DESC) = 1 AND deleted IS NULL`;
}

/** A view that only holds a text, which the REST API reads back without a query. */
export const constantQuery = (text: string) => `SELECT ${literal(text)} AS ledger`;

/** The inverse of `constantQuery`. It throws on any other query. */
export const constantOf = (query: string): string => JSON.parse(query.replace(/^SELECT | AS ledger$/g, ""));

/** One row for each table: how many rows it has in the blocks, and the last of them. */
export function censusQuery(address: DatasetAddress, chainId: number, tables: string[], blocks: Blocks): string {
  const upTo = blocks.until === undefined ? "" : ` AND block_num < ${blocks.until}`;
  const select = (table: string) =>
    `SELECT '${table}' AS table_name, COUNT(*) AS row_count, MAX(global_sequence) AS last_sequence
FROM ${pathOf(address, table)} WHERE chain_id = ${chainId} AND block_num >= ${blocks.from}${upTo}`;
  return tables.map(select).join("\nUNION ALL\n");
}

export function deleteOpeningStatement(address: DatasetAddress, chainId: number, table: string, opening: Opening) {
  return `DELETE FROM ${pathOf(address, table)}
WHERE chain_id = ${chainId} AND block_num = ${opening.block} AND \`index\` >= ${opening.firstIndex}`;
}

function createTableStatement(address: DatasetAddress, table: Table): string {
  const columns = bigquerySchema(table).map(({ name, type, mode, description }) => {
    const constraint = mode === "REQUIRED" ? " NOT NULL" : "";
    return `  \`${name}\` ${DDL_TYPES[type]}${constraint} OPTIONS (description = ${literal(description)})`;
  });
  const { start, end, interval } = PARTITIONING.range;
  return `CREATE TABLE IF NOT EXISTS ${pathOf(address, table.name)} (
${columns.join(",\n")}
)
PARTITION BY RANGE_BUCKET(${PARTITIONING.field}, GENERATE_ARRAY(${start}, ${end}, ${interval}))
CLUSTER BY ${CLUSTERING.join(", ")}
OPTIONS (description = ${literal(table.meaning)});`;
}

export function ddlStatements(address: DatasetAddress, tables: readonly Table[]): string[] {
  const placed = address.location ? ` OPTIONS (location = ${literal(address.location)})` : "";
  return [
    `CREATE SCHEMA IF NOT EXISTS \`${datasetName(address)}\`${placed};`,
    ...tables.flatMap((table) => [
      createTableStatement(address, table),
      `CREATE VIEW IF NOT EXISTS ${pathOf(address, latestViewName(table))} AS\n${latestViewQuery(address, table)};`,
    ]),
  ];
}
