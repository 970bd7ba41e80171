import { seeded } from "../support/node.js";

/** A schedule's choices. Each part has dice of its own, so a change to one leaves the others' choices alone. */
export class Dice {
  constructor(seed) {
    this.next = seeded(seed);
  }

  below = (n) => Math.floor(this.next() * n);
  between = (low, high) => low + this.below(high - low + 1);
  chance = (share) => this.next() < share;
  pick = (choices) => choices[this.below(choices.length)];
  /** The value in that share of the cases, and otherwise nothing. */
  maybe = (share, value) => (this.chance(share) ? value : undefined);
  split = () => new Dice(this.below(2 ** 31));
}
