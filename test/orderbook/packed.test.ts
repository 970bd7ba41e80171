import fc from "fast-check";
import { concat, toHex } from "viem";
import { expect, test } from "vitest";
import { filledBands, readBookRecords, readTradeRecords } from "../../src/modules/orderbook/spot/packed.js";
import { BlockrowsError } from "../../src/support/errors.js";
import { fill, live } from "./exchange.js";

const SEEDED = { seed: 7, numRuns: 300 };
const wide = (bits) => fc.bigInt({ min: 0n, max: 2n ** BigInt(bits) - 1n });
const small = (bits) => wide(bits).map(Number);

const common = {
  maker: small(40),
  slot: small(8),
  side: fc.constantFrom("bid", "ask"),
  price: small(32),
  size: wide(96),
  id: wide(64),
  operation: small(8),
  outcome: small(5),
  fee: small(24),
};

function asRead({ maker, id, operation, fee, ...same }) {
  return { makerId: maker, orderId: id, operationIndex: operation, makerFeePps: fee, ...same };
}

test("reads back every field of any book records", () => {
  const records = fc.array(fc.record({ ...common, minSizeAfter: small(32) }), { minLength: 1 });
  fc.assert(
    fc.property(records, (all) => {
      const expected = all.map(({ minSizeAfter, ...rest }) => ({
        ...asRead(rest),
        kind: "live",
        minSizeAfterBlock: minSizeAfter,
      }));
      expect(readBookRecords(concat(all.map(live)), "D")).toEqual(expected);
    }),
    SEEDED,
  );
});

test("reads back every field of any trade records", () => {
  const own = { left: wide(96), trade: wide(64), passive: fc.boolean(), last: fc.boolean(), replaced: small(8) };
  fc.assert(
    fc.property(fc.array(fc.record({ ...common, ...own }), { minLength: 1 }), (all) => {
      const payload = concat(all.map(fill));
      expect(readTradeRecords(payload, "D")).toEqual(
        all.map(({ left, trade, last, replaced, ...rest }) => ({
          ...asRead(rest),
          updatedSize: left,
          tradeId: trade,
          matchEnd: last,
          replacementSlot: replaced,
        })),
      );
      expect(filledBands(payload)).toEqual(
        all.filter(({ passive }) => passive).map(({ id }) => Number(id % 2n ** 32n)),
      );
    }),
    SEEDED,
  );
});

test.each([
  { read: readBookRecords, size: 39, unused: { C: 0b01111110, D: 0b01000000 }, reserved: [0, 0] },
  { read: readTradeRecords, size: 64, unused: { C: 0b11111000, D: 0 }, reserved: [48, 56] },
])("accepts records of $size random bytes only where the layout allows them", ({ read, size, unused, reserved }) => {
  const sparse = fc.oneof({ weight: 8, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: small(8) });
  const length = fc.oneof(fc.constantFrom(size, 2 * size), fc.nat(3 * size));
  const payloads = length.chain((n) => fc.array(sparse, { minLength: n, maxLength: n }));
  const outcomes = new Set();
  fc.assert(
    fc.property(payloads, fc.constantFrom("C", "D"), (bytes, revision) => {
      const forbidden = (at) => (at === 6 ? unused[revision] : at >= reserved[0] && at < reserved[1] ? 0xff : 0);
      const valid = bytes.length % size === 0 && bytes.every((byte, i) => !(byte & forbidden(i % size)));
      const reading = () => read(toHex(Uint8Array.from(bytes)), revision);
      if (valid) expect(reading()).toHaveLength(bytes.length / size);
      else expect(reading).toThrow(BlockrowsError);
      outcomes.add(valid);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
  expect(outcomes.size).toBe(2);
});
