import fc from "fast-check";
import { expect, test } from "vitest";
import { packInPieces, unpackCommits } from "../../src/rows/packed.js";
import { toyTable } from "../support/toy.js";

function commitOf(size, number) {
  const block = { number, hash: `a${number}`, timestamp: number };
  const rowAt = (_, index) => ({ table: toyTable, key: `toy:${index}`, block, index, values: null, restored: false });
  return { block, rows: Array.from({ length: size }, rowAt), createdAt: number };
}

test("pieces hold every commit whole and in order", () => {
  const property = fc.property(fc.array(fc.nat(150)), (sizes) => {
    const commits = sizes.map(commitOf);
    expect(packInPieces(commits).flatMap((piece) => unpackCommits(piece, [toyTable]))).toEqual(commits);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
