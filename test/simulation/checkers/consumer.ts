import { check, columnsOf, entityLine } from "./rows.js";

/** A consumer that knows only the two rules: a later APPLY wins, and an UNDO makes a row past its fork stale. */
export class TwoRuleConsumer {
  #held = new Map();
  #stale = new Set();

  take({ action, table, row, reorg_context }) {
    const key = row.ordering_key;
    const sequence = this.#held.get(key)?.sequence ?? "";
    if (action === "APPLY" && row.global_sequence > sequence) {
      const columns = columnsOf(row);
      this.#held.set(key, { sequence: row.global_sequence, table, columns, line: entityLine(key, columns) });
      this.#stale.delete(key);
    } else if (action === "UNDO" && sequence > reorg_context.last_valid_global_sequence) {
      this.#held.delete(key);
      this.#stale.add(key);
    }
  }

  /** What it would serve now, as sorted lines. */
  entities(isLive) {
    check(this.#stale.size === 0, `Keys are stale at a commit's end: ${[...this.#stale]}`);
    return [...this.#held.values()].flatMap(({ table, columns, line }) => (isLive(table, columns) ? line : [])).sort();
  }
}
