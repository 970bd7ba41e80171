// Sorts the Write API's failures by what to do next.
import { protos } from "@google-cloud/bigquery-storage";
import { type grpc, Status } from "google-gax";
import { fieldsOf } from "../../rows/fields.js";
import type { Row } from "../../rows/row.js";
import { BlockrowsError, messageOf, TransientError } from "../../support/errors.js";

export type AppendResponse = protos.google.cloud.bigquery.storage.v1.IAppendRowsResponse;

/** The stream takes no more rows: another writer has finalized it, or it has expired. */
export class StreamEnded extends TransientError {}

/** A refusal that names no row. An expired stream can give one, and only a new stream shows whether that was the cause. */
export class UnexplainedRefusal extends BlockrowsError {}

const { StorageError } = protos.google.cloud.bigquery.storage.v1;
const { STREAM_NOT_FOUND, INVALID_STREAM_STATE, STREAM_FINALIZED, SCHEMA_MISMATCH_EXTRA_FIELDS } =
  StorageError.StorageErrorCode;
const STORAGE_ERROR = "google.cloud.bigquery.storage.v1.StorageError";

const ENDED = [STREAM_NOT_FOUND, INVALID_STREAM_STATE, STREAM_FINALIZED];
const PASSING = [
  Status.CANCELLED,
  Status.UNKNOWN,
  Status.DEADLINE_EXCEEDED,
  Status.RESOURCE_EXHAUSTED,
  Status.ABORTED,
  Status.INTERNAL,
  Status.UNAVAILABLE,
];

function classify(action: string, code: number | undefined, reason: string, details: Uint8Array[]): BlockrowsError {
  const storageCodes = details.map((detail) => StorageError.decode(detail).code as number);
  const problem = `BigQuery could not ${action}: ${reason.replace(/\.$/, "")}`;
  if (code === Status.NOT_FOUND || ENDED.some((ended) => storageCodes.includes(ended))) {
    return new StreamEnded(`${problem}.`);
  }
  // The Write API learns of an added column some minutes late.
  if (PASSING.includes(code ?? Status.OK) || storageCodes.includes(SCHEMA_MISMATCH_EXTRA_FIELDS)) {
    return new TransientError(`${problem}.`);
  }
  const isVague = code === Status.INVALID_ARGUMENT || code === Status.FAILED_PRECONDITION;
  const Failure = isVague ? UnexplainedRefusal : BlockrowsError;
  return new Failure(`${problem}; see docs/bigquery.md for the credentials, roles and tables that it needs.`);
}

/** For a call or a connection that failed. */
export function failureOf(action: string, error: unknown): BlockrowsError {
  if (error instanceof TransientError) return classify(action, Status.DEADLINE_EXCEEDED, error.message, []);
  const { code, details, metadata } = error as Partial<grpc.ServiceError>;
  const trailers = (metadata?.get(`${STORAGE_ERROR.toLowerCase()}-bin`) ?? []) as Buffer[];
  return classify(action, code, details ?? messageOf(error), trailers);
}

/** A refusal comes inside a response. Gives nothing if the rows are there, through this request or an earlier copy. */
export function refusalOf({ error, rowErrors }: AppendResponse, rows: readonly Row[]): BlockrowsError | undefined {
  const [rowError] = rowErrors ?? [];
  const row = rows[Number(rowError?.index ?? 0)] as Row;
  if (rowError) return refusedRow(row, rowError.message ?? "");
  if (!error || error.code === Status.ALREADY_EXISTS) return undefined;
  const details = (error.details ?? []).filter((detail) => detail.type_url?.endsWith(STORAGE_ERROR));
  return classify(
    `append to ${row.table.name} from block ${row.block.number} on`,
    // Requests go in order, so an offset past the end only follows from the failure of an earlier one.
    error.code === Status.OUT_OF_RANGE ? Status.ABORTED : (error.code ?? undefined),
    error.message ?? "",
    details.map(({ value }) => value as Uint8Array),
  );
}

/** The server names the column only within its sentence. */
function refusedRow({ table, key, block }: Row, reason: string): BlockrowsError {
  const columns = new Set(fieldsOf(table).map(({ name }) => name));
  const column = reason.match(/\w+/g)?.find((word) => columns.has(word));
  return new BlockrowsError(
    `BigQuery refused the row of ${table.name} with key ${key} at block ${block.number}${column ? `, column ${column}` : ""}: ${reason.replace(/\.$/, "")}; compare the table with \`blockrows setup --print\`.`,
  );
}
