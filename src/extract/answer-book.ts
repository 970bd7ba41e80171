import { type Answer, type Call, callKey } from "../modules/kit/reading.js";
import { invariant } from "../support/errors.js";

/** What getters answered at one block's end, by `callKey`. With it no call is made twice. */
export type AnswerBook = Map<string, Answer>;

/** The calls that the book lacks, each once. */
export function unanswered(book: AnswerBook, calls: readonly Call[]): Call[] {
  const distinct = new Map(calls.map((call) => [callKey(call), call]));
  return [...distinct].filter(([key]) => !book.has(key)).map(([, call]) => call);
}

export function noteAnswer(book: AnswerBook, call: Call, answer: Answer | undefined): void {
  invariant(answer !== undefined, "The source left a call unanswered.");
  book.set(callKey(call), answer);
}

export function answersTo(book: ReadonlyMap<string, Answer>, calls: readonly Call[]): Answer[] {
  return calls.map((call) => {
    const answer = book.get(callKey(call));
    invariant(answer !== undefined, "A fold read a getter that no stage of its module called.");
    return answer;
  });
}
