// What the tests of every lending protocol share.
import { encodeFunctionData, encodeFunctionResult, parseAbiItem } from "viem";
import { expect, test } from "vitest";
import { Folder } from "../../src/fold/folder.js";
import { Memory } from "../../src/fold/memory.js";
import { resolve } from "../../src/modules/kit/reading.js";
import { extractChain, foldChain } from "./fold.js";
import { expectRowsToEqualTruth } from "./truth.js";

/** The columns in which the fold's state after a block differs from what the modules' readers give. */
export function differencesFromGetters({ project, folder, memory }, chain, block) {
  const differences = [];
  for (const { module, contracts } of project.modules) {
    for (const reader of module.readers) {
      for (const [id, entity] of memory.backingOf(reader.table)) {
        const context = { id, block, contracts, chainId: project.manifest.chainId, state: folder.state };
        const { number } = reader.asOf?.(entity, context) ?? block;
        const answer = (calls) => calls.map(({ to, data }) => chain.answer(to, data, number));
        for (const [column, value] of Object.entries(resolve(reader.read(entity, context), answer))) {
          if (String(value) !== String(entity[column])) differences.push(`${id} ${column}`);
        }
      }
    }
  }
  return differences;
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
      const differences = differencesFromGetters({ project, folder, memory }, recording, record.header);
      expect(differences, `block ${record.header.number}`).toEqual([]);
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
