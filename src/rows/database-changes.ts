// Rows as Substreams' DatabaseChanges: see proto/substreams/database.proto.

import { fieldsByName, perTable } from "./fields.js";
import type { Row } from "./row.js";
import { bytesTag, Reader, readFields, readMessage, varintTag, Writer } from "./wire.js";

export const DATABASE_CHANGES = "sf.substreams.sink.database.v1.DatabaseChanges";

const CREATE = 1;
const UPSERT = 4;

export interface TableChange {
  table: string;
  /** Whether it writes a whole row, which an update or a deletion does not. */
  whole: boolean;
  readonly fields: Map<string, string>;
}

const layoutOf = perTable(fieldsByName);

/** One change a row. The chain id is for the sink to add, so it is left out like any unset field. */
export function encodeDatabaseChanges(rows: readonly Row[], writer: Writer = Writer.create()): Uint8Array {
  for (const row of rows) {
    writer.uint32(bytesTag(1)).fork();
    writer.uint32(bytesTag(1)).string(row.table.name);
    writer.uint32(bytesTag(2)).string(`${row.block.number}:${row.index}`);
    if (row.index > 0) writer.uint32(varintTag(3)).uint32(row.index);
    writer.uint32(varintTag(4)).uint32(CREATE);
    for (const { name, list, read } of layoutOf(row.table)) {
      const value = read(row, {});
      if (value === null) continue;
      writer.uint32(bytesTag(5)).fork().uint32(bytesTag(1)).string(name);
      if (value !== "") writer.uint32(bytesTag(2)).string(list ? JSON.stringify(value) : String(value));
      writer.ldelim();
    }
    writer.ldelim();
  }
  return writer.finish();
}

export function decodeDatabaseChanges(bytes: Uint8Array): TableChange[] {
  const reader = Reader.create(bytes);
  const changes: TableChange[] = [];
  readFields(reader, reader.len, (field) => field === 1 && changes.push(readChange(reader)));
  return changes;
}

function readChange(reader: Reader): TableChange {
  const change: TableChange = { table: "", whole: false, fields: new Map() };
  readMessage(reader, (field) => {
    if (field === 1) change.table = reader.string();
    else if (field === 4) change.whole = [CREATE, UPSERT].includes(reader.uint32());
    else if (field === 5) readField(reader, change.fields);
    else return false;
    return true;
  });
  return change;
}

function readField(reader: Reader, fields: Map<string, string>): void {
  let name = "";
  let value = "";
  readMessage(reader, (field) => {
    if (field === 1) name = reader.string();
    else if (field === 2) value = reader.string();
    return field <= 2;
  });
  fields.set(name, value);
}
