import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { SlabWriter } from "../../src/sinks/slab-writer.js";

const repeated = fc.tuple(
  fc.oneof(fc.string({ unit: "binary", maxLength: 4 }), fc.string({ maxLength: 2 })),
  fc.constantFrom(1, 32, 127, 128, 16_384, 90_000),
);
const scalar = fc.oneof(
  fc.tuple(fc.constant("uint32"), fc.nat()),
  fc.tuple(fc.constant("int64"), fc.maxSafeInteger()),
  fc.tuple(fc.constant("bool"), fc.boolean()),
  fc.tuple(
    fc.constant("bytes"),
    repeated.map(([text, times]) => Buffer.from(text.repeat(times))),
  ),
  fc.tuple(
    fc.constant("string"),
    repeated.map(([text, times]) => text.repeat(times)),
  ),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.tuple(fc.constant("message"), fc.array(tie("value"), { maxLength: 3 }))),
}));

const write = (writer, values) =>
  values.reduce((to, [type, item]) => (type === "message" ? write(to.fork(), item).ldelim() : to[type](item)), writer);

test("gives the bytes of protobufjs, and later messages leave earlier ones alone", () => {
  const slab = new SlabWriter();
  const encode = (writer, values) => write(writer, values).finish();
  fc.assert(
    fc.property(fc.array(fc.array(value)), (messages) => {
      const encoded = messages.map((values) => encode(slab, values));
      const expected = messages.map((values) => encode(protobuf.Writer.create(), values));
      expect(encoded.map((bytes, i) => Buffer.compare(bytes, expected[i]))).toEqual(messages.map(() => 0));
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a reset leaves nothing of a half-written message", () => {
  const slab = new SlabWriter().string("half").fork().string("written");
  expect([...slab.reset().fork().uint32(7).ldelim().finish()]).toEqual([1, 7]);
});
