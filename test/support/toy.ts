// The smallest protocol: a log sets a cell to a number, and 0 deletes it.
import { pad, parseAbi, toHex } from "viem";
import { decodeEvent } from "../../src/extract/decode-event.js";
import { defineContract, defineModule } from "../../src/modules/kit/index.js";
import { addressOf, logOf, projectOf } from "./fold.js";

const cells = defineContract({ name: "toy", abi: parseAbi(["event Set(string name, uint256 value)"]) });

export const toyTable = {
  index: 1,
  name: "toy_cell",
  orderingKey: "toy:<name>",
  meaning: "A cell.",
  columns: [
    { name: "name", number: 1, kind: "text", type: "string", meaning: "Its name." },
    { name: "value", number: 2, kind: "decimal", type: "uint256", meaning: "Its value." },
  ],
};

export const toyModule = defineModule({
  name: "toy",
  version: 1,
  contracts: [cells],
  tables: [toyTable],
  fold({ events }, state) {
    for (const { args } of events) {
      if (args.value === 0n) state.of(toyTable).delete(args.name);
      else state.of(toyTable).set(args.name, { name: args.name, value: args.value });
    }
  },
});

export const toyManifest = { chainId: 7, contracts: [{ protocol: "toy", address: addressOf(1), startBlock: 1 }] };
export const toyProject = projectOf(toyManifest, [toyModule]);

/** A block whose hash is its branch and number. */
export function toyRecord(number, branch, values, project = toyProject) {
  const events = Object.entries(values).map(([name, value], logIndex) => {
    const log = {
      ...logOf(addressOf(1), cells.abi, "Set", { name, value: BigInt(value) }),
      logIndex,
      transactionHash: pad(toHex(number)),
    };
    return decodeEvent(cells, project.manifest.contracts[0], log, number);
  });
  return { header: { number, hash: `${branch}${number}`, timestamp: number }, events, answers: new Map(), facts: [] };
}

/** The live cells by key, after some blocks' writes. */
export function toyTruth(blocks) {
  const cellsNow = Object.entries(Object.assign({}, ...blocks));
  return Object.fromEntries(
    cellsNow.filter(([, value]) => value > 0).map(([name, value]) => [`toy:${name}`, `${value}`]),
  );
}

/** A chain that a test moves by hand, and a source that follows it. */
export class ToyChain {
  blocks = [];
  finalized = 0;
  #wakers = [];

  /** Keeps the blocks up to `keep`, adds one for each set of writes, and moves finality. */
  move({ keep = this.blocks.length, add = [], branch = "a", finalized = this.finalized }) {
    this.blocks = [...this.blocks.slice(0, keep), ...add.map((values) => ({ values, branch }))];
    this.finalized = finalized;
    for (const wake of this.#wakers.splice(0)) wake();
    return this;
  }

  source = (project) => ({
    heights: async () => ({ head: this.blocks.length, finalized: this.finalized }),
    read: (options) => this.#read(project, options),
    close: async () => {},
  });

  async *#read(project, { position, to = Infinity, finalOnly, signal }) {
    const base = position.anchor?.number ?? 0;
    let hashes = position.unfinalized.map(({ hash }) => hash);
    let wakeNow = () => {};
    signal.addEventListener("abort", () => wakeNow());
    while (!signal.aborted) {
      const moved = new Promise((wake) => {
        this.#wakers.push(wake);
        wakeNow = wake;
      });
      const last = Math.min(to, finalOnly ? this.finalized : this.blocks.length);
      const records = this.blocks
        .slice(base, last)
        .map(({ values, branch }, i) => toyRecord(base + i + 1, branch, values, project));
      const differs = records.findIndex(({ header }, i) => header.hash !== hashes[i]);
      const same = differs < 0 ? records.length : differs;
      hashes = records.map(({ header }) => header.hash);
      const finalized = Math.min(this.finalized, last);
      yield { keep: base + same, blocks: records.slice(same), finalized, head: this.blocks.length };
      if (finalized >= to) return;
      await moved;
    }
  }
}
