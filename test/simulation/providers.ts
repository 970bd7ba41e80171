import { TestNode } from "../support/node.js";

/** A node may announce a block this long before it has all its logs. */
const INCOMPLETE_MS = 500;

/** One to three endpoints, each with limits that last and faults that pass. */
export class Providers {
  nodes = {};
  urls = [];
  #calm = false;

  constructor({ chain, dice, clock }) {
    Object.assign(this, { chain, dice, clock });
    const count = dice.pick([1, 1, 1, 2, 3]);
    const incompleteRate = chain.protocol.hasFreshTimestamps ? dice.pick([0, 0, 0.4]) : 0;
    const followers = ["a", "b", "c"].slice(0, count).map((host) => {
      this.nodes[host] = new TestNode(chain.protocol, this.#faults(incompleteRate), chain.head);
      this.urls.push(`${dice.pick(["http", "ws"])}://${host}/`);
      return this.#follower(this.nodes[host], count > 1 ? dice.pick([0, 300, 2500]) : 0);
    });
    chain.onHead = (head) => {
      for (const follow of followers) follow(head);
    };
  }

  /** Now and then takes an endpoint down for a while. */
  stir() {
    const { faults } = this.dice.pick(Object.values(this.nodes));
    if (!this.dice.chance(0.04)) return;
    faults.down = true;
    this.clock.after(this.dice.below(8000), () => Object.assign(faults, { down: false }));
  }

  calm() {
    this.#calm = true;
    for (const { faults } of Object.values(this.nodes)) Object.assign(faults, { failureRate: 0, lagRate: 0 });
  }

  #faults(incompleteRate) {
    const { dice } = this;
    const maxBatch = dice.maybe(0.2, dice.pick([0, 4, 10]));
    const [slowestMs, hangRate] = [dice.pick([4, 40, 200]), dice.pick([0, 0, 0.01])];
    return {
      seed: dice.below(2 ** 31),
      finalityDepth: this.chain.depth,
      latencyMs: () => (!this.#calm && dice.chance(hangRate) ? Infinity : 2 * dice.between(1, slowestMs / 2)),
      maxRange: dice.maybe(0.3, dice.between(1, 10)),
      maxLogs: dice.maybe(0.2, dice.between(3, 20)),
      maxAddresses: dice.maybe(0.15, dice.between(1, 3)),
      maxBatch,
      failureRate: dice.pick([0, 0, 0.05, 0.2]),
      // Without batches a backend that lags can only be made unlikely to mislead: docs/providers.md.
      lagRate: maxBatch === 0 ? 0 : dice.pick([0, 0, 0.3]),
      lagBlocks: dice.between(1, 8),
      noLogTimestamps: dice.chance(0.2),
      noHashPins: dice.chance(0.2),
      onCall: ({ method }, answer) =>
        method === "eth_getLogs" ? answer().filter((log) => !this.#hides(log, incompleteRate)) : answer(),
    };
  }

  /** Marks the block, because its rows may then be wrong for a while, though never once it is final. */
  #hides(log, rate) {
    const block = this.chain.blocks.get(log.blockHash);
    const hides = !this.#calm && this.clock.now() - block.bornAt < INCOMPLETE_MS && this.dice.chance(rate);
    if (hides) block.servedIncomplete = true;
    return hides;
  }

  /** Heads reach a node late, but in order. */
  #follower(node, slowestMs) {
    let dueAt = 0;
    return (head) => {
      dueAt = Math.max(dueAt, this.clock.now() + this.dice.below(slowestMs));
      this.clock.after(dueAt - this.clock.now(), () => node.setHead(head));
    };
  }
}
