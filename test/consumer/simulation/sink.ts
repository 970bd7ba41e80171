// One stream of a run: the real arbiter and encoders, over an outbox that is an array.
import { createDecoder } from "../../../src/consumer/index.js";
import { headToJson, messageToJson } from "../../../src/rows/json.js";
import { messagesOf } from "../../../src/rows/message.js";
import { headToProtobuf, messageToProtobuf } from "../../../src/rows/protobuf.js";
import { arbitrateBlock, openingCommit } from "../../../src/stream/arbiter.js";
import { ancestorAt, CHAIN_ID, KEYS, LEVELS, ORDERS, tableOf } from "./chain.js";

const decode = createDecoder([LEVELS, ORDERS]);
const ENCODERS = {
  json: { message: messageToJson, head: headToJson },
  protobuf: { message: messageToProtobuf, head: headToProtobuf },
};

const valuesAt = (block, key) => (block.state.has(key) ? [block.state.get(key)] : null);
const liveAt = (block) =>
  KEYS.filter((key) => block.state.has(key) && block.state.get(key) !== "done").map((key) => ({
    table: tableOf(key),
    key,
    values: valuesAt(block, key),
  }));

export class Sink {
  outbox = [];
  /** Rows that were sent and not undone. */
  standing = [];
  published = 0;
  openingOffset = 0;

  /** It begins at deployment, or opens at the finalized block. */
  constructor(id, { chain, clock, encoding }, fromDeployment) {
    Object.assign(this, { id, chain, clock, encoding });
    this.tip = fromDeployment ? ancestorAt(chain.head, 1) : chain.finalized;
    if (fromDeployment) return;
    this.#commit(openingCommit(this.#arrival(this.tip), liveAt(this.tip)));
    this.openingOffset = this.outbox.length;
  }

  /** What a backup of its disk holds. */
  copy() {
    return Object.assign(new Sink(this.id, this, true), this, { outbox: [...this.outbox] });
  }

  /** Takes the next block of the chain as it now is, if there is one. */
  step() {
    const { head } = this.chain;
    let shared = this.tip;
    while (ancestorAt(head, shared.header.number) !== shared) shared = shared.parent;
    if (shared === head) return;
    const lastValidBlock = shared.header.number;
    const block = ancestorAt(head, lastValidBlock + 1);
    const orphanedRows = this.standing.filter((row) => row.block.number > lastValidBlock);
    this.standing = this.standing.filter((row) => row.block.number <= lastValidBlock);
    const branch = { lastValidBlock, orphanedRows, valuesAt: (_, key) => valuesAt(block, key) };
    this.#commit(arbitrateBlock(this.#arrival(block), branch));
    this.tip = block;
  }

  /** The next messages to publish. */
  take(count = Infinity) {
    const messages = this.outbox.slice(this.published, this.published + count);
    this.published += messages.length;
    return messages;
  }

  head() {
    const head = {
      streamId: this.id,
      chainId: CHAIN_ID,
      tables: [LEVELS.name, ORDERS.name],
      block: this.tip.header,
      finalized: Math.min(this.tip.header.number, this.chain.finalized.header.number),
      lastOffset: this.outbox.length,
      openingOffset: this.openingOffset,
      distrusted: [],
      sentAt: this.clock.now,
    };
    return this.#overTheWire(ENCODERS[this.encoding].head(head));
  }

  snapshot() {
    const rows = liveAt(this.tip).map((entity, index) => {
      const row = { ...entity, block: this.tip.header, index };
      return JSON.parse(messageToJson({ action: "APPLY", row }, { chainId: CHAIN_ID }));
    });
    return { stream_id: this.id, head: this.head().head, rows };
  }

  #arrival(block) {
    const rows = KEYS.filter((key) => block.state.get(key) !== block.parent.state.get(key)).map((key, index) => {
      return { table: tableOf(key), key, block: block.header, index, values: valuesAt(block, key), restored: false };
    });
    return { block: block.header, rows, createdAt: this.clock.now };
  }

  #commit(commit) {
    this.standing = [...this.standing, ...commit.rows];
    const stream = { id: this.id, firstOffset: this.outbox.length + 1 };
    for (const message of messagesOf({ commits: [commit], stream })) {
      const stamp = { chainId: CHAIN_ID, createdAt: message.createdAt };
      this.outbox.push(this.#overTheWire(ENCODERS[this.encoding].message(message, stamp)));
    }
  }

  #overTheWire(data) {
    return decode({ data: Buffer.from(data), attributes: { encoding: this.encoding } });
  }
}
