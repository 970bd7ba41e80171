// A chain that forks. Every block holds the whole true state at its end, so that nothing needs to be folded.
export const CHAIN_ID = 1;
const FINALITY_DEPTH = 5;

const columns = [{ name: "value", number: 1, kind: "text", type: "string", meaning: "" }];
/** Entities that come, change and go. */
export const LEVELS = { index: 9000, name: "level", orderingKey: "level:<id>", meaning: "", columns };
/** Entities that come, change and finish. */
export const ORDERS = {
  index: 9001,
  name: "order",
  orderingKey: "order:<id>",
  meaning: "",
  columns,
  finished: { column: "value", values: ["done"] },
};

export const KEYS = [..."abcde"].flatMap((id) => [`level:${id}`, `order:${id}`]);
export const tableOf = (key) => (key.startsWith("level") ? LEVELS : ORDERS);

export class Chain {
  blocks = new Map();
  head;
  finalized;

  constructor(random, clock) {
    Object.assign(this, { random, clock });
    this.head = this.finalized = this.#child({ header: { number: 0 }, state: new Map() }, 0);
  }

  grow() {
    this.head = this.#child(this.head, this.random.below(4));
    const number = this.head.header.number - FINALITY_DEPTH;
    if (number > this.finalized.header.number) this.finalized = ancestorAt(this.head, number);
  }

  /** The new branch may be shorter than the old. */
  fork() {
    const unfinalized = this.head.header.number - this.finalized.header.number;
    this.head = ancestorAt(this.head, this.head.header.number - this.random.below(unfinalized + 1));
    for (let blocks = 1 + this.random.below(3); blocks > 0; blocks--) this.grow();
  }

  #child(parent, changes) {
    const hash = `0x${this.blocks.size.toString(16)}`;
    const state = new Map(parent.state);
    for (let i = 0; i < changes; i++) {
      const key = this.random.pick(KEYS);
      if (state.get(key) === "done") continue;
      if (!this.random.chance(0.3)) state.set(key, `${key} in ${hash}`);
      else if (tableOf(key) === ORDERS) state.set(key, "done");
      else state.delete(key);
    }
    const header = { number: parent.header.number + 1, hash, timestamp: Math.floor(this.clock.now / 1000) };
    this.blocks.set(hash, { header, parent, state });
    return this.blocks.get(hash);
  }
}

export function ancestorAt(block, number) {
  return block.header.number > number ? ancestorAt(block.parent, number) : block;
}
