// A protocol with one of everything that the engine treats apart: deletion, finished entities, discovery, a getter,
// and state that gives no rows. bazaar.ts plays its contracts, and shares only the ABI with this fold.
import { parseAbi } from "viem";
import { all, defineCollection, defineContract, defineGetters, defineModule } from "../../src/modules/kit/index.js";

export const abi = parseAbi([
  "event Set(uint32 id, uint256 value)",
  "event Placed(uint32 id)",
  "event Closed(uint32 id)",
  "event Created(address vault)",
  "event Deposited(uint256 amount)",
  "function price() view returns (uint256)",
]);

const bazaar = defineContract({ name: "bazaar", abi: abi.slice(0, 4) });
const vault = defineContract({ name: "vault", abi: [abi[4]], level: 1 });
const { price } = defineGetters(abi);

const tableOf = (index, name, types, finished = undefined) => ({
  index,
  name,
  orderingKey: `${name}:<id>`,
  meaning: name,
  finished,
  columns: Object.entries(types).map(([column, type], i) => ({
    name: column,
    number: i + 1,
    kind: type === "string" ? "text" : "decimal",
    type,
    meaning: column,
  })),
});

const cells = tableOf(1, "cell", { value: "uint256" });
const orders = tableOf(2, "order", { status: "string" }, { column: "status", values: ["closed"] });
const trades = tableOf(3, "trade", { serial: "uint256" }, "always");
const vaults = tableOf(4, "vault", { price: "uint256", total: "uint256" });
const counters = defineCollection("bazaar_counters");

const FOLDS = {
  Set: ({ args: { id, value } }, state) =>
    value === 0n ? state.of(cells).delete(`${id}`) : state.of(cells).set(`${id}`, { value }),
  Placed: ({ args }, state) => state.of(orders).set(`${args.id}`, { status: "open" }),
  Closed({ args }, state) {
    state.of(orders).edit(`${args.id}`).status = "closed";
    state.of(trades).set(`${args.id}`, { serial: ++state.of(counters).edit("trades", { count: 0n }).count });
  },
  Created: ({ args }, state) => state.of(vaults).set(args.vault, { price: 0n, total: 0n }),
  Deposited({ args, log }, state, block) {
    const entity = state.of(vaults).edit(log.address);
    entity.total += args.amount;
    entity.price = block.read(price(log.address));
  },
};

export const bazaarModule = defineModule({
  name: "bazaar",
  version: 1,
  contracts: [bazaar, vault],
  tables: [cells, orders, trades, vaults],
  collections: [counters],
  stages: [
    ({ events }, discovery) => {
      for (const { name, args, root } of events) if (name === "Created") discovery.watch(vault, args.vault, root);
    },
    function* ({ events }) {
      yield* all(events.filter(({ name }) => name === "Deposited").map(({ log }) => price(log.address)));
    },
  ],
  fold(block, state) {
    for (const event of block.events) FOLDS[event.name](event, state, block);
  },
});
