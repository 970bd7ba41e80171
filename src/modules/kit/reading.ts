import { type Abi, type AbiFunction, type AbiParameter, toFunctionSelector } from "viem";
import { BlockrowsError, invariant } from "../../support/errors.js";
import { resultReader } from "./abi-reader.js";
import type { Named, Positional, ValueOf } from "./abi-types.js";
import { MalformedAbiError } from "./abi-words.js";

/** An `eth_call`, or an `eth_getCode` where `data` is `CODE`. */
export interface Call {
  readonly to: string;
  readonly data: string;
}

export const CODE = "code";

/** What a source that cannot read code, as Substreams cannot, answers for it. */
export const UNREADABLE = "unreadable";

/** What a call returned, or `null` if it reverted. */
export type Answer = string | null;

/**
 * A recipe for reading the chain at one block's end: it yields calls, and is resumed with their answers.
 * So one function serves extraction, which asks the node; the fold, which repeats it on the recorded answers; and `verify`.
 *
 * @example
 * function* readAssets(comet: string): Reading<AssetInfo[]> {
 *   const count = yield* getters.numAssets(comet);
 *   return yield* all(Array.from({ length: count }, (_, i) => getters.getAssetInfo(comet, i)));
 * }
 */
export type Reading<T> = Generator<readonly Call[], T, readonly Answer[]>;

/** A getter reverted, or its answer does not fit its ABI. */
export class GetterError extends BlockrowsError {
  override name = "GetterError";
}

export function callKey({ to, data }: Call): string {
  return `${to}:${data}`;
}

type ResultOf<Outputs extends AbiFunction["outputs"]> = Outputs extends readonly [AbiParameter]
  ? ValueOf<Outputs[0]>
  : Named<Outputs>;

type Getters<A extends Abi> = {
  readonly [F in Extract<A[number], AbiFunction> as F["name"]]: (
    contract: string,
    ...args: Positional<F["inputs"]>
  ) => Reading<ResultOf<F["outputs"]>>;
};

/** Turns an ABI's functions into readings. Each argument must be an address, a `bytes32`, a bool or an integer. */
export function defineGetters<const A extends Abi>(abi: A): Getters<A> {
  const functions = abi.filter((item) => item.type === "function");
  return Object.fromEntries(functions.map((item) => [item.name, getter(item)])) as Getters<A>;
}

type Argument = string | number | bigint | boolean;

function toWord(value: Argument): string {
  return (typeof value === "string" ? value.slice(2) : BigInt.asUintN(256, BigInt(value)).toString(16)).padStart(
    64,
    "0",
  );
}

const compilers: (() => unknown)[] = [];

/** Does now what each getter otherwise does at its first use. */
export function compileGetters(): void {
  for (const compile of compilers) compile();
}

function getter(item: AbiFunction): (contract: string, ...args: Argument[]) => Reading<unknown> {
  invariant(
    item.inputs.every(({ type }) => /^(address|bytes32|bool|u?int\d*)$/.test(type)),
    `${item.name} has an argument that a getter cannot take.`,
  );
  let compiled: { selector: string; read: (data: string) => unknown } | undefined;
  const compile = () => (compiled ??= { selector: toFunctionSelector(item), read: resultReader(item.outputs) });
  compilers.push(compile);
  return function* (to, ...args) {
    const { selector, read } = compile();
    const [answer] = yield [{ to, data: selector + args.map(toWord).join("") }];
    const failure = (what: string) =>
      new GetterError(
        `${item.name}(${args.join(", ")}) on ${to} ${what}: check the manifest's addresses and protocols.`,
      );
    if (typeof answer !== "string") throw failure("reverted");
    try {
      return read(answer);
    } catch (error) {
      throw error instanceof MalformedAbiError ? failure(`gave a malformed answer (${error.message})`) : error;
    }
  };
}

/** The account's code, which is `0x` if it has none. Where the source cannot read it, that is a `GetterError`. */
export function* codeAt(address: string): Reading<string> {
  const [code] = yield [{ to: address, data: CODE }];
  if (code === UNREADABLE) throw new GetterError(`This source cannot read the code of ${address}: use --rpc.`);
  return code ?? "0x";
}

/** Gives `undefined` where the reading fails with a `GetterError`. */
export function* optional<T>(reading: Reading<T>): Reading<T | undefined> {
  try {
    return yield* reading;
  } catch (error) {
    if (error instanceof GetterError) return undefined;
    throw error;
  }
}

type Results<Readings> = { -readonly [K in keyof Readings]: Readings[K] extends Reading<infer T> ? T : never };

/** Runs readings side by side, so that their calls share round trips. */
export function all<const Readings extends readonly Reading<unknown>[]>(
  readings: Readings,
): Reading<Results<Readings>> {
  return (readings.length > 1 ? sideBySide(readings) : inTurn(readings)) as Reading<Results<Readings>>;
}

/** Most blocks have one reading or none, and these are spared the bookkeeping. */
function* inTurn([only]: readonly Reading<unknown>[]): Reading<unknown[]> {
  return only ? [yield* only] : [];
}

function* sideBySide(readings: readonly Reading<unknown>[]): Reading<unknown[]> {
  const running = readings.map((reading) => ({ reading, step: reading.next() }));
  for (let waiting = running.filter(isWaiting); waiting.length > 0; waiting = waiting.filter(isWaiting)) {
    // `flatMap` takes several times as long.
    const calls: Call[] = [];
    for (const { step } of waiting) for (const call of step.value as readonly Call[]) calls.push(call);
    const answers = yield calls;
    let taken = 0;
    for (const one of waiting) {
      const count = (one.step.value as readonly Call[]).length;
      one.step = one.reading.next(answers.slice(taken, taken + count));
      taken += count;
    }
  }
  return running.map(({ step }) => step.value);
}

function isWaiting({ step }: { step: { done?: boolean } }): boolean {
  return !step.done;
}

/** `all`, for readings by name. */
export function* allOf<Readings extends Record<string, Reading<unknown>>>(
  readings: Readings,
): Reading<Results<Readings>> {
  const results = yield* all(Object.values(readings));
  return Object.fromEntries(Object.keys(readings).map((name, i) => [name, results[i]])) as Results<Readings>;
}

/** Runs a reading to its end on answers that are at hand. */
export function resolve<T>(reading: Reading<T>, answer: (calls: readonly Call[]) => readonly Answer[]): T {
  let step = reading.next();
  while (!step.done) step = reading.next(answer(step.value));
  return step.value;
}
