// The engine's messages, by reflection, so that the tests share no codec with the package.
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Block { int32 ver = 1; bytes hash = 2; uint64 number = 3; Header header = 5; repeated Trace traces = 10; }
  message Header { bytes parentHash = 1; Timestamp timestamp = 12; }
  message Timestamp { int64 seconds = 1; }
  message Trace { bytes hash = 21; int32 status = 30; Receipt receipt = 31; repeated Call calls = 32; }
  message Call { repeated Log logs = 25; bool stateReverted = 30; }
  message Receipt { repeated Log logs = 4; }
  message Log { bytes address = 1; repeated bytes topics = 2; bytes data = 3; uint32 blockIndex = 6; }
  message RpcCalls { repeated RpcCall calls = 1; }
  message RpcCall { bytes to = 1; bytes data = 2; }
  message RpcResponses { repeated RpcResponse responses = 1; }
  message RpcResponse { bytes raw = 1; bool failed = 2; }`);

const ours = protobuf.loadSync(
  ["database", "records"].map((name) =>
    fileURLToPath(new URL(`../../../proto/substreams/${name}.proto`, import.meta.url)),
  ),
);

export const Block = root.lookupType("Block");
export const BlockRecord = ours.lookupType("BlockRecord");
export const DatabaseChanges = ours.lookupType("DatabaseChanges");

export const bytesOf = (hex) => Buffer.from(hex.slice(2), "hex");
export const hexOf = (bytes) => `0x${Buffer.from(bytes).toString("hex")}`;

/** A recorded block as Firehose has it. Each transaction has a failed twin, whose logs must not count. */
export function firehoseBlock({ number, hash, timestamp, logs }) {
  const traces = new Map();
  for (const { address, topics, data, transactionHash, logIndex } of logs) {
    if (!traces.has(transactionHash))
      traces.set(transactionHash, { hash: bytesOf(transactionHash), receipt: { logs: [] } });
    traces.get(transactionHash).receipt.logs.push({
      address: bytesOf(address),
      topics: topics.map(bytesOf),
      data: data === "0x" ? undefined : bytesOf(data),
      blockIndex: Number(logIndex) || undefined,
    });
  }
  return Block.encode({
    ver: 3,
    hash: bytesOf(hash),
    number,
    header: { timestamp: { seconds: timestamp } },
    traces: [...traces.values()].flatMap((trace) => [2, 1].map((status) => ({ ...trace, status }))),
  }).finish();
}

/** Serves `rpc.eth_call` from `answer(to, data)`, which gives null for a revert. */
export function answerCalls(request, answer) {
  const { calls } = root.lookupType("RpcCalls").decode(request);
  const responses = calls
    .map(({ to, data }) => answer(hexOf(to), hexOf(data)))
    .map((result) => (result === null ? { failed: true } : { raw: bytesOf(result) }));
  return root.lookupType("RpcResponses").encode({ responses }).finish();
}
