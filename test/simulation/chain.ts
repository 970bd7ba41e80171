/** The chain as it really is. Every block that was ever made stays known, with the rows that it should give. */
export class Chain {
  blocks = new Map();
  finalized = 0;
  /** Called with each new head. */
  onHead = (_head) => {};

  constructor({ protocol, depth, dice, clock }) {
    Object.assign(this, { protocol, depth, dice, clock });
    this.#extend(undefined, dice.pick([2, 5, 12, 30]), 60_000);
  }

  /** A new block, several, or another branch from anywhere above finality, which may be shorter or one seen before. */
  move(forkRate) {
    const { dice, head } = this;
    const room = head.number - this.finalized;
    if (room < 1 || !dice.chance(forkRate)) return this.grow(dice.chance(0.85) ? 1 : dice.between(2, 20));
    const [left, dropped] = [this.left, dice.between(1, room)];
    this.left = head;
    if (left?.number >= this.finalized && this.at(this.finalized, left) === this.at(this.finalized) && dice.chance(0.3))
      return this.#extend(left, dice.below(3));
    return this.#extend(this.at(head.number - dropped), Math.max(1, dropped + dice.between(-1, 2)));
  }

  grow(count) {
    this.#extend(this.head, count);
  }

  at(number, tip = this.head) {
    let block = tip;
    while (block.number > number) block = block.parent;
    return block;
  }

  #extend(parent, count, ageMs = 0) {
    const timestamp = Math.floor((this.clock.now() - ageMs) / 1000);
    this.head = parent;
    for (let i = 0; i < count; i++) {
      this.head = this.protocol.blockAfter(this.head, this.blocks.size, timestamp);
      this.blocks.set(this.head.hash, this.head);
    }
    if (count > 0) this.head.bornAt = this.clock.now() - ageMs;
    this.finalized = Math.max(this.finalized, this.head.number - this.depth);
    this.onHead(this.head);
  }
}
