import { describe, expect, test } from "vitest";
import { foldChain } from "../support/fold.js";
import { loadRecording } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

describe("the recording of the real contracts", () => {
  const recording = loadRecording("morpho");

  test("gives what the getters say at every block", async () => {
    expectRowsToEqualTruth((await foldChain(recording)).messages, recording);
  });

  test.each([1, 7])("gives the same rows when extracted %i blocks at a time", async (blocksAtOnce) => {
    expect((await foldChain(recording, { blocksAtOnce })).messages).toEqual((await foldChain(recording)).messages);
  });
});
