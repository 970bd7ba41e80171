import type { Memory } from "../fold/memory.js";
import { all } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import { BlockrowsError } from "../support/errors.js";
import { type Getters, readAt } from "./calls.js";
import { type Comparison, type StateAt, type Subject, subjectOf } from "./compare.js";
import { type Report, Tally } from "./report.js";

/** Enough to fill round trips, and few enough to bound the answers in memory. */
const ENTITIES_AT_ONCE = 500;

/** Compares every entity in memory with the getters. */
export async function verifyState(
  at: StateAt & { readonly memory: Memory },
  getters: Pick<Getters, "call">,
  signal: AbortSignal,
): Promise<Report> {
  const compare = async (subjects: readonly Subject[], block: BlockHeader): Promise<Comparison[]> => {
    try {
      return await readAt(all(subjects.map((subject) => subject.compare())), block, getters, signal);
    } catch (error) {
      if (block.number === at.block.number || signal.aborted || !(error instanceof BlockrowsError)) throw error;
      return subjects.map((subject) => subject.skip(`the node cannot answer for block ${block.number}`));
    }
  };
  const tally = new Tally();
  for (const table of at.project.tables) {
    const ids = [...at.memory.backingOf(table).keys()].sort();
    for (let first = 0; first < ids.length; first += ENTITIES_AT_ONCE) {
      const subjects = ids.slice(first, first + ENTITIES_AT_ONCE).map((id) => subjectOf(at, table, id));
      const blocks = new Map(subjects.map(({ block }) => [block.number, block]));
      const groups = Array.from(blocks, ([number, block]) =>
        compare(
          subjects.filter((subject) => subject.block.number === number),
          block,
        ),
      );
      for (const comparison of (await Promise.all(groups)).flat()) tally.add(table, comparison);
    }
  }
  return tally.report(at.block);
}
