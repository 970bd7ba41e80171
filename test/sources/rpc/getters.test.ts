import { decodeFunctionData, encodeFunctionResult, multicall3Abi } from "viem";
import { expect, test } from "vitest";
import { addressOf } from "../../support/fold.js";
import { RpcError } from "../../support/node.js";
import { loadRecording } from "../../support/recording.js";
import { setUp } from "./harness.js";

const aave = loadRecording("aave-v3");
const MULTICALL = addressOf(0xca11);
const signal = new AbortController().signal;
const failGetters = (code, message) => (call, answer) => {
  if (call.method === "eth_call") throw new RpcError(code, message);
  return answer();
};

/** The recording with a Multicall3, whose calls viem decodes and encodes. */
function withMulticall(startBlock, deployed = true) {
  const answer = (to, data, block) => {
    if (to !== MULTICALL) return aave.answer(to, data, block);
    expect(block).toBeGreaterThanOrEqual(startBlock);
    if (!deployed) return "0x";
    const result = decodeFunctionData({ abi: multicall3Abi, data }).args[0].map(({ target, callData }) => {
      const returnData = aave.answer(target.toLowerCase(), callData, block);
      return { success: returnData !== null, returnData: returnData ?? "0x" };
    });
    return encodeFunctionResult({ abi: multicall3Abi, functionName: "aggregate3", result });
  };
  return { ...aave, answer, manifest: { ...aave.manifest, multicall3: { address: MULTICALL, startBlock } } };
}

function callOnce(faults, data = "0x12345678") {
  const { clock, source, node } = setUp(faults);
  return clock.run(source.getters.call([{ to: addressOf(1), data, block: node.head }], signal));
}

test("Multicall3 gives the same answers in fewer calls", async () => {
  const [direct, packed] = [aave, withMulticall(3)].map((recording) => setUp({ allFinal: true }, { recording }));
  await direct.replay();
  await packed.replay();
  expect(packed.node.calls.eth_call).toBeLessThan(direct.node.calls.eth_call / 2);
});

test("calls go one by one where Multicall3 is missing", () =>
  setUp({ allFinal: true }, { recording: withMulticall(0, false) }).replay());

test("a node without EIP-1898 is asked by number", () =>
  setUp({ allFinal: true, noHashPins: true }, { recording: aave }).replay());

test("asked by number, a block of another branch gets no answer", async () => {
  const { clock, source, node } = setUp({ noHashPins: true });
  const block = { ...node.head, hash: `0x${"1".repeat(64)}` };
  await expect(
    clock.run(source.getters.call([{ to: addressOf(1), data: "0x12345678", block }], signal)),
  ).rejects.toThrow("after 60 s");
});

test("code is read with eth_getCode", async () => {
  expect(await callOnce({}, "code")).toEqual(["0x"]);
});

test.for([
  [3, "execution reverted: rate limit of the vault"],
  [-32000, "execution reverted"],
  [-32000, "invalid opcode: INVALID"],
  [-32003, "EVM error: InvalidFEOpcode"],
])("%i %s is a revert", async ([code, message]) => {
  expect(await callOnce({ onCall: failGetters(code, message) })).toEqual([null]);
});

test.for([
  [-32603, "internal error"],
  [-32000, "execution aborted (timeout = 5s)"],
  [-32000, "header not found"],
])("%i %s is never an answer", async ([code, message]) => {
  await expect(callOnce({ onCall: failGetters(code, message) })).rejects.toThrow(message);
});

test("a node without old state is told from an outage, even in a run", async () => {
  const world = setUp({ onCall: failGetters(-32000, "missing trie node 5a1f (path )") }, { giveUpAfterMs: Infinity });
  await expect(world.start().ended()).rejects.toThrow(
    'RPC endpoint 1 (a) refused eth_call with "missing trie node 5a1f (path )", after 10 s of trying: it has pruned blocks that are needed, so use an archive node.',
  );
});

test("an archive node among the endpoints is enough", () =>
  setUp([{ allFinal: true, onCall: failGetters(-32000, "missing trie node") }, { allFinal: true }]).replay());
