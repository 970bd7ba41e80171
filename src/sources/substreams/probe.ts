// The protocol has no call for the head, a header or the chain id. A module of a few bytes without stores gives them at
// once, whatever the package is: in development mode, the engine sends every block.
import { type BlockScopedData, Request } from "@substreams/core/proto";
import type { BlockHeader } from "../../rows/row.js";
import { decodeAnswers, encodeCalls } from "../../spkg/eth-call.js";
import { encode, moduleOf, SECTION, type Section, vector } from "../../spkg/wasm.js";
import { TransientError } from "../../support/errors.js";
import type { Heights } from "../source.js";
import { type Endpoint, headerOf } from "./endpoint.js";
import { hex } from "./hex.js";

/** A negative start counts back from the head. */
const BELOW_HEAD = -1n;
const GET_CHAIN_ID = "0x3408e470";

export async function probeHeights(endpoint: Endpoint, signal: AbortSignal): Promise<Heights> {
  const head = await nthBlock(2, endpoint, probeRequest({ startBlockNum: BELOW_HEAD }), signal);
  return { head: headerOf(head).number, finalized: Number(head.finalBlockHeight) };
}

/** The block must be final. */
export async function probeHeader(endpoint: Endpoint, block: number, signal: AbortSignal): Promise<BlockHeader> {
  const range = { startBlockNum: BigInt(block), stopBlockNum: BigInt(block + 1), finalBlocksOnly: true };
  const header = headerOf(await nthBlock(1, endpoint, probeRequest(range), signal));
  if (header.number === block) return header;
  throw new TransientError(`The Substreams endpoint gave block ${header.number} for block ${block}.`);
}

/** Asks Multicall3, and gives nothing where there is none. */
export async function probeChainId(endpoint: Endpoint, multicall3: string, signal: AbortSignal) {
  const calls = encodeCalls([{ to: multicall3, data: GET_CHAIN_ID }], hex);
  const { output } = await nthBlock(1, endpoint, probeRequest({ startBlockNum: BELOW_HEAD }, calls), signal);
  const [answer] = decodeAnswers(output?.mapOutput?.value ?? new Uint8Array(), hex);
  return answer?.length === 66 ? Number(answer) : undefined;
}

async function nthBlock(
  n: number,
  endpoint: Endpoint,
  request: Request,
  signal: AbortSignal,
): Promise<BlockScopedData> {
  let seen = 0;
  for await (const message of endpoint.stream(request, signal)) {
    if (message.case === "blockScopedData" && ++seen === n) return message.value;
  }
  throw new TransientError("The Substreams endpoint ended a stream before its first blocks.");
}

function probeRequest(range: Partial<Request>, calls?: Uint8Array): Request {
  const name = "map_probe";
  const type = "proto:google.protobuf.Empty";
  const module = {
    name,
    kind: { case: "kindMap", value: { outputType: type } } as const,
    output: { type },
    inputs: [{ input: { case: "source", value: { type: "sf.substreams.v1.Clock" } } as const }],
    binaryEntrypoint: name,
  };
  const binary = { type: "wasm/rust-v1", content: probeBinary(name, calls) };
  return new Request({ ...range, outputModule: name, modules: { modules: [module], binaries: [binary] } });
}

// WebAssembly's codes for types, and for kinds of import and export.
const I32 = 0x7f;
const FUNCTION_TYPE = 0x60;
const FUNCTION = 0;
const MEMORY = 2;
// Its instructions. A load has its alignment and offset.
const CONST = 0x41;
const CALL = 0x10;
const END = 0x0b;
const LOAD = [0x28, 2, 0];
// Addresses in the probe's memory.
const RESULT_AT = 0;
const CALLS_AT = 8;
const HEAP_AT = 1024;

/** A module whose entry point does nothing, or makes the calls and outputs their answers. `alloc` has one buffer. */
function probeBinary(entryPoint: string, calls: Uint8Array | undefined): Uint8Array {
  // Positions in `types`.
  const allocType = 0;
  const twoArguments = 1;
  const threeArguments = 2;
  const imports = calls
    ? [
        ["rpc", "eth_call", FUNCTION, threeArguments],
        ["env", "output", FUNCTION, twoArguments],
      ]
    : [];
  const work = calls && [
    [CONST, CALLS_AT, CONST, calls.length, CONST, RESULT_AT, CALL, 0],
    [CONST, RESULT_AT, LOAD, CONST, RESULT_AT + 4, LOAD, CALL, 1],
  ];
  const types = [
    [FUNCTION_TYPE, 1, I32, 1, I32],
    [FUNCTION_TYPE, 2, I32, I32, 0],
    [FUNCTION_TYPE, 3, I32, I32, I32, 0],
  ];
  const functions = ["alloc", "dealloc", entryPoint].map((name, i) => [name, FUNCTION, imports.length + i]);
  const sections: Section[] = [
    [SECTION.type, vector(types)],
    [SECTION.import, vector(imports)],
    [SECTION.function, vector([allocType, twoArguments, twoArguments])],
    [SECTION.memory, vector([[0, 1]])],
    [SECTION.export, vector([["memory", MEMORY, 0], ...functions])],
    [SECTION.code, vector([[CONST, HEAP_AT], [], work ?? []].map((body) => encode(0, body, END)))],
    [SECTION.data, vector(calls ? [[0, CONST, CALLS_AT, END, calls]] : [])],
  ];
  return moduleOf(sections);
}
