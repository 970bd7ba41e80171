import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readBody } from "../../../src/sources/rpc/body.js";
import { OversizeError } from "../../../src/sources/rpc/transport.js";

function streamOf(text, chunkBytes) {
  const bytes = Buffer.from(text);
  const starts = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, i) => i * chunkBytes);
  return Readable.from(starts.map((start) => bytes.subarray(start, start + chunkBytes)));
}

test("answers that arrive together and wait keep their own text, whatever length they announced", async () => {
  const answer = fc.record({
    text: fc.tuple(fc.string({ unit: "grapheme" }), fc.nat(3000)).map(([unit, times]) => unit.repeat(times)),
    chunkBytes: fc.integer({ min: 500, max: 9000 }),
    announced: fc.nat(20_000),
  });
  const property = fc.asyncProperty(fc.array(answer, { maxLength: 6 }), async (answers) => {
    const bodies = await Promise.all(
      answers.map(({ text, chunkBytes, announced }) => readBody(streamOf(text, chunkBytes), announced, 2 ** 20)),
    );
    expect(bodies.map((body) => body.takeText())).toEqual(answers.map(({ text }) => text));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("an answer may reach its limit, and not pass it", async () => {
  expect((await readBody(streamOf("12345", 2), 0, 5)).takeText()).toBe("12345");
  await expect(readBody(streamOf("123456", 2), 2 ** 40, 5)).rejects.toBeInstanceOf(OversizeError);
});
