// Reads sf.ethereum.type.v2.Block. This runs on every block of the chain, so it skips what it can and converts lazily.
import type { RawLog } from "../../modules/kit/contract.js";
import type { BlockHeader } from "../../rows/row.js";
import { bytesTag, Reader, readFields, readMessage, readNumber, varintTag } from "../../rows/wire.js";
import { hex } from "./host.js";

const SUCCEEDED = 1;
const BLOCK_FIELD = { hash: 2, number: 3, header: 5, transaction: 10 };
const TIMESTAMP_FIELD = 12;
const SECONDS_FIELD = 1;
const TRACE = { hash: bytesTag(21), status: varintTag(30), receipt: bytesTag(31) };
const LOG = { address: bytesTag(1), topic: bytesTag(2), data: bytesTag(3), blockIndex: varintTag(6) };
const RECEIPT_LOG = bytesTag(4);
const NOTHING = new Uint8Array();

interface FirehoseBlock {
  readonly header: BlockHeader;
  /** Of successful transactions, in the chain's order. */
  readonly logs: RawLog[];
}

export function readBlock(bytes: Uint8Array): FirehoseBlock {
  const reader = new Reader(bytes);
  const header = { number: 0, hash: "0x", timestamp: 0 };
  const logs: RawLog[] = [];
  const readSeconds = (field: number) => {
    if (field === SECONDS_FIELD) header.timestamp = readNumber(reader);
    return field === SECONDS_FIELD;
  };
  const readTimestamp = (field: number) => field === TIMESTAMP_FIELD && readMessage(reader, readSeconds);
  readFields(reader, reader.len, (field) => {
    if (field === BLOCK_FIELD.transaction) readTransaction(reader, logs);
    else if (field === BLOCK_FIELD.hash) header.hash = hex.encode(reader.bytes());
    else if (field === BLOCK_FIELD.number) header.number = readNumber(reader);
    else if (field === BLOCK_FIELD.header) readMessage(reader, readTimestamp);
    else return false;
    return true;
  });
  return { header, logs };
}

/** The receipt has the logs that stand. The calls of an extended block also hold those that were reverted. */
function readTransaction(reader: Reader, logs: RawLog[]): void {
  const end = reader.uint32() + reader.pos;
  let hash: Uint8Array = NOTHING;
  let status = 0;
  let receiptAt = 0;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === TRACE.hash) hash = reader.bytes();
    else if (tag === TRACE.status) status = reader.uint32();
    else {
      if (tag === TRACE.receipt) receiptAt = reader.pos;
      reader.skipType(tag & 7);
    }
  }
  if (status !== SUCCEEDED || receiptAt === 0) return;
  reader.pos = receiptAt;
  for (const receiptEnd = reader.uint32() + reader.pos; reader.pos < receiptEnd; ) {
    const tag = reader.uint32();
    if (tag === RECEIPT_LOG) logs.push(new LazyLog(reader, hash));
    else reader.skipType(tag & 7);
  }
  reader.pos = end;
}

/** Most logs are dropped by their address, so the rest is read at first use. */
class LazyLog implements RawLog {
  readonly address: string;
  readonly #bytes: Uint8Array;
  readonly #transaction: Uint8Array;
  #body: Pick<RawLog, "topics" | "data" | "logIndex"> | undefined;

  constructor(reader: Reader, transaction: Uint8Array) {
    const bytes = reader.bytes();
    this.#bytes = bytes;
    this.#transaction = transaction;
    // Firehose writes fields in the order of their numbers, so the tag, the length and 20 bytes come first.
    if (bytes[0] !== LOG.address || bytes[1] !== 20) throw new Error("A log does not start with its address.");
    this.address = hex.encode(bytes.subarray(2, 22));
  }

  get topics() {
    return this.#read().topics;
  }

  get data() {
    return this.#read().data;
  }

  get logIndex() {
    return this.#read().logIndex;
  }

  get transactionHash() {
    return hex.encode(this.#transaction);
  }

  #read() {
    if (this.#body) return this.#body;
    const reader = new Reader(this.#bytes);
    const body = { topics: [] as string[], data: "0x", logIndex: 0 };
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      if (tag === LOG.topic) body.topics.push(hex.encode(reader.bytes()));
      else if (tag === LOG.data) body.data = hex.encode(reader.bytes());
      else if (tag === LOG.blockIndex) body.logIndex = reader.uint32();
      else reader.skipType(tag & 7);
    }
    this.#body = body;
    return body;
  }
}
