import { TABLES } from "../gen/tables.js";
import { ENVELOPE } from "../rows/envelope.js";
import { fieldsOf } from "../rows/fields.js";
import type { Log } from "../support/log.js";
import { printable } from "../support/printable.js";
import { createDecoder, type Delivery } from "./decode.js";
import type { ApplyMessage, UndoMessage } from "./messages.js";

const sortedNames = (fields: readonly { name: string }[]) => fields.map(({ name }) => name).sort();

const ENVELOPE_NAMES = sortedNames(ENVELOPE);
const NAMES_BY_TABLE = new Map(TABLES.map((table) => [table.name, sortedNames(fieldsOf(table))]));

/** Protobuf gives a row's fields by number, and a JSON line has them by name. */
function sortedJson({ action, table, row, ...rest }: ApplyMessage | UndoMessage): string {
  const fields = JSON.stringify(row, NAMES_BY_TABLE.get(table) ?? ENVELOPE_NAMES);
  const further = JSON.stringify(rest).slice(1, -1);
  return `{"action":"${action}","table":${JSON.stringify(table)},"row":${fields}${further && `,${further}`}}`;
}

/** Gives a function that turns messages of either encoding into JSON lines, and logs what it cannot show. */
export function lineWriter(log: Log): (batch: readonly Delivery[]) => string {
  const decode = createDecoder();
  const needNoWarning = new Set(NAMES_BY_TABLE.keys());
  const lineOf = (delivery: Delivery) => {
    const message = decode(delivery);
    if (!message) return "";
    if (message.action === "UNREADABLE") {
      log.error("A message cannot be decoded.", { key: message.row.ordering_key, reason: message.reason });
      return "";
    }
    if (message.action === "HEAD" || delivery.attributes?.encoding === "json")
      return `${printable(JSON.stringify(message))}\n`;
    const { table } = message;
    if (!needNoWarning.has(table)) {
      needNoWarning.add(table);
      log.warn("A table is not built in, so only its envelope is shown: publish it with ?encoding=json.", { table });
    }
    return `${printable(sortedJson(message))}\n`;
  };
  return (batch) => batch.map(lineOf).join("");
}
