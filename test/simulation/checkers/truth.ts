import { entityLine } from "./rows.js";

/** What a stream of some tables should say, from the rows that the chain's blocks were made with. */
export class Truth {
  #entities = new Map();

  constructor(chain, tables) {
    Object.assign(this, { chain, tables });
  }

  isLive(table, columns) {
    return !columns.deleted && !this.chain.protocol.isFinished(table, columns);
  }

  /** The live entities at a block's end, as sorted lines. */
  entitiesAt(block) {
    return [...this.#entitiesAt(block).values()].sort();
  }

  /** The rows of a branch's blocks in a range, as lines. */
  rowsOf(tip, from, to = tip.number) {
    const lists = [];
    for (let block = this.chain.at(to, tip); block?.number >= from; block = block.parent) {
      const { number, hash, timestamp, rows } = block;
      lists.unshift(
        rows.flatMap(({ table, key, columns }, i) =>
          this.tables.includes(table) ? `${number}:${i} ${hash} ${timestamp} ${entityLine(key, columns)}` : [],
        ),
      );
    }
    return lists.flat();
  }

  /** Whether a provider has hidden logs of this branch above a block. No pipeline can be right about it at once. */
  isInDoubt(tip, above) {
    for (let block = tip; block?.number > above; block = block.parent) if (block.servedIncomplete) return true;
    return false;
  }

  #entitiesAt(block) {
    if (!block) return new Map();
    if (!this.#entities.has(block)) {
      const entities = new Map(this.#entitiesAt(block.parent));
      for (const { table, key, columns } of block.rows) {
        if (this.tables.includes(table) && this.isLive(table, columns)) entities.set(key, entityLine(key, columns));
        else entities.delete(key);
      }
      this.#entities.set(block, entities);
    }
    return this.#entities.get(block);
  }
}
