// Compares a rotating sample of a run's entities with the getters. docs/verifying.md states its rules.
import type { Project } from "../manifest/project.js";
import type { BlockHeader } from "../rows/row.js";
import { keyPrefix } from "../rows/table.js";
import type { Source } from "../sources/source.js";
import { type Clock, pause } from "../support/clock.js";
import { messageOf } from "../support/errors.js";
import type { Log } from "../support/log.js";
import type { Changes } from "../support/waiting.js";
import { type Getters, readAt } from "../verify/calls.js";
import { type Comparison, type Difference, readersOf, subjectOf } from "../verify/compare.js";
import { Rotation, type Target } from "./audit-rotation.js";
import type { Distrust } from "./directory/meta.js";
import type { Transactions } from "./directory/transactions.js";
import type { Ledger } from "./ledger.js";

const DEFAULT_CALLS_PER_MINUTE = 120;
/** Half of the 128 states that a pruned Geth keeps. */
const MAX_DEPTH = 64;
/** Shorter than it takes the source to count as unhealthy. */
const ANSWER_TIMEOUT_MS = 4000;
/** Pauses, as the calls that they are worth: before the first look, before a second, and after a failure. */
const PAUSES = { start: 10, confirmation: 4, failure: 120 };

export interface AuditSettings {
  /** The audit's budget of getter calls. 120 by default, and 0 turns it off. */
  readonly auditCallsPerMinute?: number;
}

interface AuditOptions extends AuditSettings {
  readonly project: Project;
  readonly source: Source;
  readonly ledger: Ledger;
  readonly transactions: Transactions;
  /** The chain's newest block. */
  readonly head: () => number;
  readonly changes: Changes;
  readonly log: Log;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** `comparison` is absent if the entity no longer exists. */
interface Look {
  readonly block: BlockHeader;
  readonly comparison?: Comparison;
}

export class Audit {
  /** Looks at an entity since the process started, by outcome. */
  readonly looks = { agreed: 0, differed: 0, unconfirmed: 0, unchecked: 0, unanswered: 0 };
  readonly #rotation: Rotation;
  readonly #distrusted: Map<string, Distrust>;
  /** For a distrusted key, the first block at which it was right again. */
  readonly #rightAt = new Map<string, BlockHeader>();
  #turn = 0;
  #calls = 0;

  constructor(private readonly options: AuditOptions) {
    const { project, ledger, clock } = options;
    const tables = project.tables.filter((table) => readersOf(project, table).length > 0);
    this.#rotation = new Rotation(tables, ledger.memory, clock.random);
    this.#distrusted = new Map(ledger.meta.get("distrust"));
  }

  /** Ends with the signal, and never throws. */
  async serve(): Promise<void> {
    const { source, ledger, changes, log, signal, auditCallsPerMinute } = this.options;
    if (this.#distrusted.size > 0)
      log.error("Some keys are still distrusted: see docs/verifying.md.", { keys: this.#distrusted.size });
    if (!source.getters || auditCallsPerMinute === 0) return;
    await this.#pause(PAUSES.start);
    for (let failing = false; await changes.until(() => this.options.head() - ledger.tipNumber <= MAX_DEPTH); ) {
      const before = this.#calls;
      try {
        const target = this.#next();
        if (target) await this.#audit(target);
        failing = false;
      } catch (error) {
        if (signal.aborted) return;
        this.looks.unanswered++;
        if (!failing) log.warn("The audit got no answer, and tries again later.", { cause: messageOf(error) });
        failing = true;
      }
      await this.#pause(Math.max(1, this.#calls - before) + (failing ? PAUSES.failure : 0));
    }
  }

  #pause(calls: number): Promise<void> {
    const { clock, signal, auditCallsPerMinute = DEFAULT_CALLS_PER_MINUTE } = this.options;
    return pause(clock, (calls * 60_000) / auditCallsPerMinute, signal);
  }

  /** Distrusted keys get one turn in four, oldest first. */
  #next(): Target | undefined {
    const [key, distrust] = this.#distrusted.entries().next().value ?? [];
    const table = this.options.project.tables.find(({ name }) => name === distrust?.table);
    if (this.#turn++ % 4 > 0 || !key || !distrust || !table) return this.#rotation.next();
    this.#distrusted.delete(key);
    this.#distrusted.set(key, distrust);
    return { table, id: distrust.id };
  }

  async #audit(target: Target): Promise<void> {
    const key = keyPrefix(target.table, this.options.project.manifest.chainId) + target.id;
    const look = await this.#look(target);
    const { checked = [], differences = [] } = look?.comparison ?? {};
    const distrust = this.#distrusted.get(key);
    if (differences.length > 0) {
      this.#rightAt.delete(key);
      const confirmed = distrust ? differences : await this.#confirm(target, differences);
      this.looks[confirmed.length > 0 ? "differed" : "unconfirmed"]++;
      if (confirmed.length > 0) this.#distrust(key, target, confirmed);
      return;
    }
    this.looks[checked.length > 0 ? "agreed" : "unchecked"]++;
    if (look && distrust && (!look.comparison || distrust.columns.every((column) => checked.includes(column))))
      await this.#trustOnceFinal(key, look.block);
  }

  /** Gives nothing if the block is too old for a pruned node, or is dropped meanwhile. */
  async #look({ table, id }: Target): Promise<Look | undefined> {
    const { project, ledger, signal } = this.options;
    return ledger.whilePinned(async (pinned) => {
      const { block, state } = pinned;
      if (!state.of(table).get(id)) return { block };
      const subject = subjectOf({ project, state, block }, table, id);
      if (this.options.head() - subject.block.number > MAX_DEPTH) return undefined;
      const call: Getters["call"] = (calls) => this.#ask(calls.length, (getters, until) => getters.call(calls, until));
      try {
        const comparison = await readAt(subject.compare(), subject.block, { call }, signal);
        return pinned.orphaned ? undefined : { block, comparison };
      } catch (error) {
        if (pinned.orphaned) return undefined;
        throw error;
      }
    });
  }

  /** The same columns must differ a little later, at a block that the node then still has on its chain. */
  async #confirm(target: Target, suspected: readonly Difference[]): Promise<readonly Difference[]> {
    await this.#pause(PAUSES.confirmation);
    const look = await this.#look(target);
    const again = look?.comparison?.differences.filter(({ column }) => suspected.some((one) => one.column === column));
    return look && again?.length && (await this.#isCanonical(look.block)) ? again : [];
  }

  #distrust(key: string, { table, id }: Target, differences: readonly Difference[]): void {
    const known = this.#distrusted.get(key)?.columns ?? [];
    const found = differences.filter(({ column }) => !known.includes(column));
    if (found.length === 0) return;
    this.#distrusted.set(key, { table: table.name, id, columns: known.concat(found.map(({ column }) => column)) });
    this.#save();
    for (const { column, block, folded, chain } of found) {
      const fields = { key, column, block, folded: JSON.stringify(folded), chain: JSON.stringify(chain) };
      this.options.log.error("A row differs from the chain, so its key is distrusted: see docs/verifying.md.", fields);
    }
  }

  /** Until the block at which it was right is final, a reorg could bring the wrong row back. */
  async #trustOnceFinal(key: string, block: BlockHeader): Promise<void> {
    const first = this.#rightAt.get(key);
    if (first && first.number > this.options.ledger.anchorNumber) return;
    if (!first || !(await this.#isCanonical(first))) {
      this.#rightAt.set(key, block);
      return;
    }
    this.#rightAt.delete(key);
    this.#distrusted.delete(key);
    this.#save();
    this.options.log.info("A distrusted key is trusted again.", { key, block: first.number });
  }

  #save(): void {
    const { ledger, transactions } = this.options;
    transactions.durably(() => {
      ledger.meta.set("distrust", [...this.#distrusted]);
      ledger.meta.set("distrusted", [...this.#distrusted.keys()].sort());
    });
  }

  async #isCanonical({ number, hash }: BlockHeader): Promise<boolean> {
    return (await this.#ask(1, (getters, until) => getters.header(number, until))).hash === hash;
  }

  /** A run's source would otherwise try for ever. */
  async #ask<T>(calls: number, request: (getters: Getters, until: AbortSignal) => Promise<T>): Promise<T> {
    const { source, clock, signal } = this.options;
    signal.throwIfAborted();
    const patience = new AbortController();
    const giveUp = () => patience.abort(new Error("The node did not answer in time."));
    const cancel = clock.after(ANSWER_TIMEOUT_MS, giveUp);
    signal.addEventListener("abort", giveUp);
    this.#calls += calls;
    try {
      return await request(source.getters as Getters, patience.signal);
    } finally {
      cancel();
      signal.removeEventListener("abort", giveUp);
    }
  }
}
