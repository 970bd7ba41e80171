import { type Answer, callKey, type Reading } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import type { Source } from "../sources/source.js";
import { BlockrowsError } from "../support/errors.js";

export type Getters = NonNullable<Source["getters"]>;

/** `need` names what cannot do without them. */
export function gettersOf({ getters }: Source, need: string): Getters {
  if (getters) return getters;
  throw new BlockrowsError(`${need} calls getters, which this source cannot: give --rpc URL in its place.`);
}

/** Runs a reading against the node at one block's end, making no call twice. */
export async function readAt<T>(
  reading: Reading<T>,
  block: BlockHeader,
  getters: Pick<Getters, "call">,
  signal: AbortSignal,
): Promise<T> {
  const answers = new Map<string, Answer>();
  let step = reading.next();
  while (!step.done) {
    const wanted = new Map(step.value.map((call) => [callKey(call), { ...call, block }]));
    const missing = [...wanted].filter(([key]) => !answers.has(key));
    const calls = missing.map(([, call]) => call);
    const results = calls.length > 0 ? await getters.call(calls, signal) : [];
    for (const [i, [key]] of missing.entries()) answers.set(key, results[i] ?? null);
    step = reading.next(step.value.map((call) => answers.get(callKey(call)) ?? null));
  }
  return step.value;
}
