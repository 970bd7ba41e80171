// Compares a dataset with what the sink needs, and only then creates what is missing.
import type { Identity } from "../../manifest/project.js";
import type { Table } from "../../rows/table.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import type { Dataset, TableResource } from "./dataset.js";
import type { Ledger } from "./ledger.js";
import type { LedgerView } from "./ledger-view.js";
import { bigquerySchema, CLUSTERING, PARTITIONING } from "./schema.js";
import { latestViewName, latestViewQuery } from "./sql.js";

interface Found {
  readonly table: Table;
  readonly resource: TableResource | undefined;
  readonly view: TableResource | undefined;
}

export interface Prepared {
  readonly ledger: Ledger;
  /** A sentence for each thing that it did. */
  readonly changes: string[];
}

const TYPE_ALIASES: Record<string, string> = { INT64: "INTEGER", BOOL: "BOOLEAN" };

/** Only reads, and throws if the sink cannot use what it finds. */
export async function inspectDataset(
  dataset: Dataset,
  view: LedgerView,
  tables: readonly Table[],
  { chainId }: Identity,
) {
  const settings = await dataset.get();
  if (settings?.defaultTableExpirationMs) {
    throw new BlockrowsError(`${dataset.name} lets its tables expire: remove its default table expiration.`);
  }
  const recorded = await view.read();
  const found = await Promise.all(tables.map((table) => find(dataset, table)));
  for (const each of found) check(dataset, each);
  if (recorded) checkTablesAreThoseRecorded(dataset, view, found, recorded);
  else await checkHasNoRows(dataset, view, found, chainId);
  return { settings, recorded, found };
}

export async function prepareDataset(
  dataset: Dataset,
  view: LedgerView,
  tables: readonly Table[],
  identity: Identity,
): Promise<Prepared> {
  const { settings, recorded, found } = await inspectDataset(dataset, view, tables, identity);
  if (!settings) await dataset.create();
  const changes = (await Promise.all(found.map((each) => complete(dataset, each)))).flat();
  if (!settings) changes.unshift(`Created the dataset ${dataset.name}.`);
  if (recorded) return { ledger: recorded, changes };

  // Another process may have created a table first, so they are compared again.
  const made = await Promise.all(tables.map((table) => find(dataset, table)));
  for (const each of made) check(dataset, each);
  await view.create(Object.fromEntries(made.map((each) => [each.table.name, creationTimeOf(each)])));
  const ledger = await view.read();
  if (!ledger) throw new TransientError(`BigQuery does not show ${view.name} yet.`);
  return { ledger, changes: [...changes, `Created the view ${view.name}.`] };
}

async function find(dataset: Dataset, table: Table): Promise<Found> {
  const [resource, view] = await Promise.all([dataset.getTable(table.name), dataset.getTable(latestViewName(table))]);
  return { table, resource, view };
}

function creationTimeOf({ table, resource }: Found): string {
  if (!resource?.creationTime) throw new TransientError(`BigQuery does not show ${table.name} yet.`);
  return resource.creationTime;
}

function check(dataset: Dataset, { table, resource, view }: Found): void {
  const difference = resource && differenceOf(table, resource);
  if (difference) {
    throw new BlockrowsError(
      `${dataset.name}.${table.name} ${difference}: make it match \`blockrows setup --print\`, or write to a new dataset.`,
    );
  }
  if (view && view.view?.query?.trim() !== latestViewQuery(dataset.address, table)) {
    throw new BlockrowsError(
      `${dataset.name}.${latestViewName(table)} is not the view that blockrows makes: rename or drop it.`,
    );
  }
}

/** Says what is wrong with a table, except that it lacks columns which can be added. */
function differenceOf(table: Table, resource: TableResource): string | undefined {
  const wanted = new Map(bigquerySchema(table).map((column) => [column.name, column]));
  for (const { name = "", type = "", mode = "NULLABLE" } of resource.schema?.fields ?? []) {
    const column = wanted.get(name);
    if (!column) return `has a column ${name} that this release does not know`;
    const [is, should] = [`${mode} ${TYPE_ALIASES[type] ?? type}`, `${column.mode} ${column.type}`];
    if (is !== should) return `has ${name} as ${is}, not ${should}`;
    wanted.delete(name);
  }
  const required = [...wanted.values()].find(({ mode }) => mode === "REQUIRED");
  if (required) return `lacks the column ${required.name}`;
  const ranges = ({ field, range }: TableResource["rangePartitioning"] = {}) =>
    `${field} from ${range?.start} to ${range?.end} by ${range?.interval}`;
  if (ranges(resource.rangePartitioning) !== ranges(PARTITIONING))
    return `is not partitioned on ${ranges(PARTITIONING)}`;
  if (`${resource.clustering?.fields}` !== `${CLUSTERING}`) return `is not clustered by ${CLUSTERING.join(", ")}`;
  return resource.expirationTime ? "is set to expire" : undefined;
}

function checkTablesAreThoseRecorded(dataset: Dataset, view: LedgerView, found: Found[], ledger: Ledger): void {
  for (const { table, resource } of found) {
    if (resource && resource.creationTime === ledger.tables[table.name]) continue;
    throw new BlockrowsError(
      `${dataset.name}.${table.name} is not the table that ${view.name} describes, so rows may be missing: ${view.startOver}.`,
    );
  }
}

async function checkHasNoRows(dataset: Dataset, view: LedgerView, found: Found[], chainId: number): Promise<void> {
  const existing = found.filter(({ resource }) => resource).map(({ table }) => table.name);
  const [table] = Object.keys((await dataset.census(chainId, existing, { from: 0 })).tails);
  if (table === undefined) return;
  if (await view.read()) throw new TransientError(`Another process has just begun to write to ${dataset.name}.`);
  throw new BlockrowsError(
    `${dataset.name}.${table} has rows of chain ${chainId}, but no view ${view.name} says what wrote them: delete them, or write to a new dataset.`,
  );
}

async function complete(dataset: Dataset, { table, resource, view }: Found): Promise<string[]> {
  const changes: string[] = [];
  const columns = bigquerySchema(table);
  const present = resource?.schema?.fields ?? [];
  const added = columns.filter(({ name }) => !present.some((column) => column.name === name));
  if (!resource) {
    await dataset.createTable(table.name, {
      description: table.meaning,
      schema: { fields: columns },
      rangePartitioning: PARTITIONING,
      clustering: { fields: CLUSTERING },
    });
    changes.push(`Created the table ${table.name}.`);
  } else if (added.length > 0) {
    if (!(await dataset.patchTable(table.name, resource, { schema: { fields: [...present, ...added] } }))) {
      throw new TransientError(`${table.name} changed while columns were being added to it.`);
    }
    changes.push(`Added ${added.map(({ name }) => name).join(", ")} to ${table.name}.`);
  }
  if (!view) {
    await dataset.createTable(latestViewName(table), {
      description: `The newest row of each live entity in ${table.name}.`,
      view: { query: latestViewQuery(dataset.address, table), useLegacySql: false },
    });
    changes.push(`Created the view ${latestViewName(table)}.`);
  }
  return changes;
}
