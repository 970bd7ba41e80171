import fc from "fast-check";
import { expect, test } from "vitest";
import { createDecoder } from "../../src/consumer/index.js";
import { lineWriter } from "../../src/consumer/lines.js";
import { Event } from "../../src/gen/events_pb.js";
import { TABLES } from "../../src/gen/tables.js";
import { messageToJson } from "../../src/rows/json.js";
import { messageToProtobuf } from "../../src/rows/protobuf.js";
import { silentLog } from "../../src/support/log.js";
import { messageFor } from "../support/any-message.js";
import { apply, delivery, head, MARKETS } from "./messages.js";

const decode = createDecoder();
const stamp = { chainId: 143, createdAt: 1_700_000_000_000 };
const placed = (message) => ({ ...message, stream: message.stream && { id: "s", offset: 1, commitOffset: 2 ** 47 } });

/** The bytes that the generated classes give for a JSON line. */
function generated({ row = {}, ...rest }) {
  const fields = Object.entries(row).map(([name, value]) => [name, Array.isArray(value) ? { values: value } : value]);
  return Buffer.from(
    Event.fromJson({ ...rest, ...(rest.table && { [rest.table]: Object.fromEntries(fields) }) }).toBinary(),
  );
}

test.each(TABLES)("$name decodes to its JSON line, from the generated encoder, ours and JSON", (table) => {
  const agree = (message) => {
    const line = messageToJson(message, stamp);
    const expected = JSON.parse(line);
    expect(decode({ data: generated(expected) })).toEqual(expected);
    expect(decode({ data: Buffer.from(messageToProtobuf(message, stamp)) })).toEqual(expected);
    expect(decode({ data: Buffer.from(line), attributes: { encoding: "json" } })).toEqual(expected);
  };
  fc.assert(fc.property(messageFor(table).map(placed), agree), { seed: 1, numRuns: 20 });
});

test.each(TABLES)("$name is printed with the fields and the order of its JSON line, from either encoding", (table) => {
  const linesOf = lineWriter(silentLog);
  const agree = (message) => {
    const line = messageToJson(message, stamp);
    const json = { data: Buffer.from(line), attributes: { encoding: "json" } };
    expect(linesOf([{ data: Buffer.from(messageToProtobuf(message, stamp)) }, json])).toBe(`${line}\n${line}\n`);
  };
  fc.assert(fc.property(messageFor(table).map(placed), agree), { seed: 2, numRuns: 10 });
});

test.each([head(0), head(7, { finalized_block_num: 3, opening_offset: 2, distrusted_keys: ["a", "b"] })])(
  "a HEAD keeps the zeros that protobuf leaves out",
  (message) => expect(decode({ data: generated(message) })).toEqual(message),
);

test("a table that is not known gives its envelope, and a column that is not known is skipped", () => {
  const message = apply(1, "k", { market_id: "0x01", fee: "5" });
  const data = generated(message);
  expect(createDecoder([])({ data })).toEqual(apply(1, "k", {}));
  const markets = TABLES.find(({ name }) => name === MARKETS);
  const older = { ...markets, columns: markets.columns.slice(0, 1) };
  expect(createDecoder([older])({ data })).toEqual(apply(1, "k", { market_id: "0x01" }));
});

test("an action that is not known gives nothing", () => {
  expect(decode({ data: generated({ action: "LATER" }) })).toBeUndefined();
});

test("a message that is cut anywhere is unreadable, and keeps what its attributes say", () => {
  const message = apply(4, "k", { fee: "12345" });
  const data = generated(message);
  const attributes = { ...delivery(message).attributes, encoding: "protobuf" };
  const place = { stream_id: "s1", offset: 4, commit_offset: 4 };
  for (let length = 0; length < data.length; length++) {
    const decoded = decode({ data: data.subarray(0, length), attributes, orderingKey: "k" });
    expect(decoded).toMatchObject({
      action: "UNREADABLE",
      table: MARKETS,
      row: { ordering_key: "k", chain_id: 1 },
      ...place,
    });
  }
});

test("no bytes make it throw", () => {
  const survives = (bytes) => [undefined, "UNREADABLE"].includes(decode({ data: Buffer.from(bytes) })?.action);
  fc.assert(fc.property(fc.uint8Array({ maxLength: 60 }), survives), { seed: 1, numRuns: 2000 });
});

test.each([
  [null, "it has no action"],
  [apply(1, "k", { fee: 5 }), "its row has no valid fee"],
  [apply(1, "k", { global_sequence: "7" }), "its row has no valid global_sequence"],
  [apply(1, "k", { chain_id: undefined }), "its row has no valid chain_id"],
  [apply(2, "k", {}, { commit_offset: 1 }), "its stream_id, offset and commit_offset do not fit together"],
  [apply(1, "k", {}, { action: "UNDO" }), "it has no reorg_context"],
  [head(1, { last_offset: "1" }), "its head has no valid last_offset"],
])("malformed JSON is unreadable: %#", (message, reason) => {
  const data = Buffer.from(JSON.stringify(message));
  expect(decode({ data, attributes: { encoding: "json" } })).toMatchObject({ action: "UNREADABLE", reason });
});
