import type { Memory } from "../fold/memory.js";
import type { Table } from "../rows/table.js";

export interface Target {
  readonly table: Table;
  readonly id: string;
}

/** Gives every entity its turn. The tables take turns too, so that a large one starves no other. */
export class Rotation {
  readonly #queues: { table: Table; ids: string[] }[];
  #turn = 0;

  constructor(
    tables: readonly Table[],
    private readonly memory: Memory,
    private readonly random: () => number,
  ) {
    this.#queues = tables.map((table) => ({ table, ids: [] }));
  }

  next(): Target | undefined {
    for (const _ of this.#queues) {
      const queue = this.#queues[this.#turn++ % this.#queues.length] as { table: Table; ids: string[] };
      const entities = this.memory.backingOf(queue.table);
      while (queue.ids.length > 0 || entities.size > 0) {
        if (queue.ids.length === 0) queue.ids = cutAt(this.random(), [...entities.keys()]);
        const id = queue.ids.pop() as string;
        if (entities.has(id)) return { table: queue.table, id };
      }
    }
    return undefined;
  }
}

/** Without a random start, a run that restarts often would see the same few entities each time. */
function cutAt(share: number, ids: readonly string[]): string[] {
  const cut = Math.floor(share * ids.length);
  return ids.slice(cut).concat(ids.slice(0, cut));
}
