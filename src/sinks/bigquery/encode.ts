import { type Field, fieldsOf, perTable, type Stamp } from "../../rows/fields.js";
import { rowWriter } from "../../rows/protobuf.js";
import type { Row } from "../../rows/row.js";
import { SlabWriter } from "../slab-writer.js";
import { MICROSECONDS_PER_UNIT } from "./schema.js";

const PROTO_TYPES = {
  text: "TYPE_STRING",
  decimal: "TYPE_STRING",
  number: "TYPE_INT64",
  boolean: "TYPE_BOOL",
} as const;

/** The field as its BigQuery column takes it. */
function asStored(field: Field): Field {
  const scale = MICROSECONDS_PER_UNIT.get(field.name);
  if (scale) return { ...field, read: (row, stamp) => (field.read(row, stamp) as number) * scale };
  if (!field.list) return field;
  const read: Field["read"] = (row, stamp) => {
    const items = field.read(row, stamp);
    return items === null ? null : JSON.stringify(items);
  };
  return { ...field, kind: "text", list: false, read };
}

const writer = new SlabWriter();

export const encodingOf = perTable((table) => {
  const fields = fieldsOf(table).map(asStored);
  const write = rowWriter(fields, "wrapped");
  return {
    /** Under proto2 rules an absent field is NULL, and a zero that was written is zero. */
    descriptor: {
      name: "Row",
      field: fields.map(({ name, number, kind }) => ({
        name,
        number,
        type: PROTO_TYPES[kind],
        label: "LABEL_OPTIONAL" as const,
      })),
    },
    encode: (row: Row, stamp: Required<Stamp>) => write(writer, row, stamp).finish(),
  };
});
