// BigQuery's REST calls and its Storage Write API on loopback, for the real client libraries, with faults to order.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { protos } from "@google-cloud/bigquery-storage";
import { grpc } from "google-gax";
import { BigQueryModel, restError, writeError } from "./bigquery-fake-model.js";

const { v1 } = protos.google.cloud.bigquery.storage;
const { status } = grpc;
const STORAGE_ERROR = "google.cloud.bigquery.storage.v1.StorageError";
const MAX_REQUEST_BYTES = 10 * 1024 * 1024;
const ROUTE = /^\/bigquery\/v2\/projects\/([^/]+)\/(?:(queries)|datasets(?:\/(\w+)(\/tables(?:\/(\w+))?)?)?)$/;

const storageErrorOf = ({ storageCode: code, message: errorMessage }) =>
  Buffer.from(v1.StorageError.encode(v1.StorageError.fromObject({ code, errorMessage })).finish());

function statusOf(error) {
  const metadata = new grpc.Metadata();
  if (error.storageCode) metadata.set(`${STORAGE_ERROR.toLowerCase()}-bin`, storageErrorOf(error));
  return { code: error.code ?? status.DATA_LOSS, details: error.message, metadata };
}

function method(name, request, response, streaming = false) {
  return {
    path: `/google.cloud.bigquery.storage.v1.BigQueryWrite/${name}`,
    requestStream: streaming,
    responseStream: streaming,
    requestDeserialize: (bytes) => Object.assign(v1[request].decode(bytes), { size: bytes.length }),
    responseSerialize: (value) => Buffer.from(v1[response].encode(v1[response].fromObject(value)).finish()),
  };
}

const WRITE_SERVICE = {
  create: method("CreateWriteStream", "CreateWriteStreamRequest", "WriteStream"),
  finalize: method("FinalizeWriteStream", "FinalizeWriteStreamRequest", "FinalizeWriteStreamResponse"),
  append: method("AppendRows", "AppendRowsRequest", "AppendRowsResponse", true),
};

/** Runs the sink's own statements. Each column's type is that of its first value. */
function sqliteEngine(sql, model) {
  const rows = model.query(sql);
  const typeOf = (value) => (typeof value === "number" ? "INTEGER" : "STRING");
  const fields = Object.entries(rows[0] ?? {}).map(([name, value]) => ({ name, type: typeOf(value) }));
  return { fields, rows: rows.map((row) => Object.values(row)) };
}

export class BigQueryFake {
  /** `{ kind, target }` for every call, in order. A query's target is its text. */
  calls = [];
  /** Stands between each call and `perform`, which carries it out. It may throw, wait, or never answer. */
  intercept = (_call, perform) => perform();
  #connections = new Set();
  #http = createServer((request, response) => this.#serveRest(request, response));
  #grpc = new grpc.Server({ "grpc.max_receive_message_length": -1 });

  constructor({ engine = sqliteEngine, model = new BigQueryModel() } = {}) {
    Object.assign(this, { engine, model });
  }

  /** Sets `options`, which point a sink here. */
  async start() {
    const unary = (kind, targetOf, perform) => (call, reply) =>
      this.#handle(kind, targetOf(call.request), () => perform(call.request)).then(
        (response) => reply(null, response),
        (error) => reply(statusOf(error)),
      );
    this.#grpc.addService(WRITE_SERVICE, {
      create: unary(
        "createStream",
        ({ parent }) => parent,
        ({ parent, writeStream }) => ({ name: this.model.createStream(parent, v1.WriteStream.Type[writeStream.type]) }),
      ),
      finalize: unary(
        "finalize",
        ({ name }) => name,
        ({ name }) => ({ rowCount: this.model.finalize(name) }),
      ),
      append: (call) => this.#serveAppends(call),
    });
    const port = await new Promise((resolve, reject) =>
      this.#grpc.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, bound) =>
        error ? reject(error) : resolve(bound),
      ),
    );
    await once(this.#http.listen(0, "127.0.0.1"), "listening");
    this.options = { "emulator-rest": `127.0.0.1:${this.#http.address().port}`, "emulator-grpc": `127.0.0.1:${port}` };
    return this;
  }

  uri(target = "p/d", options = {}) {
    return `bigquery://${target}?${Object.entries({ ...this.options, ...options })
      .map((pair) => pair.join("="))
      .join("&")}`;
  }

  count(kind) {
    return this.calls.filter((call) => call.kind === kind).length;
  }

  /** As the service does after ten idle minutes. */
  closeConnections() {
    const idle = writeError(status.ABORTED, "Closing the stream because it has been inactive for 600 seconds.");
    for (const call of this.#connections) call.emit("error", statusOf(idle));
  }

  stop() {
    this.#grpc.forceShutdown();
    this.#http.close().closeAllConnections();
  }

  async #handle(kind, target, perform) {
    const call = { kind, target };
    this.calls.push(call);
    return this.intercept(call, perform);
  }

  /** Answers in the order of the requests. One that has arrived is carried out even if its sender has gone. */
  #serveAppends(call) {
    let [stream, descriptor, turn] = [undefined, undefined, Promise.resolve()];
    const routedTo = new URLSearchParams(call.metadata.get("x-goog-request-params")[0]).get("write_stream");
    const append = ({ writeStream, offset, protoRows, size }) => {
      stream ??= writeStream;
      descriptor ??= protoRows.writerSchema?.protoDescriptor;
      const flaw =
        (!descriptor && "The first request needs a writer schema.") ||
        (stream !== routedTo && "Cannot route the request without its write_stream header.") ||
        (writeStream && writeStream !== stream && "Only default streams may share a connection.") ||
        (size > MAX_REQUEST_BYTES && "The request is too large.");
      if (flaw) throw writeError(status.INVALID_ARGUMENT, flaw);
      try {
        this.model.append(stream, offset ? Number(offset.value) : undefined, descriptor, protoRows.rows.serializedRows);
        return { appendResult: { offset } };
      } catch (error) {
        const details = error.storageCode
          ? [{ type_url: `type.googleapis.com/${STORAGE_ERROR}`, value: storageErrorOf(error) }]
          : [];
        return {
          error: { code: error.code ?? status.DATA_LOSS, message: error.message, details },
          rowErrors: error.rowErrors,
        };
      }
    };
    this.#connections.add(call);
    call.on("close", () => this.#connections.delete(call));
    call.on("end", () => turn.then(() => call.end()));
    call.on("data", (request) => {
      turn = turn
        .then(() => this.#handle("append", routedTo, () => append(request)))
        .then(
          (response) => call.write(response),
          (error) => call.emit("error", statusOf(error)),
        );
    });
  }

  async #serveRest(request, response) {
    const answer = (code, body) =>
      response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    try {
      const body = JSON.parse((await text(request)) || "{}");
      answer(200, await this.#handle(...this.#route(request, body)));
    } catch ({ code, reason, message }) {
      const httpStatus = reason ? code : 501;
      answer(httpStatus, { error: { code: httpStatus, message, errors: [{ reason, message }] } });
    }
  }

  #route({ method, url, headers }, body) {
    const [, project, queries, dataset, tables, table] = ROUTE.exec(url.replace(/\?.*/, "")) ?? [];
    const { model } = this;
    if (queries && method === "POST") return ["query", body.query, () => this.#query(project, body)];
    const datasetPath = `${project}.${dataset ?? body.datasetReference?.datasetId}`;
    const tablePath = `${datasetPath}.${table ?? body.tableReference?.tableId}`;
    const route = {
      "POST datasets": ["createDataset", datasetPath, () => model.createDataset(datasetPath, body)],
      "GET dataset": ["getDataset", datasetPath, () => model.getDataset(datasetPath)],
      "POST tables": ["createTable", tablePath, () => model.createTable(tablePath, body)],
      "GET table": ["getTable", tablePath, () => model.getTable(tablePath)],
      "PATCH table": ["patchTable", tablePath, () => model.patchTable(tablePath, body, headers["if-match"])],
    }[`${method} ${table ? "table" : tables ? "tables" : dataset ? "dataset" : "datasets"}`];
    if (!project || !route) throw restError(501, "notImplemented", `The fake does not serve ${method} ${url}.`);
    return route;
  }

  async #query(projectId, { query, useLegacySql }) {
    if (useLegacySql !== false) throw restError(400, "invalidQuery", "The query is not valid legacy SQL.");
    const { fields, rows } = await this.engine(query, this.model);
    return {
      jobComplete: true,
      jobReference: { projectId, jobId: `job_${this.calls.length}`, location: "US" },
      schema: { fields },
      rows: rows.map((row) => ({ f: row.map((value) => ({ v: value === null ? null : `${value}` })) })),
    };
  }
}
