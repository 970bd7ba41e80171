/**
 * How `db_out` finds its state. A Substreams store cannot read itself, so no store can hold a fold's state. Instead the
 * records go into a journal, and each tier is a store that replays a stretch of it on top of the tiers before it.
 * All lengths count entries: a log, or a getter's answer.
 */
export interface Layout {
  /** The length of an era. Its tier is written once, at its end, so one call replays a whole era. */
  readonly era: number;
  /** The tiers for eras. The package holds one era more than this. */
  readonly eras: number;
  /** The further tiers, by how often each is written anew. Each period divides the one before, and the first the era. */
  readonly periods: readonly number[];
}

/** What one module of the package does. It is the module's params, so all of them share one binary. */
export type Task =
  /** Inputs: the block, the lower levels' outputs, and their stores of facts. The last level is `map_events`. */
  | { readonly role: "extract"; readonly level: number }
  /** Input: a level's output. */
  | { readonly role: "facts" }
  /** Input: the record. */
  | { readonly role: "count" }
  /**
   * Inputs: the record, the count, and then the journal and the tiers as far as they come before this module.
   * `era` passes on only the records that end an era, so that the engine skips the eras' tiers at all others.
   */
  | { readonly role: "journal" | "rows" | "era"; readonly layout: Layout }
  | { readonly role: "tier"; readonly layout: Layout; readonly tier: number };
