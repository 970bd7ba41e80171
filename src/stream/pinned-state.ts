import { BlockState } from "../fold/block-state.js";
import { Memory } from "../fold/memory.js";
import type { ReadonlyState } from "../modules/kit/state.js";
import type { BlockHeader } from "../rows/row.js";
import type { JournalEntry } from "./journal.js";

/** The fold's state at one block, which stays readable while the chain moves on. */
export class PinnedState {
  readonly state: ReadonlyState;
  /** The block has been dropped, so `state` means nothing any more. */
  orphaned = false;
  readonly #overwritten = new Memory();

  constructor(
    readonly block: BlockHeader,
    live: ReadonlyState,
  ) {
    this.state = new BlockState((collection) => {
      const earlier = this.#overwritten.backingOf(collection);
      const get = (id: string) => (earlier.has(id) ? earlier.get(id) : live.of(collection).get(id));
      return { get, set() {}, delete() {} };
    });
  }

  /** Takes note of the blocks that were folded on top of block `keep`. */
  follow(keep: number, entries: readonly JournalEntry[]): void {
    if (keep < this.block.number) this.orphaned = true;
    for (const { collection, id, before } of entries.flatMap(({ folded }) => folded.changes)) {
      const earlier = this.#overwritten.backingOf(collection);
      if (!earlier.has(id)) earlier.set(id, before);
    }
  }
}
