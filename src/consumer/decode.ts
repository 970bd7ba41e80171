import { TABLES } from "../gen/tables.js";
import type { Table } from "../rows/table.js";
import { messageOf } from "../support/errors.js";
import { printable } from "../support/printable.js";
import { isPlace, messageChecker } from "./check.js";
import type { Message, UnreadableMessage } from "./messages.js";
import { eventReader } from "./protobuf.js";

/** The parts of a Pub/Sub message that decoding needs. */
export interface Delivery {
  readonly data: Buffer;
  readonly attributes?: Readonly<Record<string, string>>;
  readonly orderingKey?: string | undefined;
}

/**
 * Gives a function that decodes either encoding and never throws: what it cannot read whole becomes an `UNREADABLE`
 * message, and an action that it does not know gives nothing.
 *
 * @example
 * const decode = createDecoder();
 * const message = decode(pubSubMessage);
 */
export function createDecoder(tables: readonly Table[] = TABLES): (delivery: Delivery) => Message | undefined {
  const readEvent = eventReader(tables);
  const check = messageChecker(tables);
  return (delivery) => {
    const { data, attributes } = delivery;
    try {
      const message = check(attributes?.encoding === "json" ? JSON.parse(data.toString()) : readEvent(data));
      if (message?.action !== "APPLY" || !attributes?.omitted) return message;
      return unreadable(delivery, `it was too large, and came without ${printable(attributes.omitted)}`);
    } catch (error) {
      return unreadable(delivery, messageOf(error));
    }
  };
}

/** Leaves out actions that are not known. */
export function batchDecoder(tables?: readonly Table[]): (batch: readonly Delivery[]) => Message[] {
  const decode = createDecoder(tables);
  return (batch) => batch.map(decode).filter((message) => message !== undefined);
}

function unreadable({ attributes = {}, orderingKey = "" }: Delivery, reason: string): UnreadableMessage {
  const { table, stream_id, offset, commit_offset } = attributes;
  const chain_id = /^\d{1,15}$/.test(attributes.chain_id ?? "") ? Number(attributes.chain_id) : undefined;
  const place = { stream_id, offset: Number(offset), commit_offset: Number(commit_offset) };
  const placed = table && orderingKey && chain_id !== undefined && isPlace(place);
  return { action: "UNREADABLE", reason, table, row: { ordering_key: orderingKey, chain_id }, ...(placed && place) };
}
