// BigQuery's REST API, for one dataset.
import { promisify } from "node:util";
import { BigQuery, type DatasetResource, type TableMetadata } from "@google-cloud/bigquery";
import { PassThroughClient } from "google-auth-library";
import { BlockrowsError, messageOf, TransientError } from "../../support/errors.js";
import { type DatasetAddress, datasetName } from "./address.js";
import { withDeadline } from "./deadline.js";
import type { Blocks, Opening, Tails } from "./ledger.js";
import { censusQuery, deleteOpeningStatement } from "./sql.js";

export type TableResource = Omit<TableMetadata, "schema" | "view"> & {
  schema?: { fields?: readonly { name?: string; type?: string; mode?: string }[] };
  view?: { query?: string; useLegacySql?: boolean };
};

export interface Census {
  readonly counts: Record<string, number>;
  readonly tails: Tails;
}

interface RestError {
  /** An HTTP status, or a system error's name. */
  readonly code?: number | string;
  readonly errors?: readonly { readonly reason?: string }[];
}

const NOT_FOUND = 404;
const ALREADY_EXISTS = 409;
const ETAG_DIFFERS = 412;

/** BigQuery answers these with 400 or 403, though they pass. */
const PASSING_REASONS = /^(rateLimitExceeded|quotaExceeded|jobRateLimitExceeded|(job)?(backend|internal)Error)$/i;

export class Dataset {
  readonly name: string;
  private readonly client: BigQuery;

  constructor(
    readonly address: DatasetAddress,
    /** Ends the wait for every call made while it is set. */
    public signal: AbortSignal,
  ) {
    const { project, emulator } = address;
    this.name = datasetName(address);
    this.client = new BigQuery({
      projectId: project,
      autoRetry: false,
      ...(emulator && {
        apiEndpoint: `http://${emulator.rest}`,
        authClient: new PassThroughClient(),
      }),
    });
  }

  private get resource() {
    return this.client.dataset(this.address.dataset);
  }

  async get(): Promise<DatasetResource | undefined> {
    return (await this.call("read the dataset", this.resource.getMetadata(), NOT_FOUND))?.[0];
  }

  async create(): Promise<void> {
    const { dataset, location } = this.address;
    await this.call("create the dataset", this.client.createDataset(dataset, { location }), ALREADY_EXISTS);
  }

  async getTable(name: string): Promise<TableResource | undefined> {
    return (await this.call(`read ${name}`, this.resource.table(name).getMetadata(), NOT_FOUND))?.[0];
  }

  /** Leaves one that another process has just created as it is. */
  async createTable(name: string, resource: TableResource): Promise<void> {
    await this.call(`create ${name}`, this.resource.createTable(name, resource as TableMetadata), ALREADY_EXISTS);
  }

  /** Changes nothing, and gives false, if the table is no longer as it was `seen`. */
  async patchTable(name: string, seen: TableResource, change: TableResource): Promise<boolean> {
    // The client's setMetadata cannot send If-Match.
    const request = promisify(this.client.request.bind(this.client))({
      method: "PATCH",
      uri: `datasets/${this.address.dataset}/tables/${name}`,
      headers: { "If-Match": seen.etag },
      json: change,
    });
    return (await this.call(`change ${name}`, request, ETAG_DIFFERS)) !== undefined;
  }

  /** One billed query, over the partitions that hold the blocks. */
  async census(chainId: number, tables: string[], blocks: Blocks): Promise<Census> {
    const census: Census = { counts: {}, tails: {} };
    if (tables.length === 0) return census;
    for (const row of await this.query(censusQuery(this.address, chainId, tables, blocks))) {
      census.counts[row.table_name] = row.row_count;
      if (row.last_sequence) census.tails[row.table_name] = row.last_sequence;
    }
    return census;
  }

  async deleteOpening(chainId: number, table: string, opening: Opening): Promise<void> {
    await this.query(deleteOpeningStatement(this.address, chainId, table, opening));
  }

  async query(query: string) {
    return (await this.call("run a query", this.client.query({ query, useQueryCache: false })))?.[0] ?? [];
  }

  /** Gives nothing if the call fails with the `expected` status. */
  private async call<T>(action: string, request: Promise<T>, expected?: number): Promise<T | undefined> {
    try {
      return await withDeadline(request, this.address.timeoutMs, this.signal);
    } catch (cause) {
      this.signal.throwIfAborted();
      if (expected !== undefined && (cause as RestError).code === expected) return undefined;
      const problem = `BigQuery could not ${action} (${this.name}): ${messageOf(cause).replace(/\.$/, "")}`;
      if (cause instanceof TransientError || mayPass(cause as RestError))
        throw new TransientError(`${problem}.`, { cause });
      throw new BlockrowsError(`${problem}; check the credentials and roles in docs/bigquery.md.`, { cause });
    }
  }
}

function mayPass({ code, errors = [] }: RestError): boolean {
  if (errors.some(({ reason = "" }) => PASSING_REASONS.test(reason))) return true;
  if (typeof code === "number") return code === 408 || code === 429 || code >= 500;
  // A network failure has a system error's name. So has a key file that cannot be read, which does not pass.
  return code !== undefined && code !== "ENOENT" && code !== "EACCES";
}
