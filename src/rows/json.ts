import { printable } from "../support/printable.js";
import { type Field, fieldsByName, perTable, type Stamp } from "./fields.js";
import type { Head, Message } from "./message.js";
import type { Row, Value } from "./row.js";

const quoted = (value: Value) => `"${value}"`;
const escaped = (value: Value) => printable(JSON.stringify(value));

/** Hex and digits need no escaping, and they are most of a row. */
function writerOf({ kind, type, list }: Field): (value: Value) => string {
  if (list || type === "string") return escaped;
  return kind === "text" || kind === "decimal" ? quoted : String;
}

const layoutOf = perTable((table) =>
  fieldsByName(table).map((field) => ({
    label: `${JSON.stringify(field.name)}:`,
    read: field.read,
    write: writerOf(field),
  })),
);

/** Fields sorted by name, and unset ones left out. */
export function rowToJson(row: Row, stamp: Stamp): string {
  let json = "";
  for (const { label, read, write } of layoutOf(row.table)) {
    const value = read(row, stamp);
    if (value !== null) json += (json ? "," : "{") + label + write(value);
  }
  return `${json}}`;
}

export function messageToJson({ action, row, stream, lastValidGlobalSequence }: Message, stamp: Stamp): string {
  let json = `{"action":"${action}","table":"${row.table.name}","row":${rowToJson(row, stamp)}`;
  if (stream) json += `,"stream_id":"${stream.id}","offset":${stream.offset},"commit_offset":${stream.commitOffset}`;
  if (lastValidGlobalSequence) json += `,"reorg_context":{"last_valid_global_sequence":"${lastValidGlobalSequence}"}`;
  else if (row.restored) json += `,"restored":true`;
  return `${json}}`;
}

/** Its `head` has the fields of the `Head` message of `events.proto`. */
export function headToJson(head: Head): string {
  return JSON.stringify({
    action: "HEAD",
    stream_id: head.streamId,
    head: {
      chain_id: head.chainId,
      tables: head.tables,
      block_num: head.block.number,
      block_hash: head.block.hash,
      timestamp: head.block.timestamp,
      finalized_block_num: head.finalized,
      last_offset: head.lastOffset,
      opening_offset: head.openingOffset,
      distrusted_keys: head.distrusted,
      sent_at: head.sentAt,
    },
  });
}
