// Each table's BigQuery schema, as `bq mk --schema` and Terraform take it. The sink derives the same for itself.
import { bigquerySchema } from "../../src/sinks/bigquery/schema.js";
import type { Files } from "./output.js";
import type { Schema } from "./schema.js";

export function bigqueryFiles({ tables }: Schema): Files {
  return Object.fromEntries(
    tables.map((table) => {
      const columns = bigquerySchema(table).map((column) => `  ${JSON.stringify(column)}`);
      return [`src/gen/bigquery/${table.name}.json`, `[\n${columns.join(",\n")}\n]\n`];
    }),
  );
}
