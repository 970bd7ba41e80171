import fc from "fast-check";
import { expect, test } from "vitest";
import { Event } from "../../src/gen/events_pb.js";
import { TABLES } from "../../src/gen/tables.js";
import { headToJson, messageToJson } from "../../src/rows/json.js";
import { headToProtobuf, messageToProtobuf } from "../../src/rows/protobuf.js";
import { hash, messageFor, wide } from "../support/any-message.js";

test.each(TABLES)("the generated code reads of $name what the JSON line says", (table) => {
  const agree = (message, stamp) => {
    const { row, ...rest } = JSON.parse(messageToJson(message, stamp));
    const fields = Object.entries(row).map(([name, value]) => [name, Array.isArray(value) ? { values: value } : value]);
    const expected = Event.fromJson({ ...rest, [table.name]: Object.fromEntries(fields) });
    expect(Event.fromBinary(messageToProtobuf(message, stamp)).toJson()).toEqual(expected.toJson());
  };
  const stamps = fc.record({ chainId: wide, createdAt: wide });
  fc.assert(fc.property(messageFor(table), stamps, agree), { seed: 1, numRuns: 40 });
});

test("a HEAD has the same fields in both encodings", () => {
  const head = {
    streamId: "s",
    chainId: 143,
    tables: ["a", "b"],
    block: { number: 20, hash, timestamp: 1_700_000_000 },
    finalized: 18,
    lastOffset: 2 ** 40,
    openingOffset: 3,
    distrusted: ["k"],
    sentAt: 1_700_000_000_123,
  };
  const expected = {
    action: "HEAD",
    stream_id: "s",
    head: {
      chain_id: 143,
      tables: ["a", "b"],
      block_num: 20,
      block_hash: hash,
      timestamp: 1_700_000_000,
      finalized_block_num: 18,
      last_offset: 2 ** 40,
      opening_offset: 3,
      distrusted_keys: ["k"],
      sent_at: 1_700_000_000_123,
    },
  };
  expect(JSON.parse(headToJson(head))).toEqual(expected);
  expect(Event.fromBinary(headToProtobuf(head))).toEqual(Event.fromJson(expected));
});
