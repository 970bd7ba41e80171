import fc from "fast-check";
import { decodeEventLog, encodeAbiParameters, pad, parseAbi, parseAbiParameters, toEventSelector, toHex } from "viem";
import { describe, expect, test } from "vitest";
import { BUILT_IN_MODULES } from "../../src/modules/built-in.js";
import { eventReader, resultReader } from "../../src/modules/kit/abi-reader.js";
import { MalformedAbiError } from "../../src/modules/kit/abi-words.js";

const hexOf = (size) =>
  fc.uint8Array(size ? { minLength: size, maxLength: size } : { maxLength: 80 }).map((bytes) => toHex(bytes));

function arbitraryOf(parameter) {
  const [, item, length] = /^(.*)\[(\d*)\]$/.exec(parameter.type) ?? [];
  if (item)
    return fc.array(arbitraryOf({ ...parameter, type: item }), {
      minLength: Number(length),
      maxLength: Number(length) || 3,
    });
  if (parameter.components) return recordOf(parameter.components);
  if (parameter.type === "bool") return fc.boolean();
  if (parameter.type === "string") return fc.string({ unit: "grapheme" });
  if (parameter.type === "address") return hexOf(20);
  const size = Number(/\d*$/.exec(parameter.type)[0]);
  if (parameter.type.startsWith("bytes")) return hexOf(size);
  const span = 2n ** BigInt(size);
  const min = parameter.type.startsWith("u") ? 0n : -span / 2n;
  return fc.bigInt({ min, max: min + span - 1n }).map((value) => (size <= 48 ? Number(value) : value));
}

const recordOf = (parameters) =>
  fc.record(Object.fromEntries(parameters.map((one) => [one.name, arbitraryOf(one)])), { noNullPrototype: true });

function encode(event, args) {
  const encodeAll = (inputs) =>
    encodeAbiParameters(
      inputs,
      inputs.map(({ name }) => args[name]),
    );
  const indexed = event.inputs.filter((input) => input.indexed);
  return {
    topics: [toEventSelector(event), ...indexed.map((input) => encodeAll([input]))],
    data: encodeAll(event.inputs.filter((input) => !input.indexed)),
  };
}

const events = BUILT_IN_MODULES.flatMap(({ contracts }) => contracts.flatMap(({ abi }) => abi)).filter(
  ({ type }) => type === "event",
);

test("every event of every module reads back what viem encoded", () => {
  expect(events.length).toBeGreaterThan(30);
  for (const event of events) {
    const read = eventReader(event);
    const property = fc.property(recordOf(event.inputs), (args) => {
      const { topics, data } = encode(event, args);
      expect(read(topics, data)).toEqual(args);
    });
    fc.assert(property, { seed: 1, numRuns: 5 });
  }
});

test("nested and dynamic results read back what viem encoded", () => {
  const outputs = parseAbiParameters(
    "(int24 a, bytes b, (string c, uint8[2] d)[] e) f, bytes4[] g, string[2] h, int200 i",
  );
  const property = fc.property(recordOf(outputs), (values) => {
    expect(resultReader(outputs)(encodeAbiParameters(outputs, Object.values(values)))).toEqual(values);
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});

test("a damaged log is refused, or read as viem reads it", () => {
  const damage = fc.record({ at: fc.nat(), digit: fc.constantFrom(..."01f"), cut: fc.boolean() });
  const sample = fc
    .constantFrom(...events)
    .chain((event) => fc.tuple(fc.constant(event), recordOf(event.inputs), damage));
  const plain = (value) =>
    JSON.parse(JSON.stringify(value ?? {}, (_, item) => (typeof item === "bigint" ? `${item}n` : item)).toLowerCase());
  const property = fc.property(sample, ([event, args, { at, digit, cut }]) => {
    const { topics, data: whole } = encode(event, args);
    fc.pre(whole.length > 2);
    const place = 2 + (at % (whole.length - 2));
    const data = cut ? whole.slice(0, place - (place % 2)) : whole.slice(0, place) + digit + whole.slice(place + 1);
    let ours;
    try {
      ours = eventReader(event)(topics, data);
    } catch (error) {
      return void expect(error).toBeInstanceOf(MalformedAbiError);
    }
    expect(plain(ours)).toEqual(plain(decodeEventLog({ abi: [event], topics, data }).args));
  });
  fc.assert(property, { seed: 3, numRuns: 600 });
});

test("an integer of every width is read at each power of two, and refused just past its range", () => {
  const powers = Array.from({ length: 256 }, (_, i) => 2n ** BigInt(i));
  for (let bits = 8; bits <= 256; bits += 8) {
    for (const type of [`uint${bits}`, `int${bits}`]) {
      const end = 2n ** BigInt(type.startsWith("u") ? bits : bits - 1);
      const least = type.startsWith("u") ? 0n : -end;
      const reader = resultReader([{ type }]);
      const read = (value) => reader(toHex(BigInt.asUintN(256, value), { size: 32 }));
      const values = powers.flatMap((power) => [power - 1n, power, -power]).filter((one) => one >= least && one < end);
      expect(values.map(read)).toEqual(bits <= 48 ? values.map(Number) : values);
      if (bits < 256) for (const value of [end, least - 1n]) expect(() => read(value)).toThrow(`does not fit ${type}`);
    }
  }
});

describe("a string", () => {
  const [event] = parseAbi(["event Named(string name)"]);
  const nameOf = (bytes) => eventReader(event)([pad("0x1")], encodeAbiParameters([{ type: "bytes" }], [bytes])).name;

  test("that is not UTF-8 gets replacement characters", () => expect(nameOf("0x41ff42")).toBe("A\ufffdB"));
  test("keeps a leading byte order mark", () => expect(nameOf("0xefbbbf41")).toBe("\ufeffA"));
  test("that claims to be huge is refused without reading it", () => {
    const data = encodeAbiParameters(parseAbiParameters("uint256, uint256"), [32n, 2n ** 31n]);
    expect(() => eventReader(event)([pad("0x1")], data)).toThrow("its data is cut short");
  });
});
