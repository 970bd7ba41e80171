import { expect, test } from "vitest";
import { shapeOf } from "../../src/rows/shape.js";

const HOSTILE = '"]; throw 1; //\n\\';
const column = (name, kind, type, list = false) => ({ name, kind, type, list, number: 1, meaning: "" });
const shape = shapeOf({
  index: 1,
  name: "things",
  orderingKey: "thing:<id>",
  meaning: "",
  columns: [
    column("amount", "decimal", "uint256"),
    column("change", "decimal", "int256"),
    column("amounts", "decimal", "uint256", true),
    column(HOSTILE, "boolean", "bool"),
  ],
});

test("writes integers as text, keeps zero and false, and gives null for what is unset", () => {
  expect(shape.values({ amount: 0n, change: -5n, amounts: [2n ** 64n], [HOSTILE]: false })).toEqual([
    "0",
    "-5",
    ["18446744073709551616"],
    false,
  ]);
  expect(shape.values({})).toEqual([null, null, null, null]);
});

test("refuses an unsigned column below zero", () => {
  expect(() => shape.values({ amount: -1n })).toThrow("things.amount would be -1");
});

test("compares lists by their items, and tells empty from unset", () => {
  expect(shape.sameColumns({ amounts: [1n, 2n] }, shape.copy({ amounts: [1n, 2n] }))).toBe(true);
  expect(shape.sameColumns({ amounts: [1n, 2n] }, { amounts: [1n, 3n] })).toBe(false);
  expect(shape.sameColumns({ amounts: [] }, {})).toBe(false);
  expect(shape.sameColumns({}, { amounts: [] })).toBe(false);
});
