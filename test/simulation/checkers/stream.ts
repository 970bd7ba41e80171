import { TwoRuleConsumer } from "./consumer.js";
import { check, checkSame, columnsOf, entityLine, rowLine } from "./rows.js";
import { Truth } from "./truth.js";

/** Judges all that one stream says, as it arrives. */
export class StreamChecker {
  through = -1;
  finalized = -1;
  #lines = [];
  /** The APPLYs that no UNDO has taken back, each with its `line`. */
  #standing = [];
  #consumer = new TwoRuleConsumer();
  /** The consumer's entities at the end of each commit, by its last offset. */
  #views = new Map([[0, []]]);
  #commitOffset = 0;
  /** HEADs and snapshots, which may speak of offsets that have not arrived yet. */
  #claims = [];

  constructor(chain, { name, tables, finalOnly, defaultFrom, from }) {
    Object.assign(this, { chain, name, finalOnly });
    this.truth = new Truth(
      chain,
      tables.map((table) => table.name),
    );
    this.isLatest = from === undefined && defaultFrom === "latest";
    /** At `latest`, the lowest block that a message has named. */
    this.start = this.isLatest ? Infinity : (from ?? 0);
  }

  message(line) {
    const message = JSON.parse(line);
    const { action, row, offset, commit_offset } = message;
    const at = `${this.name}, offset ${offset}`;
    if (offset <= this.#lines.length) return checkSame([line], [this.#lines[offset - 1]], `${at} differs when resent`);
    check(offset === this.#lines.push(line), `${at} leaves a gap.`);
    if (offset > this.#commitOffset) this.#commitOffset = commit_offset;
    check(commit_offset === this.#commitOffset && commit_offset >= offset, `${at} has a wrong commit_offset.`);
    check(row.block_num > this.finalized, `${at} is an ${action} in a block that was published as final.`);
    if (this.isLatest) this.start = Math.min(this.start, row.block_num);
    if (this.finalOnly) {
      check(row.block_num <= this.chain.finalized, `${at} is not final yet.`);
      check(action === "APPLY" && (!message.restored || row.block_num === this.start), `${at} is part of a reorg.`);
    }
    if (action === "UNDO") checkSame([rowLine(message)], [this.#standing.pop()?.line], `${at} undoes another row`);
    else this.#standing.push({ ...message, line: rowLine(message) });
    this.#consumer.take(message);
    if (offset === commit_offset) this.#endCommit(this.chain.blocks.get(row.block_hash), offset, at);
  }

  /** After a whole batch. One that is resent may cover less than the sink has. */
  progress({ through, finalized }) {
    check(
      finalized <= Math.min(through, this.chain.finalized),
      `${this.name} calls block ${finalized} final too soon.`,
    );
    this.through = through;
    if (finalized <= this.finalized) return;
    this.finalized = finalized;
    const expected = this.truth.rowsOf(this.chain.head, this.start, finalized);
    checkSame(this.#history(finalized), expected, `${this.name} has published a wrong row as final`);
  }

  head(head) {
    check(head.finalized <= this.chain.finalized, `A HEAD of ${this.name} calls a block final too soon.`);
    this.#claims.push({ head });
  }

  snapshot(head, messages) {
    this.#claims.push({ head, lines: messages.map(({ row }) => entityLine(row.ordering_key, columnsOf(row))).sort() });
  }

  checkClaims() {
    for (const { head, lines } of this.#claims.filter(({ head }) => head.lastOffset <= this.#lines.length)) {
      const what = `A ${lines ? "snapshot" : "HEAD"} of ${this.name} at offset ${head.lastOffset}`;
      const [view, block] = [this.#views.get(head.lastOffset), this.chain.blocks.get(head.block.hash)];
      check(view && this.#views.has(head.openingOffset), `${what} points into a commit.`);
      if (lines) checkSame(lines, view, `${what} is not what a consumer holds`);
      if (!this.truth.isInDoubt(block, head.finalized))
        checkSame(view, this.truth.entitiesAt(block), `${what} is untrue`);
    }
  }

  /** Once the run has ended at the chain's head, or at its final block for a sink of final blocks. */
  checkEnd(replayed) {
    const last = this.chain.at(this.through);
    const [from, history] = [this.start, this.#history(Infinity)];
    const slice = replayed.filter(
      ({ table, row }) => this.truth.tables.includes(table) && row.block_num >= from && row.block_num <= last.number,
    );
    check(last.number >= this.chain.finalized, `${this.name} ends at block ${last.number}.`);
    check(
      this.#claims.every(({ head }) => head.lastOffset <= this.#lines.length),
      `${this.name} announced offsets that never came.`,
    );
    checkSame(history, slice.map(rowLine), `The standing rows of ${this.name} are not a clean replay`);
    checkSame(history, this.truth.rowsOf(last, from), `The standing rows of ${this.name} are not the chain's`);
    checkSame(this.#views.get(this.#lines.length), this.truth.entitiesAt(last), `${this.name} ends wrong`);
  }

  #endCommit(block, offset, at) {
    const view = this.#consumer.entities((table, columns) => this.truth.isLive(table, columns));
    this.#views.set(offset, view);
    if (!this.finalOnly && this.truth.isInDoubt(block, this.finalized)) return;
    checkSame(view, this.truth.entitiesAt(block), `${at} leaves a consumer wrong`);
    checkSame(this.#history(Infinity), this.truth.rowsOf(block, this.start), `${at} leaves wrong rows standing`);
  }

  #history(to) {
    return this.#standing.flatMap(({ restored, row, line }) => (restored || row.block_num > to ? [] : line));
  }
}
