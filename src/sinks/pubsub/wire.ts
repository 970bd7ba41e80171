// Messages as Pub/Sub carries them: `PublishRequest` and `PubsubMessage` of google/pubsub/v1/pubsub.proto.
import { globalSequence } from "../../rows/envelope.js";
import type { Stamp } from "../../rows/fields.js";
import { headToJson, messageToJson } from "../../rows/json.js";
import type { Head, Message } from "../../rows/message.js";
import { bytesTag, headToProtobuf, messageToProtobuf } from "../../rows/protobuf.js";
import type { Row } from "../../rows/row.js";
import { invariant } from "../../support/errors.js";
import type { Log } from "../../support/log.js";
import { SlabWriter } from "../slab-writer.js";
import type { Encoding } from "./address.js";

const MOST_MESSAGES = 1000;
/** A request takes no further message once it is this full. It is what a key may publish in a second. */
const FULL_REQUEST_BYTES = 1_000_000;
/** A nearly full request and one such message still fit the service's 10 MB. */
const LARGEST_DATA_BYTES = 8_000_000;

interface Encoder {
  message(message: Message, stamp: Stamp, writer: SlabWriter): Uint8Array;
  head(head: Head): Uint8Array;
}

const ENCODERS: Record<Encoding, Encoder> = {
  protobuf: { message: messageToProtobuf, head: headToProtobuf },
  json: {
    message: (message, stamp) => Buffer.from(messageToJson(message, stamp)),
    head: (head) => Buffer.from(headToJson(head)),
  },
};

type Attributes = Readonly<Record<string, string | number | undefined>>;

function appendMessage(request: SlabWriter, key: string, data: Uint8Array, attributes: Attributes): void {
  request.uint32(bytesTag(2)).fork().uint32(bytesTag(1)).bytes(data);
  for (const name in attributes) {
    const value = attributes[name];
    if (value === undefined) continue;
    request.uint32(bytesTag(2)).fork().uint32(bytesTag(1)).string(name).uint32(bytesTag(2)).string(`${value}`).ldelim();
  }
  request.uint32(bytesTag(5)).string(key).ldelim();
}

function largestColumn({ values }: Row): number {
  invariant(values, "A row without columns is too large to publish.");
  const sizes = values.map((value) => JSON.stringify(value).length);
  return sizes.indexOf(Math.max(...sizes));
}

/** Encodes one topic's publish requests. The same messages always give the same bytes. */
export class Wire {
  readonly #topicName: string;
  readonly #encoding: Encoding;
  readonly #chainId: number;
  readonly #log: Log;
  readonly #requests = new SlabWriter();
  readonly #data = new SlabWriter();

  constructor(topicName: string, encoding: Encoding, chainId: number, log: Log) {
    this.#topicName = topicName;
    this.#encoding = encoding;
    this.#chainId = chainId;
    this.#log = log;
  }

  /** Takes as many of one key's messages, from `start` on, as suit a request. */
  request(messages: readonly Message[], start: number): { bytes: Uint8Array; count: number } {
    const request = this.#emptyRequest();
    let count = 0;
    for (const message of messages.slice(start, start + MOST_MESSAGES)) {
      if (request.length >= FULL_REQUEST_BYTES) break;
      const { data, omitted } = this.#dataOf(message);
      appendMessage(request, message.row.key, data, this.#attributesOf(message, omitted));
      count++;
    }
    return { bytes: request.finish(), count };
  }

  headRequest(head: Head): Uint8Array {
    const request = this.#emptyRequest();
    const attributes = { action: "HEAD", encoding: this.#encoding, chain_id: head.chainId, stream_id: head.streamId };
    appendMessage(request, `head:${head.chainId}:${head.streamId}`, ENCODERS[this.#encoding].head(head), attributes);
    return request.finish();
  }

  #emptyRequest(): SlabWriter {
    return this.#requests.reset().uint32(bytesTag(1)).string(this.#topicName);
  }

  #attributesOf({ action, row, stream, lastValidGlobalSequence }: Message, omitted: string | undefined): Attributes {
    return {
      action,
      encoding: this.#encoding,
      chain_id: this.#chainId,
      table: row.table.name,
      block_num: row.block.number,
      global_sequence: globalSequence(row.block.number, row.index),
      stream_id: stream?.id,
      offset: stream?.offset,
      commit_offset: stream?.commitOffset,
      restored: action === "APPLY" && row.restored ? "true" : undefined,
      last_valid_global_sequence: lastValidGlobalSequence,
      omitted,
    };
  }

  /** Anyone can give a vault a name that fits no message. It is left out and named, so that the stream goes on. */
  #dataOf(message: Message, omitted?: string): { data: Uint8Array; omitted: string | undefined } {
    const stamp = { chainId: this.#chainId, createdAt: message.createdAt };
    const data = ENCODERS[this.#encoding].message(message, stamp, this.#data.reset());
    if (data.length <= LARGEST_DATA_BYTES) return { data, omitted };
    const { row } = message;
    const largest = largestColumn(row);
    const column = row.table.columns[largest]?.name;
    const fields = { key: row.key, block: row.block.number, column };
    this.#log.warn("A value is too large for Pub/Sub, so its row is published without it.", fields);
    const smaller = { ...message, row: { ...row, values: row.values?.with(largest, null) ?? null } };
    return this.#dataOf(smaller, omitted ? `${omitted},${column}` : column);
  }
}
