import { Folder } from "../fold/folder.js";
import type { Memory } from "../fold/memory.js";
import type { Project } from "../manifest/project.js";
import type { ReadonlyState } from "../modules/kit/state.js";
import type { Commit } from "../rows/commit.js";
import type { ChainUpdate, Position } from "../sources/source.js";
import type { Log } from "../support/log.js";
import type { Database } from "../support/sqlite.js";
import { unpackCheckpoint } from "./checkpoints/checkpoint.js";
import { FinalState } from "./directory/final-state.js";
import { Meta } from "./directory/meta.js";
import type { Outgoing } from "./directory/outbox.js";
import { StoredJournal } from "./directory/stored-journal.js";
import { finalCommit, Journal } from "./journal.js";
import { PinnedState } from "./pinned-state.js";

/** What an update gives to each kind of stream. They are one object where they are the same. */
interface Feeds {
  readonly live: Outgoing;
  readonly final: Outgoing;
}

/** The folded chain, in memory and on disk. After any error but `UnfoldedBlock` the two may differ, so the process must stop. */
export class Ledger {
  readonly journal: Journal;
  readonly finalState: FinalState;
  readonly meta: Meta;
  /** At the journal's tip. */
  readonly state: ReadonlyState;
  readonly memory: Memory;
  readonly #storedJournal: StoredJournal;
  readonly #pins = new Set<PinnedState>();

  constructor(database: Database, project: Project, log: Log) {
    this.finalState = new FinalState(database, project.tables);
    this.meta = new Meta(database);
    this.#storedJournal = new StoredJournal(database, project);
    const { anchor, memory } = unpackCheckpoint(this.finalState.checkpoint(), project);
    this.memory = memory;
    const folder = new Folder(project, { backingOf: memory.backingOf, notify: (message) => log.warn(message) });
    this.state = folder.state;
    this.journal = new Journal(folder, anchor);
    for (const { record, standing } of this.#storedJournal.load()) this.journal.resume(record, standing);
  }

  get tipNumber(): number {
    return this.journal.tip?.number ?? -1;
  }

  get anchorNumber(): number {
    return this.journal.anchor?.block.number ?? -1;
  }

  position(): Position {
    const { records } = this.journal;
    const unfinalizedFacts = records.flatMap(({ header, facts }) =>
      facts.map(([fact, key, value]) => ({ block: header.number, fact, key, value })),
    );
    return {
      anchor: this.journal.anchor?.block,
      unfinalized: records.map(({ header }) => header),
      facts: this.finalState.facts().concat(unfinalizedFacts),
      cursor: this.meta.get("source")?.cursor,
    };
  }

  /** Lends the state at the tip to work that takes a while. Gives nothing before the first block. */
  async whilePinned<T>(work: (pinned: PinnedState) => Promise<T>): Promise<T | undefined> {
    if (!this.journal.tip) return undefined;
    const pinned = new PinnedState(this.journal.tip, this.state);
    this.#pins.add(pinned);
    return work(pinned).finally(() => this.#pins.delete(pinned));
  }

  /** The caller holds the transaction, so that the outbox commits with the state. */
  apply({ keep, blocks, finalized, head, cursor }: ChainUpdate, now: number): Feeds {
    const kept = blocks.length > 0 ? keep : this.tipNumber;
    const commits = this.journal.extend(keep, blocks, now, finalized);
    if (blocks.length > 0) for (const pin of this.#pins) pin.follow(keep, this.journal.entries.slice(-blocks.length));
    const finalEntries = this.journal.finalize(finalized);
    this.finalState.advance(finalEntries);
    const packedCommits = this.#storedJournal.save(this.journal.entries, kept);
    this.meta.set("source", { cursor: cursor ?? this.meta.get("source")?.cursor, head, updatedAt: now });

    const tip = this.tipNumber;
    const anchor = this.anchorNumber;
    const live = { commits, packedCommits, through: tip, finalized: anchor };
    const final = { commits: finalEntries.map(finalCommit), through: anchor, finalized: anchor };
    return { live, final: tip === anchor && sameCommits(commits, final.commits) ? live : final };
  }
}

function sameCommits(a: readonly Commit[], b: readonly Commit[]): boolean {
  return a.length === b.length && a.every((commit, i) => commit === b[i]);
}
