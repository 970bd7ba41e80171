import fc from "fast-check";
import { expect, test } from "vitest";
import { hex, orFailure, topic } from "../../../src/sources/rpc/answers.js";
import { Failure } from "../../../src/sources/rpc/failure.js";
import { readLogs } from "../../../src/sources/rpc/log-blocks.js";
import { straightChain } from "../../support/node.js";
import { chainOf, ping } from "./chains.js";

test("hex takes hex digits and nothing else", () => {
  for (let code = 0; code < 0x300; code++) {
    const text = `0x1${String.fromCharCode(code)}`;
    const expected = "0123456789abcdefABCDEF".includes(text[3]) ? text.toLowerCase() : expect.any(Failure);
    expect(orFailure(() => hex(text, "value"))).toEqual(expected);
  }
});

test("topics that end alike are each checked, and never mistaken for one another", () => {
  const start = fc.stringMatching(/^[01aAg]{2}$/);
  const property = fc.property(fc.array(start), (starts) => {
    for (const text of starts.map((digits) => `0x${digits.padEnd(64, "7")}`)) {
      expect(orFailure(() => topic(text))).toEqual(text.includes("g") ? expect.any(Failure) : text.toLowerCase());
    }
  });
  fc.assert(property, { seed: 1 });
});

test("any JSON in any field of a log is read or refused, and never crashes", () => {
  const block = straightChain(chainOf(1, () => [ping()]));
  const [log] = block.logs;
  const spoilt = fc
    .tuple(fc.constantFrom(...Object.keys(log)), fc.jsonValue())
    .map(([field, value]) => ({ ...log, [field]: value }));
  const reply = fc.oneof(fc.jsonValue(), fc.array(fc.oneof(spoilt, fc.jsonValue()), { maxLength: 2 }));
  fc.assert(
    fc.property(reply, (value) => {
      const blocks = orFailure(() => readLogs(value, {}, 0, block));
      if (blocks instanceof Failure) return;
      for (const { data, logIndex } of blocks.flatMap(({ logs }) => logs))
        expect(`${data} ${logIndex}`).toMatch(/^0x[\da-f]* \d+$/);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
