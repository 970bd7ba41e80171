// Everything that a node says passes through here, and leaves checked and in lower case.
import type { BlockHeader } from "../../rows/row.js";
import { asFailure, Failure } from "./failure.js";
import type { RpcCall } from "./wire.js";

const LOWER_HEX = /^0x[\da-f]*$/;
const HASH_LENGTH = 66;

export interface LinkedHeader extends BlockHeader {
  readonly parentHash: string;
}

export function toQuantity(value: number): string {
  return `0x${value.toString(16)}`;
}

export function malformed(what: string): never {
  throw new Failure("bad_answer", `sent a malformed ${what}`);
}

export function resultOf(reply: unknown): unknown {
  if (reply instanceof Failure) throw reply;
  return reply;
}

/** Keeps one call's failure from spoiling the rest of its batch. */
export function orFailure<T>(read: () => T): T | Failure {
  try {
    return read();
  } catch (error) {
    return asFailure(error);
  }
}

/** Some nodes send JSON numbers. */
export function quantity(value: unknown, what: string): number {
  const number = typeof value === "number" || (typeof value === "string" && value) ? Number(value) : -1;
  return Number.isSafeInteger(number) && number >= 0 ? number : malformed(what);
}

/** The length is left to the decoder, whose error names the log. */
export function hex(value: unknown, what: string): string {
  if (typeof value !== "string") malformed(what);
  if (LOWER_HEX.test(value)) return value;
  const lower = value.toLowerCase();
  return LOWER_HEX.test(lower) ? lower : malformed(what);
}

export function blockHash(value: unknown): string {
  const hash = hex(value, "block hash");
  return hash.length === HASH_LENGTH ? hash : malformed("block hash");
}

export function headerCall(block: number | "latest" | "finalized"): RpcCall {
  return ["eth_getBlockByNumber", typeof block === "number" ? toQuantity(block) : block, false];
}

export function readHeader(reply: unknown, block: number | "latest" | "finalized"): LinkedHeader {
  const fields = resultOf(reply) as Record<string, unknown> | null;
  if (fields === null) throw new Failure("missing_block", `does not have block ${block}`);
  const number = quantity(fields.number, "block number");
  if (typeof block === "number" && number !== block)
    throw new Failure("bad_answer", `sent block ${number} for ${block}`);
  const timestamp = quantity(fields.timestamp, "block timestamp");
  return { number, hash: blockHash(fields.hash), timestamp, parentHash: blockHash(fields.parentHash) };
}

export function plainHeader({ number, hash, timestamp }: BlockHeader): BlockHeader {
  return { number, hash, timestamp };
}

export function otherBranch(block: number): Failure {
  return new Failure("missing_block", `is on another branch at block ${block}`);
}
