import type { Project } from "../manifest/project.js";
import type { Event, RawLog } from "../modules/kit/contract.js";
import type { Answer, Call, Reading } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import { type AnswerBook, answersTo, noteAnswer, unanswered } from "./answer-book.js";
import type { Facts } from "./facts.js";
import type { BlockRecord, FactEntry } from "./record.js";
import { levelCount, runStage } from "./stage.js";
import { Watchlist, watchFact } from "./watchlist.js";

/** The logs to ask for. More do no harm. */
export interface LogFilter {
  readonly addresses: readonly string[];
  /** The first topics wanted from those addresses; absent when all their logs are. */
  readonly topics: readonly string[] | undefined;
  /** First topics wanted from any emitter. */
  readonly anyEmitterTopics: readonly string[];
}

export interface RawBlock {
  readonly header: BlockHeader;
  /** In the chain's order. */
  readonly logs: readonly RawLog[];
}

export interface PinnedCall extends Call {
  readonly block: BlockHeader;
}

/** A run of consecutive blocks, as a source gives it to extraction. */
export interface Stretch {
  /**
   * Its blocks that have matching logs, and any others that the source wants a record of, in ascending order.
   * Asked again with a wider filter after each discovery. A block that was in one answer must be in the next.
   */
  blocks(filter: LogFilter): Promise<readonly RawBlock[]>;
  /** Answers calls at their blocks' ends, in the order given. */
  call(calls: readonly PinnedCall[]): Promise<readonly Answer[]>;
}

interface Draft {
  header: BlockHeader;
  logs: readonly RawLog[];
  events: readonly Event[];
  readonly answers: AnswerBook;
  readonly facts: FactEntry[];
}

/**
 * Turns logs into block records, a level at a time over many blocks, so that all their getter calls share round trips.
 * The records do not depend on how the chain is cut into stretches.
 */
export class Extractor {
  readonly #project: Project;
  readonly #facts: Facts;
  readonly #watchlist: Watchlist;

  constructor(project: Project, facts: Facts) {
    this.#project = project;
    this.#facts = facts;
    this.#watchlist = new Watchlist(project, facts);
  }

  /** The logs wanted, by what is known so far. */
  filter(): LogFilter {
    const { kinds, manifest } = this.#project;
    const isListed = (name: string) => manifest.contracts.some(({ protocol }) => protocol === name);
    const inUse = [...kinds.values()].filter((kind) => kind.level > 0 || isListed(kind.name));
    const byAddress = inUse.filter((kind) => !kind.anyEmitter);
    const topicsOf = (some: typeof inUse) => [...new Set(some.flatMap((kind) => [...kind.decoders().keys()]))];
    const addresses = [
      ...manifest.contracts.filter(({ protocol }) => !kinds.get(protocol)?.anyEmitter).map(({ address }) => address),
      ...byAddress.flatMap((kind) => [...this.#facts.keys(watchFact(kind))]),
    ];
    return {
      addresses: [...new Set(addresses)],
      topics: byAddress.some((kind) => kind.everyLog) ? undefined : topicsOf(byAddress),
      anyEmitterTopics: topicsOf(inUse.filter((kind) => kind.anyEmitter)),
    };
  }

  /** Extracts the stretch that follows block `after`. What was learned above that block is forgotten first. */
  async extract(after: number, stretch: Stretch): Promise<BlockRecord[]> {
    this.#facts.forgetAbove(after);
    let filter = this.filter();
    let drafts = this.#redraft([], await stretch.blocks(filter), 0);
    for (let level = 1; level <= levelCount(this.#project); level++) {
      await this.#runLevel(level, drafts, stretch);
      const wider = this.filter();
      const blocks = wider.addresses.length > filter.addresses.length ? await stretch.blocks(wider) : drafts;
      filter = wider;
      drafts = this.#redraft(drafts, blocks, level);
    }
    return drafts.map(({ header, events, answers, facts }) => ({ header, events, answers, facts }));
  }

  /** Decodes a block's logs again only where this level adds an emitter to them. */
  #redraft(drafts: readonly Draft[], blocks: readonly RawBlock[], level: number): Draft[] {
    const byNumber = new Map(drafts.map((draft) => [draft.header.number, draft]));
    return blocks.map(({ header, logs }) => {
      const draft = byNumber.get(header.number) ?? { header, logs, events: [], answers: new Map(), facts: [] };
      draft.logs = logs;
      if (level === 0 || this.#watchlist.anyFromLevel(header.number, logs, level)) {
        draft.events = this.#watchlist.eventsOf(header.number, logs, level);
      }
      return draft;
    });
  }

  async #runLevel(level: number, drafts: readonly Draft[], stretch: Stretch): Promise<void> {
    const runs = drafts.map((draft) => {
      const reading: Reading<FactEntry[]> = runStage(this.#project, level, draft.header, draft.events, this.#facts);
      return { draft, reading, step: reading.next() };
    });
    for (let waiting = runs.filter(({ step }) => !step.done); waiting.length > 0; ) {
      const wanted = waiting.map((run) => ({ ...run.draft, calls: run.step.value as readonly Call[] }));
      await answerCalls(wanted, stretch);
      for (const run of waiting) {
        const calls = run.step.value as readonly Call[];
        run.step = run.reading.next(answersTo(run.draft.answers, calls));
      }
      waiting = waiting.filter(({ step }) => !step.done);
    }
    for (const { draft, step } of runs) {
      for (const entry of step.value as FactEntry[]) {
        if (this.#facts.add(draft.header.number, entry)) draft.facts.push(entry);
      }
    }
  }
}

/** Fills in the answers that each block lacks, asking for none twice. */
async function answerCalls(
  blocks: readonly (Pick<Draft, "header" | "answers"> & { calls: readonly Call[] })[],
  stretch: Stretch,
): Promise<void> {
  const missing = blocks.flatMap(({ header, answers, calls }) =>
    unanswered(answers, calls).map(({ to, data }) => ({ answers, call: { to, data, block: header } })),
  );
  if (missing.length === 0) return;
  const results = await stretch.call(missing.map(({ call }) => call));
  for (const [i, { answers, call }] of missing.entries()) noteAnswer(answers, call, results[i]);
}
