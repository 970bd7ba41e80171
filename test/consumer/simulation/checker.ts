// Judges a consumer's answers by the chain and by what was delivered. It shares no code with the consumer.
import assert from "node:assert/strict";
import { CHAIN_ID, KEYS, tableOf } from "./chain.js";

export const MAX_AGE_SECONDS = 20;

const ask = (consumer, key) => consumer.get({ chainId: CHAIN_ID, table: tableOf(key).name, key });

export class Checker {
  /** How often each kind of answer was judged, to show that the checks are not idle. */
  counts = { current: 0, stale: 0, views: 0, rewinds: 0 };
  #streams = new Map();
  /** By table, the newest stream that is known to carry it. */
  #owners = { level: "", order: "" };

  constructor(chain, clock) {
    Object.assign(this, { chain, clock });
  }

  delivered(message) {
    const stream = this.#stream(message.stream_id, message.head?.tables ?? [message.table]);
    if (message.action === "HEAD") stream.heads.push(message.head);
    else stream.messages.set(message.offset, message);
  }

  restored({ stream_id, head }) {
    const stream = this.#stream(stream_id, head.tables);
    stream.snapshots.push(head);
    stream.whole = Math.max(stream.whole, head.last_offset);
  }

  /** Something that a disk from a backup sent under its old stream id has been delivered. */
  deliveredFromBackup(streamId) {
    this.#streams.get(streamId).reused = true;
  }

  checkAnswers(consumer) {
    for (const key of KEYS) {
      const stream = this.#streams.get(this.#owners[tableOf(key).name]);
      const answer = ask(consumer, key);
      if (answer.status !== "current") assert.equal(answer.row, undefined, `${key} is not current, yet has a row`);
      if (stream?.reused) this.#checkReused(stream, answer, key);
      else if (answer.status === "current") this.#checkCurrent(stream, key, answer.row);
      else if (answer.status === "stale") this.counts.stale++;
    }
    const view = consumer.view({ chainId: CHAIN_ID, tables: ["level", "order"], maxAgeSeconds: Infinity });
    const reused = Object.values(this.#owners)
      .map((id) => this.#streams.get(id))
      .find((stream) => stream?.reused);
    if (reused) this.#checkReused(reused, view, "the view");
    else if (view.status === "current") this.#checkView(view);
  }

  /** Once everything has been delivered. */
  checkEnd(consumer) {
    for (const key of KEYS) this.#checkEquals(ask(consumer, key), this.chain.head, key);
    if (consumer.guarantee === "per-key") return;
    const view = consumer.view({ chainId: CHAIN_ID, tables: ["level", "order"] });
    assert.deepEqual(view.block, this.chain.head.header, "the last view");
    this.#checkView(view);
  }

  /** Until its HEADs contradict each other, nothing is promised of a disk from a backup. */
  #checkReused({ heads }, { status }, what) {
    if (!heads.some((a) => heads.some((b) => b.sent_at > a.sent_at && b.last_offset < a.last_offset))) return;
    this.counts.rewinds++;
    assert.equal(status, "stale", `${what} of a rewound stream is ${status}`);
  }

  #checkCurrent(stream, key, row) {
    this.counts.current++;
    this.#checkEquals({ status: "current", row }, this.chain.blocks.get(row.block_hash), key);
    while (stream.messages.has(stream.whole + 1)) stream.whole++;
    const vouching = [...stream.heads, ...stream.snapshots].filter(({ last_offset }) => last_offset <= stream.whole);
    const isRecent = ({ timestamp }) => this.clock.now / 1000 - timestamp <= MAX_AGE_SECONDS;
    assert(vouching.some(isRecent), `${key} is current, but no recent HEAD has all its offsets`);
    const head = vouching.reduce((a, b) => (b.sent_at > a.sent_at ? b : a));
    if (this.chain.blocks.get(head.block_hash).state.get(key) === row.value) return;
    const later = [...stream.messages.values()].filter(({ offset }) => offset > head.last_offset);
    const isSource = (message) => message.action === "APPLY" && message.row.value === row.value;
    assert(later.some(isSource), `${key} is current, but older than the HEAD that vouches for it`);
  }

  #checkView(view) {
    this.counts.views++;
    const block = this.chain.blocks.get(view.block.hash);
    assert.deepEqual(view.block, block.header);
    const listed = new Map([...view.list("level"), ...view.list("order")]);
    for (const key of KEYS) {
      this.#checkEquals(view.get(tableOf(key).name, key), block, key);
      this.#checkEquals(listed.get(key) ?? { status: "unknown" }, block, key);
    }
  }

  #checkEquals(answer, block, key) {
    const truth = block.state.get(key);
    if (answer.status === "unknown" && (truth === undefined || truth === "done")) return;
    if (answer.status === "current" && answer.row.value === truth) return;
    assert.fail(`${key} at ${block.header.hash} is ${truth}, but the answer is ${JSON.stringify(answer)}`);
  }

  #stream(id, tables) {
    for (const table of tables) if (id > this.#owners[table]) this.#owners[table] = id;
    if (!this.#streams.has(id))
      this.#streams.set(id, { heads: [], snapshots: [], messages: new Map(), whole: 0, reused: false });
    return this.#streams.get(id);
  }
}
