// Plays the toy protocol's contracts. Each block carries its own truth, worked out here and not by any fold.
import { toEventSelector } from "viem";
import { addressOf, projectOf } from "../support/fold.js";
import { childOf } from "../support/node.js";
import { abi, bazaarModule } from "./bazaar-module.js";

const BAZAAR = addressOf(1);
const TABLE_ORDER = ["cell", "order", "trade", "vault"];
const TOPICS = Object.fromEntries(abi.slice(0, 5).map((event) => [event.name, toEventSelector(event)]));
const word = (value) => BigInt(value).toString(16).padStart(64, "0");

/** Each changes the contracts' storage, and gives the log that it emits, if it can be done. */
const ACTIONS = [
  function set({ entities }, dice) {
    const [id, value] = [dice.below(4), dice.below(4)];
    if (value === 0) entities.delete(`cell:${id}`);
    else entities.set(`cell:${id}`, { value: `${value}` });
    return [BAZAAR, "Set", id, value];
  },
  function place(storage) {
    storage.entities.set(`order:${++storage.orders}`, { status: "open" });
    return [BAZAAR, "Placed", storage.orders];
  },
  function close(storage, dice) {
    const id = storage.orders - dice.below(2);
    if (storage.entities.get(`order:${id}`)?.status !== "open") return undefined;
    storage.entities.set(`order:${id}`, { status: "closed" }).set(`trade:${id}`, { serial: `${++storage.trades}` });
    return [BAZAAR, "Closed", id];
  },
  function vault({ entities }, dice) {
    const [address, amount] = [addressOf(10 + dice.below(4)), dice.below(9)];
    const held = entities.get(`vault:${address}`);
    if (held) {
      entities.set(`vault:${address}`, { price: `${dice.below(1000)}`, total: `${Number(held.total) + amount}` });
      return [address, "Deposited", amount];
    }
    entities.set(`vault:${address}`, { price: "0", total: "0" });
    return [BAZAAR, "Created", address];
  },
];

function rowsBetween(before, after) {
  const rank = (key) => `${TABLE_ORDER.indexOf(key.split(":")[0])} ${key}`;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => JSON.stringify(before.get(key)) !== JSON.stringify(after.get(key)))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))
    .map((key) => ({ table: key.split(":")[0], key, columns: after.get(key) ?? { deleted: true } }));
}

export function bazaar(dice, finality) {
  const startBlock = dice.between(1, 4);
  const manifest = { chainId: 7, finality, contracts: [{ protocol: "bazaar", address: BAZAAR, startBlock }] };
  const busyness = dice.pick([2, 4, 7]);
  return {
    manifest,
    project: projectOf(manifest, [bazaarModule]),
    hasFreshTimestamps: true,
    answer: (to, _data, { entities }) => `0x${word(entities.get(`vault:${to}`)?.price ?? 0)}`,
    isFinished: (table, columns) => table === "trade" || columns.status === "closed",
    blockAfter(parent, salt, timestamp) {
      const before = parent?.source ?? { entities: new Map(), orders: 0, trades: 0 };
      const storage = { ...before, entities: new Map(before.entities) };
      const count = parent?.number + 1 >= startBlock ? dice.below(busyness) : 0;
      const logs = Array.from({ length: count }, () => dice.pick(ACTIONS)(storage, dice))
        .filter(Boolean)
        .map(([address, name, ...args], i) => ({
          address,
          topics: [TOPICS[name]],
          data: `0x${args.map(word).join("")}`,
          transactionHash: `0x${word(i + 1)}`,
          transactionIndex: `0x${i}`,
          logIndex: `0x${i}`,
        }));
      const block = childOf(parent, { number: 0, timestamp, logs }, salt);
      return { ...block, source: storage, rows: rowsBetween(before.entities, storage.entities) };
    },
  };
}
