import { encodeAbiParameters, type Hex } from "viem";
import { resultReader } from "../../modules/kit/abi-reader.js";
import { MalformedAbiError } from "../../modules/kit/abi-words.js";
import type { Call } from "../../modules/kit/reading.js";

/** `aggregate3((address target, bool allowFailure, bytes callData)[])` returns `(bool success, bytes returnData)[]`. */
const AGGREGATE3 = "0x82ad56cb";
const INPUTS = [{ type: "tuple[]", components: [{ type: "address" }, { type: "bool" }, { type: "bytes" }] }] as const;
const readResults = resultReader([
  {
    type: "tuple[]",
    components: [
      { name: "success", type: "bool" },
      { name: "data", type: "bytes" },
    ],
  },
]);

export function encodeAggregate(calls: readonly Call[]): string {
  const tuples = calls.map(({ to, data }) => [to as Hex, true, data as Hex] as const);
  return AGGREGATE3 + encodeAbiParameters(INPUTS, [tuples]).slice(2);
}

/** Gives what each call returned. One that failed is left undefined: its neighbours may have used up its gas. */
export function decodeAggregate(answer: string | null, count: number): (string | undefined)[] {
  try {
    const results = readResults(answer ?? "0x") as { success: boolean; data: string }[];
    return results.length === count ? results.map(({ success, data }) => (success ? data : undefined)) : [];
  } catch (error) {
    if (error instanceof MalformedAbiError) return [];
    throw error;
  }
}
