import { createHash } from "node:crypto";
import { seeded } from "../../../test/support/node.js";
import { createMorpho, TOTALS } from "./contract.js";
import { addToBloom, quantity, TOPIC0, word, words } from "./encoding.js";

export const CHAIN_ID = 31337;
export const MORPHO = "0xbbbbbbbbbb9cc5e90e3b3af64bdaf62c37eeffcb";
const GENESIS_TIME = 1_704_067_200;
const BLOCK_SECONDS = 12;

/** Runs the history and serialises every log and block once. */
export function generate(options) {
  const random = seeded(options.seed);
  const fakeHash = (label) => `0x${createHash("sha256").update(`${options.seed} ${label}`).digest("hex")}`;
  const morpho = createMorpho(random, fakeHash);
  const deployer = fakeHash("deployer").slice(0, 42);
  const head = options.blocks + options.tail;

  // Exponential block weights give bursts and some empty blocks, and sum to exactly --logs.
  const activity = [0];
  for (let n = 1; n <= options.blocks; n++) activity.push(activity[n - 1] - Math.log(1 - random()));
  const logsThrough = (n) =>
    Math.round((options.logs * activity[Math.min(n, options.blocks)]) / activity[options.blocks]);

  const logs = []; // { topics, start, end }: a span of logBytes, trailing comma included.
  const chunks = [];
  const blocks = [];
  const events = {};
  const snapshotSums = Object.fromEntries(TOTALS.map((k) => [k, 0n]));
  let snapshots = 0;

  for (let n = 0; n <= head; n++) {
    const blockHash = fakeHash(`block ${n}`);
    const timestamp = GENESIS_TIME + n * BLOCK_SECONDS;
    const [blockNumber, blockTimestamp] = [quantity(n), quantity(timestamp)];
    const firstLog = logs.length;
    const bloom = Buffer.alloc(256);
    const touched = new Set();
    const transactions = [];
    let text = "";

    while (logs.length < logsThrough(n)) {
      const transactionHash = fakeHash(`tx ${n} ${transactions.length}`);
      const transactionIndex = quantity(transactions.length);
      const emit = (market, event, indexed, data) => {
        const topics = [TOPIC0[event], market.id, ...indexed.map((value) => `0x${word(value)}`)];
        const logIndex = quantity(logs.length - firstLog);
        const json = `${JSON.stringify({ address: MORPHO, topics, data: `0x${words(data)}`, blockHash, blockNumber, blockTimestamp, transactionHash, transactionIndex, logIndex, removed: false })},`;
        const start = logs.at(-1)?.end ?? 0;
        logs.push({ topics, start, end: start + json.length });
        text += json;
        for (const item of [MORPHO, ...topics]) addToBloom(bloom, item);
        touched.add(market);
        events[event] = (events[event] ?? 0) + 1;
      };
      // Markets open evenly over the first quarter of the logs.
      const created = morpho.markets.length;
      const opening = created < options.markets && logs.length >= (created * options.logs) / (4 * options.markets);
      let from = deployer;
      if (opening) morpho.createMarket(BigInt(timestamp), emit);
      else from = morpho.transact(BigInt(timestamp), logsThrough(n) - logs.length, emit);
      transactions.push({
        blockHash,
        blockNumber,
        hash: transactionHash,
        transactionIndex,
        from,
        to: MORPHO,
        input: "0x",
        value: "0x0",
        nonce: quantity(logs.length),
        type: "0x2",
        chainId: quantity(CHAIN_ID),
        gas: "0x30d40",
        gasPrice: "0x3b9aca00",
        maxFeePerGas: "0x3b9aca00",
        maxPriorityFeePerGas: "0x1",
        accessList: [],
        v: "0x1",
        yParity: "0x1",
        r: "0x1",
        s: "0x1",
      });
    }

    snapshots += touched.size;
    for (const market of touched) for (const key of TOTALS) snapshotSums[key] += market[key];
    chunks.push(Buffer.from(text, "latin1"));
    const root = fakeHash(`root ${n}`);
    const header = {
      number: blockNumber,
      hash: blockHash,
      parentHash: blocks[n - 1]?.hash ?? `0x${word(0)}`,
      timestamp: blockTimestamp,
      logsBloom: `0x${bloom.toString("hex")}`,
      miner: root.slice(0, 42),
      nonce: "0x0000000000000000",
      mixHash: root,
      sha3Uncles: root,
      stateRoot: root,
      transactionsRoot: root,
      receiptsRoot: root,
      difficulty: "0x0",
      totalDifficulty: "0x0",
      extraData: "0x",
      size: "0x400",
      gasLimit: "0x1c9c380",
      gasUsed: quantity(transactions.length * 100_000),
      baseFeePerGas: "0x3b9ac9ff",
      uncles: [],
    };
    blocks.push({
      hash: blockHash,
      firstLog,
      endLog: logs.length,
      withHashes: Buffer.from(JSON.stringify({ ...header, transactions: transactions.map((tx) => tx.hash) })),
      withTransactions: Buffer.from(JSON.stringify({ ...header, transactions })),
    });
  }

  const decimal = (source) => Object.fromEntries(TOTALS.map((k) => [k, String(source[k])]));
  const markets = Object.fromEntries(morpho.markets.map((m) => [m.id, decimal(m)]));
  const expected = {
    lastBlock: options.blocks,
    logs: logs.length,
    events,
    snapshots,
    snapshotSums: decimal(snapshotSums),
    markets,
  };
  return { head, blocks, logs, logBytes: Buffer.concat(chunks), expected };
}
