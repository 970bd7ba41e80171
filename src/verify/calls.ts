import { type AnswerBook, answersTo, noteAnswer, unanswered } from "../extract/answer-book.js";
import type { Reading } from "../modules/kit/reading.js";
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
  const answers: AnswerBook = new Map();
  let step = reading.next();
  while (!step.done) {
    const missing = unanswered(answers, step.value).map((call) => ({ ...call, block }));
    const results = missing.length > 0 ? await getters.call(missing, signal) : [];
    for (const [i, call] of missing.entries()) noteAnswer(answers, call, results[i]);
    step = reading.next(answersTo(answers, step.value));
  }
  return step.value;
}
