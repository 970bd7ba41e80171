// The rules of BigQuery that the fake enforces, from storage.proto and the pages on schemas, tables and the Write API.
import { randomUUID } from "node:crypto";
import { DatabaseSync } from "@photostructure/sqlite";
import { grpc } from "google-gax";
import protobuf from "protobufjs";

const { status } = grpc;

export const restError = (code, reason, message) => Object.assign(new Error(message), { code, reason });
export const writeError = (code, message, storageCode = undefined) =>
  Object.assign(new Error(message), { code, storageCode });

const invalid = (message) => restError(400, "invalid", message);

/** The protobuf types that each column type takes. */
const ACCEPTED = {
  STRING: ["string"],
  INTEGER: ["int32", "int64", "uint32"],
  TIMESTAMP: ["int64"],
  BOOLEAN: ["bool"],
};
const DESCRIPTOR_TYPES = { 3: "int64", 4: "uint64", 5: "int32", 8: "bool", 9: "string", 12: "bytes", 13: "uint32" };
const LABEL_REPEATED = 3;
const LAST_TIMESTAMP = 253_402_300_799_999_999n;

function checkTable({ schema, view, rangePartitioning, clustering, description = "" }) {
  if (description.length > 16_384) throw invalid("The description is too long.");
  if (view) {
    if (view.useLegacySql !== false) throw invalid("The view is not valid legacy SQL.");
    if (view.query.length > 256 * 1024) throw invalid("The view is too large.");
    return;
  }
  const fields = new Map(schema.fields.map((field) => [field.name.toLowerCase(), field]));
  if (fields.size < schema.fields.length) throw invalid("A field already exists in the schema.");
  for (const { name, type, description = "" } of schema.fields) {
    if (!/^[a-z_]\w{0,299}$/i.test(name) || !ACCEPTED[type]) throw invalid(`Invalid field ${name}.`);
    if (description.length > 1024) throw invalid(`The description of ${name} is too long.`);
  }
  if (rangePartitioning) {
    const { start, end, interval } = rangePartitioning.range;
    if (fields.get(rangePartitioning.field)?.type !== "INTEGER") throw invalid("The range field must be an INTEGER.");
    if ((end - start) / interval > 10_000) throw invalid("Too many partitions.");
  }
  const clustered = clustering?.fields ?? [];
  if (clustered.length > 4 || clustered.some((name) => !fields.has(name))) throw invalid("Invalid clustering.");
}

function checkSchemaChange(before, after) {
  for (const { name, type, mode } of before.fields) {
    const field = after.fields.find((other) => other.name === name);
    if (field?.type !== type || field.mode !== mode) throw invalid(`Field ${name} is missing or has changed.`);
  }
  const isNew = ({ name }) => !before.fields.some((other) => other.name === name);
  if (after.fields.some((field) => isNew(field) && field.mode === "REQUIRED")) {
    throw invalid("Cannot add required fields to an existing schema.");
  }
}

/** Tables go by `project.dataset.table`. SQLite holds the rows, and runs the sink's own statements on their envelope. */
export class BigQueryModel {
  datasets = new Map();
  tables = new Map();
  streams = new Map();
  /** Gives the server's reason to refuse a decoded row, if any. */
  objectionTo = (_row) => undefined;
  #database = new DatabaseSync(":memory:");
  #clock = 1_700_000_000_000;

  getDataset(path) {
    if (!this.datasets.has(path)) throw restError(404, "notFound", `Not found: Dataset ${path}`);
    return this.datasets.get(path);
  }

  createDataset(path, resource) {
    if (this.datasets.has(path)) throw restError(409, "duplicate", `Already Exists: Dataset ${path}`);
    return this.datasets.set(path, { location: "US", ...resource }).get(path);
  }

  getTable(path) {
    if (!this.tables.has(path)) throw restError(404, "notFound", `Not found: Table ${path}`);
    return this.tables.get(path);
  }

  createTable(path, resource) {
    this.getDataset(path.replace(/\.\w+$/, ""));
    if (this.tables.has(path)) throw restError(409, "duplicate", `Already Exists: Table ${path}`);
    checkTable(resource);
    if (!resource.view) {
      this.#database.exec(`CREATE TABLE "${path}" (chain_id, block_num, "index", global_sequence, json)`);
    }
    return this.tables.set(path, { ...resource, etag: randomUUID(), creationTime: `${this.#clock++}` }).get(path);
  }

  patchTable(path, change, etag = undefined) {
    const before = this.getTable(path);
    if (etag && etag !== before.etag) throw restError(412, "conditionNotMet", "Precondition check failed.");
    const after = { ...before, ...change, etag: randomUUID() };
    checkTable(after);
    if (change.schema) checkSchemaChange(before.schema, after.schema);
    return this.tables.set(path, after).get(path);
  }

  dropTable(path) {
    this.tables.delete(path);
    this.#database.exec(`DROP TABLE IF EXISTS "${path}"`);
    for (const [name, stream] of this.streams) if (stream.path === path) this.streams.delete(name);
  }

  /** In the order of their arrival, with INT64 and TIMESTAMP values as decimal strings and without NULLs. */
  rowsOf(path) {
    return this.query(`SELECT json FROM "${path}"`).map(({ json }) => JSON.parse(json));
  }

  query(sql) {
    try {
      return this.#database.prepare(sql).all();
    } catch (error) {
      throw restError(400, "invalidQuery", error.message);
    }
  }

  createStream(parent, type) {
    const path = parent.replace(/^projects\/(.+)\/datasets\/(.+)\/tables\//, "$1.$2.");
    if (!this.tables.get(path)?.schema) throw writeError(status.NOT_FOUND, `Not found: ${parent}`, "TABLE_NOT_FOUND");
    if (type !== "COMMITTED") throw writeError(status.UNIMPLEMENTED, "The fake has only committed streams.");
    const name = `${parent}/streams/${Buffer.from(randomUUID()).toString("base64url")}`;
    this.streams.set(name, { path, length: 0, finalized: false });
    return name;
  }

  finalize(name) {
    const stream = this.#stream(name);
    stream.finalized = true;
    return stream.length;
  }

  /** Only the offset is compared, never the rows. One bad row refuses them all. */
  append(name, offset, descriptor, serializedRows) {
    const stream = this.#stream(name);
    if (stream.finalized) throw writeError(status.INVALID_ARGUMENT, "Stream has been finalized", "STREAM_FINALIZED");
    const { fields } = this.tables.get(stream.path).schema;
    const type = typeOf(descriptor, fields);
    if (serializedRows.length === 0) throw writeError(status.INVALID_ARGUMENT, "Rows must be specified.");
    const where = `expected offset ${stream.length}, received ${offset}`;
    if (offset < stream.length) throw writeError(status.ALREADY_EXISTS, where, "OFFSET_ALREADY_EXISTS");
    if (offset > stream.length) throw writeError(status.OUT_OF_RANGE, where, "OFFSET_OUT_OF_RANGE");
    const rows = serializedRows.map((bytes) => type.toObject(type.decode(bytes), { longs: String }));
    const rowErrors = rows
      .map((row, index) => ({ index, code: 1, message: flawOf(row, fields) ?? this.objectionTo(row) }))
      .filter(({ message }) => message);
    if (rowErrors.length > 0) {
      throw Object.assign(writeError(status.INVALID_ARGUMENT, "Errors found while processing rows."), { rowErrors });
    }
    const insert = this.#database.prepare(`INSERT INTO "${stream.path}" VALUES (?, ?, ?, ?, ?)`);
    for (const row of rows) {
      insert.run(+row.chain_id, +row.block_num, +row.index, row.global_sequence, JSON.stringify(row));
    }
    stream.length += rows.length;
  }

  #stream(name) {
    if (!this.streams.has(name)) throw writeError(status.NOT_FOUND, `Not found: ${name}`, "STREAM_NOT_FOUND");
    return this.streams.get(name);
  }
}

/** A proto2 message: what is absent is NULL, and a zero that is present is zero. */
function typeOf(descriptor, columns) {
  const type = new protobuf.Type("Row");
  for (const { name, number, type: code, label } of descriptor.field) {
    const column = columns.find((other) => other.name.toLowerCase() === name.toLowerCase());
    if (!column) {
      const message = `Input schema has more fields than BigQuery schema, extra fields: '${name}'`;
      throw writeError(status.INVALID_ARGUMENT, message, "SCHEMA_MISMATCH_EXTRA_FIELDS");
    }
    if (label === LABEL_REPEATED || !ACCEPTED[column.type].includes(DESCRIPTOR_TYPES[code])) {
      throw writeError(status.INVALID_ARGUMENT, `The proto field mismatched with BigQuery field at ${name}`);
    }
    type.add(new protobuf.Field(column.name, number, DESCRIPTOR_TYPES[code]));
  }
  return type;
}

function flawOf(row, columns) {
  for (const { name, type, mode } of columns) {
    const value = row[name];
    if (value === undefined && mode === "REQUIRED") return `Field value of ${name} cannot be empty.`;
    if (value !== undefined && type === "TIMESTAMP" && BigInt(value) > LAST_TIMESTAMP) {
      return `Timestamp field value is out of range: ${value} on field ${name}.`;
    }
  }
  return undefined;
}
