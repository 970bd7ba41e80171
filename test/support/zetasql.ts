// ZetaSQL, Google's SQL front end and reference evaluator, as the query engine of the BigQuery fake.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { grpc } from "google-gax";
import protobuf from "protobufjs";
import { restError } from "./bigquery-fake-model.js";
import { freePort, lacks } from "./programs.js";

const FOLDER = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "blockrows/zetasql");
const SERVER = join(FOLDER, "remote_server.so");
const SERVICE = "zetasql.local_service.ZetaSqlLocalService";

/** For `describe.skipIf`. */
export const lacksZetaSql = () =>
  lacks("ZetaSQL", existsSync(SERVER), "run `bash .ci/install/zetasql.sh` on Linux x64.");

/** A little-endian two's complement integer, with 38 decimal places. */
function bigNumericOf(bytes) {
  const scaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`));
  return `${scaled}e-38`;
}

/** By the REST API's name: ZetaSQL's name, and the way from a stored value to a cell and from a cell to a REST value. */
const TYPES = {
  STRING: ["TYPE_STRING", (stringValue) => ({ stringValue }), (cell) => cell.stringValue],
  INTEGER: ["TYPE_INT64", (int64Value) => ({ int64Value }), (cell) => cell.int64Value],
  BOOLEAN: ["TYPE_BOOL", (boolValue) => ({ boolValue }), (cell) => cell.boolValue],
  TIMESTAMP: [
    "TYPE_TIMESTAMP",
    (micros) => ({ timestampValue: { seconds: Math.floor(micros / 1e6), nanos: (micros % 1e6) * 1000 } }),
    ({ timestampValue: { seconds = 0, nanos = 0 } }) => seconds * 1e6 + nanos / 1000,
  ],
  FLOAT: ["TYPE_DOUBLE", undefined, (cell) => cell.doubleValue],
  DATE: ["TYPE_DATE", undefined, (cell) => new Date(cell.dateValue * 86_400_000).toISOString().slice(0, 10)],
  BIGNUMERIC: ["TYPE_BIGNUMERIC", undefined, (cell) => bigNumericOf(cell.bignumericValue)],
};

function loadService() {
  const root = new protobuf.Root();
  const { resolve } = createRequire(import.meta.url);
  root.resolvePath = (_, path) =>
    existsSync(join(FOLDER, "protos", path)) ? join(FOLDER, "protos", path) : resolve(`protobufjs/${path}`);
  return root.loadSync("local_service.proto").lookupService(SERVICE).resolveAll();
}

export async function startZetaSql() {
  const port = await freePort();
  const child = spawn(SERVER, ["127.0.0.1", `${port}`], { stdio: "ignore" });
  const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
    "grpc.max_receive_message_length": -1,
  });
  await promisify(client.waitForReady.bind(client))(Date.now() + 60_000);
  const { methods } = loadService();
  const call = (name, request) => {
    const { resolvedRequestType: input, resolvedResponseType: output } = methods[name];
    return promisify(client.makeUnaryRequest.bind(client))(
      `/${SERVICE}/${name}`,
      (value) => Buffer.from(input.encode(input.fromObject(value)).finish()),
      (bytes) => output.toObject(output.decode(bytes), { longs: String, enums: String }),
      request,
    );
  };
  const languageOptions = {
    ...(await call("GetLanguageOptions", { maximumFeatures: true })),
    productMode: "PRODUCT_EXTERNAL",
    supportedStatementKinds: [],
  };

  /** The tables that a statement names, with its views evaluated. */
  async function tablesOf(sql, model) {
    const tables = [];
    for (const [name, { schema, view }] of model.tables) {
      if (!sql.includes(`\`${name}\``)) continue;
      const stored = () => model.rowsOf(name).map((row) => schema.fields.map((field) => row[field.name] ?? null));
      tables.push({ name, ...(view ? await evaluate(view.query, model) : { fields: schema.fields, rows: stored() }) });
    }
    return tables;
  }

  function environmentOf(tables) {
    const columnOf = ({ name, type }) => ({ name, type: { typeKind: TYPES[type][0] }, isWritableColumn: true });
    const table = tables.map(({ name, fields }) => ({ name, column: fields.map(columnOf) }));
    return {
      // ZetaSQL would otherwise tell the time in Los Angeles.
      options: { languageOptions, defaultTimezone: "UTC" },
      simpleCatalog: { name: "c", builtinFunctionOptions: { languageOptions }, table },
    };
  }

  /** Checks a statement's syntax, names and types against the model's tables. */
  async function analyze(sqlStatement, model) {
    await call("Analyze", { ...environmentOf(await tablesOf(sqlStatement, model)), sqlStatement });
  }

  async function evaluate(sql, model) {
    const tables = await tablesOf(sql, model);
    const contentOf = ({ name, fields, rows }) => {
      const cellOf = (value, i) => (value === null ? {} : TYPES[fields[i].type][1](value));
      return [name, { tableData: { row: rows.map((row) => ({ cell: row.map(cellOf) })) } }];
    };
    const tableContent = Object.fromEntries(tables.map(contentOf));
    const { content, prepared } = await call("EvaluateQuery", { ...environmentOf(tables), sql, tableContent });
    const typeOf = ({ typeKind }) => Object.keys(TYPES).find((type) => TYPES[type][0] === typeKind);
    const fields = prepared.columns.map(({ name, type }) => ({ name, type: typeOf(type) }));
    const fromCell = (cell, i) => (Object.keys(cell).length === 0 ? null : TYPES[fields[i].type][2](cell));
    return { fields, rows: (content.tableData?.row ?? []).map(({ cell }) => cell.map(fromCell)) };
  }

  async function engine(sql, model) {
    try {
      if (sql.startsWith("SELECT")) return await evaluate(sql, model);
      await analyze(sql, model);
    } catch (error) {
      throw restError(400, "invalidQuery", error.message);
    }
    return { fields: [], rows: model.query(sql) };
  }

  async function stop() {
    client.close();
    child.kill("SIGKILL");
    await once(child, "close");
  }

  return { analyze, engine, stop };
}
