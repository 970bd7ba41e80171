import { TABLES } from "../gen/tables.js";
import type { Log } from "../support/log.js";
import { printable } from "../support/printable.js";
import { createDecoder, type Delivery } from "./decode.js";

const byName = (row: object) => Object.fromEntries(Object.entries(row).sort(([a], [b]) => (a < b ? -1 : 1)));

/** Gives a function that turns messages of either encoding into JSON lines, and logs what it cannot show. */
export function lineWriter(log: Log): (batch: readonly Delivery[]) => string {
  const decode = createDecoder();
  const needNoWarning = new Set(TABLES.map(({ name }) => name));
  const lineOf = (delivery: Delivery) => {
    const message = decode(delivery);
    if (!message) return "";
    if (message.action === "UNREADABLE") {
      log.error("A message cannot be decoded.", { key: message.row.ordering_key, reason: message.reason });
      return "";
    }
    if (message.action === "HEAD") return `${printable(JSON.stringify(message))}\n`;
    const { action, table, row, ...rest } = message;
    if (delivery.attributes?.encoding !== "json" && !needNoWarning.has(table)) {
      needNoWarning.add(table);
      log.warn("A table is not built in, so only its envelope is shown: publish it with ?encoding=json.", { table });
    }
    return `${printable(JSON.stringify({ action, table, row: byName(row), ...rest }))}\n`;
  };
  return (batch) => batch.map(lineOf).join("");
}
