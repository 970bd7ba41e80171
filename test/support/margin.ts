// What the tests of every lending protocol share.
import { encodeFunctionData, encodeFunctionResult, parseAbiItem } from "viem";
import { expect, test } from "vitest";
import { Folder } from "../../src/fold/folder.js";
import { Memory } from "../../src/fold/memory.js";
import { verifyState } from "../../src/verify/verify-state.js";
import { extractChain, foldChain } from "./fold.js";
import { expectRowsToEqualTruth } from "./truth.js";

/** The report of `verify` on a fold's state after a block, with the chain's recorded answers in place of a node. */
export function verifyFolded({ project, folder, memory }, chain, block) {
  const call = async (calls) => calls.map(({ to, data, block }) => chain.answer(to, data, block.number));
  return verifyState({ project, memory, state: folder.state, block }, { call }, new AbortController().signal);
}

export function testAgainstRecording(recording) {
  test("gives what the getters say at every block", async () => {
    expectRowsToEqualTruth((await foldChain(recording)).messages, recording);
  });

  test.each([1, 7])("gives the same rows when extracted %i blocks at a time", async (blocksAtOnce) => {
    expect((await foldChain(recording, { blocksAtOnce })).messages).toEqual((await foldChain(recording)).messages);
  });

  test("agrees with its readers at every block", async () => {
    const { project, records } = await extractChain(recording);
    const memory = new Memory();
    const folder = new Folder(project, { backingOf: memory.backingOf, notify() {} });
    for (const record of records) {
      folder.fold(record);
      const { differences, tables } = await verifyFolded({ project, folder, memory }, recording, record.header);
      expect(differences, `block ${record.header.number}`).toEqual([]);
      expect(tables.filter(({ unchecked }) => Object.keys(unchecked).some((why) => why !== "no getter"))).toEqual([]);
    }
  });
}

/** The chain with one contract's `startBlock` moved. */
export function startingAt(chain, address, startBlock) {
  const contracts = chain.manifest.contracts.map((entry) =>
    entry.address === address ? { ...entry, startBlock } : entry,
  );
  return { ...chain, manifest: { ...chain.manifest, contracts } };
}

export const NEVER_CREATED = /is used, but its creation was never seen: set each startBlock at or before/;

/** Answers the calls listed as `[to, signature, args, result, fromBlock = 0]`, where the last entry that applies wins. */
export function answersOf(entries) {
  const encoded = entries.map(([to, signature, args, result, fromBlock = 0]) => {
    const abi = [parseAbiItem(`function ${signature}`)];
    return { to, fromBlock, data: encodeFunctionData({ abi, args }), answer: encodeFunctionResult({ abi, result }) };
  });
  return (to, data, block) =>
    encoded.findLast((entry) => entry.to === to && entry.data === data && entry.fromBlock <= block)?.answer ?? null;
}

/** The keys that got a row in a block. */
export function keysAt({ messages }, block) {
  return messages.filter(({ row }) => row.block_num === block).map(({ row }) => row.ordering_key);
}
