import { printable } from "../support/printable.js";
import { type Field, fieldsByName, perTable, type Stamp } from "./fields.js";
import type { Head, Message } from "./message.js";
import type { Row, Value } from "./row.js";

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

const toJson = (value: Value) => printable(JSON.stringify(value));
const escaped = (text: Value) => (NEEDS_NO_ESCAPE.test(text as string) ? (text as string) : toJson(text).slice(1, -1));

/** Hex, digits and booleans are written as they are, and they are most of a row. Text is given without its quotes. */
function writerOf({ type, list }: Field): ((value: Value) => string) | undefined {
  if (list) return toJson;
  return type === "string" ? escaped : undefined;
}

/** Joining pieces costs more than making them, so all that stands between two values is one piece. */
const layoutOf = perTable((table) =>
  fieldsByName(table).map((field) => {
    const quoted = !field.list && (field.kind === "text" || field.kind === "decimal");
    const label = (before: string) => [before, JSON.stringify(field.name), quoted ? ':"' : ":"].join("");
    const [first, afterQuoted, afterPlain] = [label("{"), label('",'), label(",")];
    return { quoted, first, afterQuoted, afterPlain, read: field.read, write: writerOf(field) };
  }),
);

/** Fields sorted by name, and unset ones left out. */
export function rowToJson(row: Row, stamp: Stamp): string {
  let json = "";
  let inQuotes = false;
  for (const field of layoutOf(row.table)) {
    const value = field.read(row, stamp);
    if (value === null) continue;
    json += inQuotes ? field.afterQuoted : json ? field.afterPlain : field.first;
    json += field.write ? field.write(value) : value;
    inQuotes = field.quoted;
  }
  return json + (inQuotes ? '"}' : "}");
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
