import { gcpMetadata } from "google-auth-library";
import { grpc } from "google-gax";
import { expect, onTestFinished, test, vi } from "vitest";
import { TransientError } from "../../src/support/errors.js";
import { batchOf, historyOf, openSink, persist, replayInto, storedMessages, writeBlocks } from "../support/bigquery.js";
import { restError, writeError } from "../support/bigquery-fake-model.js";
import { scratchFolder } from "../support/cli.js";
import { failNext, never, raise, startFake } from "./fake.js";

const { status } = grpc;
const history = await historyOf("morpho");
const { first, last, tables, messages } = history;
const middle = (first + last) >> 1;

/** A sink that has written the first half. `rest` writes the second, and expects every row once. */
async function halfway(options = {}, context = {}) {
  const { fake, address } = await startFake(options);
  const sink = await persist(() => openSink(address, history, context));
  onTestFinished(() => sink.close());
  await writeBlocks(sink, history, first, middle);
  const next = batchOf(history, middle + 1, last);
  const rest = async () => {
    await persist(() => sink.write(next));
    await persist(() => sink.finish());
    expect(storedMessages(fake, tables)).toEqual(messages);
  };
  return { fake, sink, next, rest };
}

test("goes on over new connections once idle ones are closed, with no query", async () => {
  const { fake, rest } = await halfway();
  fake.closeConnections();
  await rest();
  expect([fake.count("createStream"), fake.count("query")]).toEqual([tables.length, 0]);
});

test("replaces an expired stream, though the other tables took their rows", async () => {
  const { fake, rest } = await halfway();
  fake.model.streams.delete([...fake.model.streams.keys()][0]);
  await rest();
  expect([fake.count("createStream"), fake.count("query")]).toEqual([2 * tables.length, 1]);
});

test.each(["INVALID_ARGUMENT", "FAILED_PRECONDITION"])("replaces a stream that ends with a bare %s", async (code) => {
  const { fake, rest } = await halfway();
  const [old] = fake.model.streams.keys();
  fake.intercept = ({ kind, target }, perform) =>
    kind === "append" && target === old ? { error: { code: status[code], message: "Stream is closed" } } : perform();
  await rest();
  expect(fake.count("createStream")).toBe(2 * tables.length);
});

test("stops if a new stream is refused in the same way", async () => {
  const { fake, sink, next } = await halfway();
  failNext(fake, "append", () => raise(writeError(status.INVALID_ARGUMENT, "Invalid proto schema")), Infinity);
  await expect(persist(() => sink.write(next))).rejects.toThrow(/Invalid proto schema; see docs/);
  expect(fake.count("createStream")).toBe(2 * tables.length);
});

test("waits while queries lag behind what a stream has accepted", async () => {
  const { fake, sink, next, rest } = await halfway();
  for (const name of fake.model.streams.keys()) fake.model.finalize(name);
  await expect(sink.write(next)).rejects.toThrow(TransientError);
  failNext(fake, "query", async (perform) => ({ ...(await perform()), rows: [] }));
  await expect(sink.write(next)).rejects.toThrow(/Queries do not yet see all the rows/);
  await rest();
});

test.each([
  ["append", writeError(status.RESOURCE_EXHAUSTED, "Exceeds 'AppendRows throughput' quota")],
  ["append", writeError(status.INVALID_ARGUMENT, "extra fields: 'fee'", "SCHEMA_MISMATCH_EXTRA_FIELDS")],
  ["createStream", writeError(status.RESOURCE_EXHAUSTED, "Exceeds 'CreateWriteStream requests' quota")],
  ["createStream", writeError(status.NOT_FOUND, "Requested entity was not found", "TABLE_NOT_FOUND")],
  ["patchTable", restError(403, "rateLimitExceeded", "Too many table update operations for this table")],
  ["createTable", restError(403, "quotaExceeded", "Quota exceeded")],
  ["getTable", restError(503, "backendError", "Service unavailable")],
])("outlasts a failing %s: %s", async (kind, error) => {
  const { fake, address } = await startFake();
  failNext(fake, kind, () => raise(error), 4);
  await replayInto(address, history);
  expect(fake.count(kind)).toBeGreaterThan(4);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test.each(["append", "createStream", "patchTable"])("outlasts a server that is silent on %s", async (kind) => {
  const { fake, address } = await startFake({ timeout: "1" });
  failNext(fake, kind, never);
  await replayInto(address, history);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("an append that timed out and lands after its repeat adds nothing", async () => {
  const { fake, rest } = await halfway({ timeout: "1" });
  let late;
  failNext(fake, "append", (perform) => {
    late = perform;
    return never();
  });
  await rest();
  expect(late().error.code).toBe(status.ALREADY_EXISTS);
  expect(storedMessages(fake, tables)).toEqual(messages);
});

test("gives up at once when the process is stopping", async () => {
  const stop = new AbortController();
  const { fake, sink, next } = await halfway({}, { signal: stop.signal });
  failNext(fake, "append", () => stop.abort() ?? never());
  await expect(sink.write(next)).rejects.toMatchObject({ name: "AbortError" });
});

test("a refused row stops the sink with its table, key, column and reason", async () => {
  const { fake, sink, next } = await halfway();
  const { table, row } = messages.findLast((message) => message.row.lltv);
  fake.model.objectionTo = ({ global_sequence }) =>
    global_sequence === row.global_sequence &&
    "Field lltv: STRING(3) has maximum length 3 but got a value with length 18";
  const error = await sink.write(next).catch((thrown) => thrown);
  expect([error.name, error.message]).toEqual([
    "BlockrowsError",
    `BigQuery refused the row of ${table} with key ${row.ordering_key} at block ${row.block_num}, column lltv: Field lltv: STRING(3) has maximum length 3 but got a value with length 18; compare the table with \`blockrows setup --print\`.`,
  ]);
});

test.each([
  ["getDataset", restError(403, "accessDenied", "Access Denied: Dataset p:d.")],
  ["createStream", writeError(status.PERMISSION_DENIED, "Access Denied: Table p:d.t.")],
])("a denied %s is not tried again", async (kind, error) => {
  const { fake, address } = await startFake();
  failNext(fake, kind, () => raise(error));
  await expect(replayInto(address, history)).rejects.toThrow(/Access Denied.*docs\/bigquery\.md/);
});

test("without credentials it says so, and is not tried again", async () => {
  const { fake } = await startFake();
  // The client looks for credentials as usual, but finds no file and asks no metadata server, on Google's cloud either.
  gcpMetadata.setGCPResidency(false);
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
  for (const name of ["GOOGLE_APPLICATION_CREDENTIALS", "google_application_credentials"]) vi.stubEnv(name, undefined);
  for (const name of ["HOME", "CLOUDSDK_CONFIG"]) vi.stubEnv(name, scratchFolder());
  vi.stubEnv("BIGQUERY_EMULATOR_HOST", `http://${fake.options["emulator-rest"]}/bigquery/v2`);
  onTestFinished(() => void vi.unstubAllEnvs());
  failNext(fake, "getDataset", () => raise(restError(401, "required", "Login Required.")));
  await expect(openSink({ target: "p/d", options: {} }, history)).rejects.toMatchObject({
    name: "BlockrowsError",
    message: expect.stringMatching(
      /^BigQuery could not read .*Could not load the default credentials.*bigquery\.md\.$/,
    ),
  });
  expect(fake.calls).toHaveLength(1);
});
