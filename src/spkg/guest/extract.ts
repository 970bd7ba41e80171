import { type AnswerBook, answersTo, noteAnswer, unanswered } from "../../extract/answer-book.js";
import { toPlainRecord } from "../../extract/record.js";
import { levelCount, runStage } from "../../extract/stage.js";
import { Watchlist } from "../../extract/watchlist.js";
import type { Project } from "../../manifest/project.js";
import { type Answer, type Call, CODE, resolve, UNREADABLE } from "../../modules/kit/reading.js";
import { invariant } from "../../support/errors.js";
import { decodeAnswers, encodeCalls } from "../eth-call.js";
import { decodeRecord, encodeRecord } from "../record.js";
import { readBlock } from "./block.js";
import { StoredFacts } from "./facts.js";
import { hex, host } from "./host.js";

const BLOCK_INPUT = 1;

/**
 * Runs one level's stages, and gives only the answers and facts that they add. The level after the last has no stage,
 * and gives the whole record.
 */
export function extractLevel(project: Project, level: number): Uint8Array | undefined {
  const { header, logs } = readBlock(host.input(BLOCK_INPUT));
  const facts = new StoredFacts(project, level - 1);
  const events = new Watchlist(project, facts).eventsOf(header.number, logs, level - 1);
  if (events.length === 0) return undefined;

  const lower = Array.from({ length: level - 1 }, (_, i) => decodeRecord(host.input(BLOCK_INPUT + 1 + i), hex));
  const answers = new Map(lower.flatMap((part) => part.answers));
  if (level > levelCount(project)) {
    const learned = lower.flatMap((part) => part.facts);
    const record = { header, events, answers, facts: facts.newAmong(learned, header.number) };
    return encodeRecord(toPlainRecord(record, project), hex);
  }

  const inherited = answers.size;
  const learned = resolve(runStage(project, level, header, events, facts), (calls) => answer(calls, answers));
  if (learned.length === 0 && answers.size === inherited) return undefined;
  return encodeRecord({ header, events: [], answers: [...answers].slice(inherited), facts: learned }, hex);
}

/** Asks the engine for the answers that are not at hand, and keeps them. */
function answer(calls: readonly Call[], answers: AnswerBook): Answer[] {
  for (const call of calls) if (call.data === CODE) noteAnswer(answers, call, UNREADABLE);
  const missing = unanswered(answers, calls);
  if (missing.length > 0) {
    const results = decodeAnswers(host.ethCall(encodeCalls(missing, hex)), hex);
    invariant(results.length === missing.length, "The engine left a call unanswered.");
    for (const [i, call] of missing.entries()) noteAnswer(answers, call, results[i]);
  }
  return answersTo(answers, calls);
}
