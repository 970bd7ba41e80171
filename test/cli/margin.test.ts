// The lending protocols through the command line, against a node on loopback.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readJsonLines, runCli, scratchFolder } from "../support/cli.js";
import { foldChain } from "../support/fold.js";
import { TestNode } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

const recordings = Object.fromEntries(
  ["morpho", "aave-v3", "aave-v4", "compound-v3"].map((name) => [name, loadRecording(name)]),
);

async function replay(chain, { flags = [], onCall = undefined } = {}) {
  const node = new TestNode(chain, { allFinal: true, onCall });
  const url = await node.listen();
  onTestFinished(() => node.close());
  const folder = scratchFolder();
  const [manifest, output] = [join(folder, "manifest.json"), join(folder, "rows.jsonl")];
  writeFileSync(manifest, JSON.stringify(chain.manifest));
  const range = ["--from", chain.blocks[0].number, "--to", chain.blocks.at(-1).number];
  const result = await runCli([
    "replay",
    "--manifest",
    manifest,
    "--rpc",
    url,
    ...range,
    "--sink",
    `jsonl:${output}`,
    ...flags,
  ]);
  return { ...result, node, messages: result.code === 0 ? readJsonLines(output) : [] };
}

test.each([
  ["aave-v4", 0],
  ["aave-v3", 900],
  ["compound-v3", 1700],
])("a replay of %s makes at most %i calls, in at most 60 requests", async (name, calls) => {
  const { node, messages } = await replay(recordings[name]);
  expectRowsToEqualTruth(messages, recordings[name]);
  expect(node.calls.eth_call ?? 0).toBeLessThanOrEqual(calls);
  expect(node.requests).toBeLessThanOrEqual(60);
});

test("the operator is told which hub to add, and the replay goes on", async () => {
  const recording = recordings["aave-v4"];
  const [missing, ...contracts] = recording.manifest.contracts;
  const { code, stderr } = await replay({ ...recording, manifest: { ...recording.manifest, contracts } });
  expect(stderr).toContain(`on hub ${missing.address}, so their hub columns are unset: add that hub`);
  expect(code).toBe(0);
});

describe("all protocols on one chain", () => {
  const parts = Object.values(recordings);
  // The headers are those of the longest recording, Aave v3's, whose totals depend on their times.
  const chain = {
    manifest: { chainId: 31337, contracts: parts.flatMap(({ manifest }) => manifest.contracts) },
    blocks: recordings["aave-v3"].blocks.map((block) => ({
      ...block,
      logs: parts
        .flatMap(({ blocks }) => blocks.find(({ number }) => number === block.number)?.logs ?? [])
        .map((log, i) => ({ ...log, logIndex: `0x${i.toString(16)}` })),
    })),
    answer: (...call) => parts.reduce((answer, part) => answer ?? part.answer(...call), null),
  };
  const unnumbered = (messages) => messages.map(({ row: { index, global_sequence, ...row } }) => row);

  test("share one dense index a block, and no log is fetched twice", async () => {
    const [filters, fetched] = [[], []];
    const { messages } = await replay(chain, {
      onCall({ method, params }, answer) {
        const result = answer();
        if (method === "eth_getLogs") {
          filters.push(params[0]);
          for (const log of result) fetched.push(`${log.blockNumber}:${log.logIndex}`);
        }
        return result;
      },
    });

    const alone = [];
    for (const { manifest } of parts) alone.push(...(await foldChain({ ...chain, manifest })).messages);
    // The sort is stable, and the protocols are in the order of their tables.
    expect(unnumbered(messages)).toEqual(unnumbered(alone.sort((a, b) => a.row.block_num - b.row.block_num)));
    expect(new Set(messages.map(({ table }) => table)).size).toBe(7);
    const indexes = messages.map(({ row }, i) => {
      const previous = messages[i - 1]?.row;
      return previous?.block_num === row.block_num ? previous.index + 1 : 0;
    });
    expect(messages.map(({ row }) => row.index)).toEqual(indexes);

    const listed = chain.manifest.contracts.map(({ address }) => address);
    const listedIn = ({ address }) => listed.filter((one) => address.includes(one)).length;
    // The other requests are for contracts that a range has just revealed.
    expect(new Set(filters.map(listedIn).filter(Boolean))).toEqual(new Set([listed.length]));
    expect(new Set(fetched).size).toBe(fetched.length);
  });

  test("--only keeps one of them", async () => {
    const { messages } = await replay(chain, { flags: ["--only", "compound_v3"] });
    expectRowsToEqualTruth(messages, recordings["compound-v3"]);
    expect(messages.filter(({ table }) => !table.includes("compound_v3"))).toEqual([]);
  });
});
