import type { Project } from "../manifest/project.js";
import type { Event } from "../modules/kit/contract.js";
import type { Fact } from "../modules/kit/fact.js";
import type { Discovery } from "../modules/kit/module.js";
import { all, type Reading } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import { invariant } from "../support/errors.js";
import { blockFor, inBlock } from "./blocks.js";
import type { FactSource } from "./facts.js";
import type { FactEntry } from "./record.js";
import { watchFact } from "./watchlist.js";

/** The number of levels that the project's modules extract. */
export function levelCount({ modules }: Project): number {
  return Math.max(0, ...modules.map(({ module }) => module.stages?.length ?? 0));
}

/** Runs every module's stage of one level (from 1) on one block's events of lower levels, and gives what they learned. */
export function* runStage(
  project: Project,
  level: number,
  header: BlockHeader,
  events: readonly Event[],
  facts: FactSource,
): Reading<FactEntry[]> {
  const learned: FactEntry[] = [];
  const discovery = new StageDiscovery(project, level, header.number, facts, learned);
  try {
    const readings: Reading<void>[] = [];
    for (const active of project.modules) {
      const stage = active.module.stages?.[level - 1];
      const block = stage && blockFor(project, active, header, events);
      const reading = block && stage(block, discovery);
      if (reading) readings.push(reading);
    }
    yield* all(readings);
  } catch (error) {
    throw inBlock(header.number, error);
  }
  return learned;
}

class StageDiscovery implements Discovery {
  constructor(
    private readonly project: Project,
    private readonly level: number,
    private readonly block: number,
    private readonly facts: FactSource,
    private readonly learned: FactEntry[],
  ) {}

  history(fact: Fact, key: string) {
    invariant(fact.level < this.level, `Stage ${this.level} may not read ${fact.name}.`);
    const history = this.facts.history(fact.name, key);
    return (history.at(-1)?.block ?? 0) <= this.block ? history : history.filter(({ block }) => block <= this.block);
  }

  all(fact: Fact, key: string) {
    return [...new Set(this.history(fact, key).map(({ value }) => value))];
  }

  last(fact: Fact, key: string) {
    return this.history(fact, key).at(-1)?.value;
  }

  learn(fact: Fact, key: string, value: string) {
    invariant(fact.level === this.level, `Stage ${this.level} may not learn ${fact.name}.`);
    this.learned.push([fact.name, key, value]);
  }

  watch(...[kind, address, root]: Parameters<Discovery["watch"]>) {
    this.learn(
      { name: watchFact(kind), level: kind.level },
      address,
      `${this.project.manifest.contracts.indexOf(root)}`,
    );
  }
}
