import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { SlabWriter } from "../../src/sinks/bigquery/slab-writer.js";

const repeated = fc.tuple(
  fc.oneof(fc.string({ unit: "binary", maxLength: 4 }), fc.string({ maxLength: 2 })),
  fc.constantFrom(1, 32, 127, 128, 16_384, 90_000),
);
const value = fc.oneof(
  fc.tuple(fc.constant("uint32"), fc.nat()),
  fc.tuple(fc.constant("int64"), fc.maxSafeInteger()),
  fc.tuple(fc.constant("bool"), fc.boolean()),
  fc.tuple(
    fc.constant("string"),
    repeated.map(([text, times]) => text.repeat(times)),
  ),
);

test("gives the bytes of protobufjs, and later messages leave earlier ones alone", () => {
  const slab = new SlabWriter();
  const encode = (writer, values) => values.reduce((to, [type, item]) => to[type](item), writer).finish();
  fc.assert(
    fc.property(fc.array(fc.array(value)), (messages) => {
      const encoded = messages.map((values) => encode(slab, values));
      const expected = messages.map((values) => encode(protobuf.Writer.create(), values));
      expect(encoded.map((bytes, i) => Buffer.compare(bytes, expected[i]))).toEqual(messages.map(() => 0));
    }),
    { seed: 1, numRuns: 60 },
  );
});
