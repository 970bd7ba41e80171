// Random messages of a table, for property tests of the encodings.
import fc from "fast-check";

export const wide = fc.integer({ min: 0, max: 2 ** 48 - 1 });
export const hash = `0x${"ab".repeat(32)}`;

function valueFor({ kind, type, list }) {
  const [, unsigned, bits] = type.match(/^(u?)int(\d+)$/) ?? [];
  const range = unsigned ? { min: 0, max: 2 ** bits - 1 } : { min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 };
  const item = {
    text: () => (type === "string" ? fc.string({ unit: "binary" }) : fc.constant(hash)),
    decimal: () => fc.bigInt({ min: 0n }).map(String),
    number: () => fc.integer(range),
    boolean: () => fc.boolean(),
  }[kind]();
  return fc.option(list ? fc.array(item, { maxLength: 3 }) : item);
}

export const messageFor = (table) =>
  fc
    .record({
      undo: fc.boolean(),
      row: fc.record({
        key: fc.constant("key"),
        block: fc.record({ number: wide, hash: fc.constant(hash), timestamp: wide }),
        index: fc.nat(),
        values: fc.option(fc.tuple(...table.columns.map(valueFor))),
        restored: fc.boolean(),
      }),
      stream: fc.option(fc.record({ id: fc.uuid(), offset: wide, commitOffset: wide }), { nil: undefined }),
    })
    .map(({ undo, row, stream }) => ({
      action: undo ? "UNDO" : "APPLY",
      row: { ...row, table },
      lastValidGlobalSequence: undo ? "7".repeat(39) : undefined,
      stream,
    }));
