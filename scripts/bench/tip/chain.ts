// A chain of even blocks, and a node that has each block's logs ready before it announces the block.
import { ancestorOf, childOf, grow, matchingLogs, TestNode } from "../../../test/support/node.js";

/** The simulator leaves some blocks empty and makes up for it in the next. This cuts its logs anew, between transactions. */
export function withEvenBlocks(recording, logsPerBlock: number) {
  const firstBusy = recording.blocks.findIndex(({ logs }) => logs.length >= logsPerBlock);
  const blocks = recording.blocks.slice(0, firstBusy).map((block) => ({ ...block, recordedAs: block.number }));
  let [logs, transactions] = [[], 0];
  for (const { number: recordedAs, timestamp, logs: recorded } of recording.blocks.slice(firstBusy)) {
    for (const [i, log] of recorded.entries()) {
      logs.push({ ...log, logIndex: logs.length, transactionIndex: transactions });
      if (recorded[i + 1]?.transactionHash === log.transactionHash) continue;
      transactions++;
      if (logs.length < logsPerBlock) continue;
      blocks.push({ number: blocks.length, timestamp, logs, recordedAs });
      [logs, transactions] = [[], 0];
    }
  }
  const answer = (to: string, data: string, block: number) => recording.answer(to, data, blocks[block].recordedAs);
  return { ...recording, blocks, answer };
}

export class TipChain {
  readonly node: TestNode;
  /** For each block that was asked for by hash, how many logs the node gave. */
  readonly served = new Map<string, number>();
  /** The filters of the last request for logs, which the next most likely repeats. */
  #filters: object[] = [];
  readonly #ready = new Map<string, { bytes: Buffer; count: number }>();

  constructor(recording, height: number) {
    const head = grow(recording, childOf(null, recording.blocks[0], "main"), height, "main").at(-1);
    this.node = new TestNode(recording, { onRequest: (payload, respond) => this.#respond(payload, respond) }, head);
  }

  nextBlock() {
    return this.#prepare(grow(this.node.recording, this.node.head, 1, "main"));
  }

  /** The head of a branch that replaces the last blocks. It opens with an empty block, so every row moves. */
  rivalBranch(depth: number) {
    const empty = childOf(ancestorOf(this.node.head, this.node.head.number - depth), null, "rival");
    return this.#prepare([empty, ...grow(this.node.recording, empty, depth, "main")]);
  }

  #prepare(blocks) {
    this.#ready.clear();
    for (const block of blocks) for (const filter of this.#filters) this.#logsOf(block, filter);
    return blocks.at(-1);
  }

  #logsOf(block, filter) {
    const key = block.hash + JSON.stringify(filter);
    if (!this.#ready.has(key)) {
      const logs = matchingLogs([block], filter);
      this.#ready.set(key, { bytes: Buffer.from(JSON.stringify(logs)), count: logs.length });
    }
    return this.#ready.get(key);
  }

  #respond(payload, respond) {
    const isByHash = ({ method, params }) => method === "eth_getLogs" && params[0].blockHash;
    if (!Array.isArray(payload) || !payload.some(isByHash)) return respond();
    const filters = new Map<string, object>();
    const replies = payload.map((call): (string | Buffer)[] => {
      if (!isByHash(call)) return [this.node.respond(call).body];
      const { blockHash, ...filter } = call.params[0];
      const { bytes, count } = this.#logsOf(this.node.blockByHash(blockHash), filter);
      filters.set(JSON.stringify(filter), filter);
      this.served.set(blockHash, (this.served.get(blockHash) ?? 0) + count);
      return [`{"jsonrpc":"2.0","id":${JSON.stringify(call.id)},"result":`, bytes, "}"];
    });
    this.#filters = [...filters.values()];
    const pieces = [...replies.flatMap((reply, i) => [i === 0 ? "[" : ",", ...reply]), "]"];
    const body = Buffer.concat(pieces.map((piece) => (typeof piece === "string" ? Buffer.from(piece) : piece)));
    return { status: 200, body };
  }
}
