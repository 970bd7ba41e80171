// The chain that the contracts run on: its dice, its clock, its logs, and what it writes down at a block's end.
import { seeded } from "../node.js";
import { encodeCall, encodeLog } from "./wire.js";

export const CHAIN_ID = 31337;

const hex = (n) => `0x${n.toString(16)}`;

function spell(value) {
  if (Array.isArray(value)) return value.map(spell);
  return typeof value === "boolean" || value === null ? value : `${value}`;
}

export class Chain {
  number = 0;
  time = 1_790_000_000;
  blocks = [];
  truth = [];
  /** The names of the cases that this run has reached. */
  reached = new Set();
  #logs = [];
  #transaction = { index: -1, hash: "" };
  #entities = new Map();
  #answers = new Map();

  constructor(seed) {
    this.random = seeded(seed);
  }

  chance = (probability) => this.random() < probability;
  between = (low, high) => low + Math.floor(this.random() * (high - low + 1));
  pick = (items) => items[this.between(0, items.length - 1)];
  bytes = (count) => `0x${Buffer.from(Array.from({ length: count }, () => this.between(0, 255))).toString("hex")}`;
  address = () => this.bytes(20);

  beginTransaction() {
    this.#transaction = { index: this.#transaction.index + 1, hash: this.bytes(32) };
  }

  /** Gives the log's position, as columns. */
  emit(address, name, values) {
    return this.emitRaw(address, encodeLog(name, values));
  }

  emitRaw(address, { topics, data }) {
    const { index, hash } = this.#transaction;
    const logIndex = this.#logs.length;
    this.#logs.push({
      address,
      topics,
      data,
      transactionHash: hash,
      transactionIndex: hex(index),
      logIndex: hex(logIndex),
      removed: false,
    });
    return { transaction_hash: hash, log_index: logIndex };
  }

  /** Ends the block, given the state as entities and as getter answers. */
  seal(entities, answers) {
    const { number, time: timestamp } = this;
    const calls = this.#changedCalls(answers);
    this.blocks.push({ number, hash: this.bytes(32), timestamp, logs: this.#logs, calls });
    this.#writeTruth(entities);
    this.#logs = [];
    this.#transaction = { index: -1, hash: "" };
    this.number++;
    this.time += this.pick([0, 1, 1, 2, 30]);
  }

  #changedCalls(answers) {
    const calls = [];
    for (const [to, name, args, results] of answers) {
      const [key, text] = [`${to} ${name} ${args}`, `${results}`];
      if (this.#answers.get(key) !== text) calls.push({ to, ...encodeCall(name, args, results) });
      this.#answers.set(key, text);
    }
    return calls;
  }

  /** A `final` entity is given once and stays for good. Any other is deleted when it is no longer given. */
  #writeTruth(entities) {
    const [block, before] = [this.number, this.#entities];
    this.#entities = new Map();
    for (const { projection, parts, columns, final } of entities) {
      const [table, key] = [`orderbook_${projection}`, [projection, CHAIN_ID, ...parts].join(":")];
      const fields = Object.fromEntries(Object.entries(columns).map(([name, value]) => [name, spell(value)]));
      const text = JSON.stringify(fields);
      if (before.get(key)?.text !== text) this.truth.push({ block, table, key, fields });
      if (!final) this.#entities.set(key, { table, text });
      before.delete(key);
    }
    for (const [key, { table }] of before) this.truth.push({ block, table, key, deleted: true });
  }
}
