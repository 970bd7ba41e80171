// Everything that a node says passes through here, and leaves checked and in lower case.
import type { BlockHeader } from "../../rows/row.js";
import { asFailure, Failure } from "./failure.js";
import type { RpcCall } from "./wire.js";

/** The same as `0x[0-9a-f]*` and three times as fast, since random digits take no unpredictable branch. */
const LOWER_HEX = /^0x(?=\w*$)[^A-Z_g-z]*$/;
export const WORD_LENGTH = 66;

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

export function hex(value: unknown, what: string, length?: number): string {
  if (typeof value !== "string" || (length && value.length !== length)) malformed(what);
  if (LOWER_HEX.test(value)) return value;
  const lower = value.toLowerCase();
  return LOWER_HEX.test(lower) ? lower : malformed(what);
}

const TOPIC_SLOTS = 2 ** 12;
/** Topics that were checked lately, each in a slot that its last digits choose. */
const recentTopics = Array.from({ length: TOPIC_SLOTS }, () => "");

/** `hex`, for values that keep coming back. It gives the string that it gave before, which a `Map` has already hashed. */
export function topic(value: unknown): string {
  if (typeof value !== "string" || value.length !== WORD_LENGTH) return hex(value, "log topic");
  let slot = 0;
  for (let i = WORD_LENGTH - 4; i < WORD_LENGTH; i++) slot = (slot * 23 + value.charCodeAt(i)) & (TOPIC_SLOTS - 1);
  if (recentTopics[slot] !== value) recentTopics[slot] = hex(value, "log topic");
  return recentTopics[slot] as string;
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
  const hashOf = (value: unknown) => hex(value, "block hash", WORD_LENGTH);
  return { number, hash: hashOf(fields.hash), timestamp, parentHash: hashOf(fields.parentHash) };
}

export function plainHeader({ number, hash, timestamp }: BlockHeader): BlockHeader {
  return { number, hash, timestamp };
}

export function otherBranch(block: number): Failure {
  return new Failure("missing_block", `is on another branch at block ${block}`);
}
