// The tables of a package that blockrows did not build, from protobuf descriptors.
import {
  type DescriptorProto,
  type FieldDescriptorProto,
  type FileDescriptorProto,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
} from "@bufbuild/protobuf";
import { ENVELOPE, STATE_FIELD_OFFSET } from "../../rows/envelope.js";
import { type Column, messageName, type Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";

/** A table's index is also its field in `Event`, whose own fields have the low numbers. */
const FIRST_INDEX = 1000;

const TEXT = { kind: "text", type: "string" } as const;

/** Any other type stays the text that the package wrote. */
const TYPES: readonly [readonly Type[], Pick<Column, "kind" | "type">][] = [
  [[Type.BOOL], { kind: "boolean", type: "bool" }],
  [[Type.INT32, Type.SINT32, Type.SFIXED32], { kind: "number", type: "int32" }],
  [[Type.UINT32, Type.FIXED32], { kind: "number", type: "uint32" }],
  [[Type.INT64, Type.SINT64, Type.SFIXED64], { kind: "decimal", type: "int64" }],
  [[Type.UINT64, Type.FIXED64], { kind: "decimal", type: "uint64" }],
];

/**
 * Each message with an `ordering_key` is a table, named like the message in snake case. A field of the table's name and
 * message, as in the `oneof` of `events.proto`, settles its spelling and its index.
 */
export function tablesOf(files: readonly FileDescriptorProto[]): Table[] {
  const messages = new Map(
    files.flatMap((file) =>
      file.messageType.map((type) => [file.package ? `.${file.package}.${type.name}` : `.${type.name}`, type]),
    ),
  );
  const fields = [...messages.values()].flatMap(({ field }) => field);
  const tables = [...messages]
    .filter(([, { field }]) => field.some(({ name }) => name === "ordering_key"))
    .map(([fullName, message]) => {
      const carrier = fields.find(
        ({ typeName, name = "" }) => typeName === fullName && messageName(name) === message.name,
      );
      return {
        index: carrier?.number ?? 0,
        name: carrier?.name ?? (message.name ?? "").replace(/(?!^)[A-Z]/g, "_$&").toLowerCase(),
        orderingKey: "<key>",
        meaning: `The rows of ${fullName.slice(1)}.`,
        columns: columnsOf(message, messages),
      };
    });
  checkNames(tables);
  const indexes = new Set(tables.map(({ index }) => index));
  const areIndexed = indexes.size === tables.length && Math.min(...indexes) >= FIRST_INDEX;
  const indexed = areIndexed ? tables : tables.map((table, i) => ({ ...table, index: FIRST_INDEX + i }));
  return indexed.sort((a, b) => a.index - b.index);
}

function checkNames(tables: readonly Table[]): void {
  if (tables.length === 0) {
    throw new BlockrowsError(
      "No protobuf message has an ordering_key, so no table is known: give the tables' descriptors with --proto FILE.",
    );
  }
  const names = tables.flatMap(({ name, columns }) => [name, ...columns.map((column) => column.name)]);
  const odd = names.find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (odd !== undefined) {
    throw new BlockrowsError(`${JSON.stringify(odd)} is no protobuf name: compile the descriptors with buf or protoc.`);
  }
  const twin = tables.find(({ name }, i) => tables.findIndex((other) => other.name === name) < i);
  if (twin) throw new BlockrowsError(`Two messages describe the table ${twin.name}: give --proto FILE with only one.`);
}

function columnsOf({ field }: DescriptorProto, messages: ReadonlyMap<string, DescriptorProto>): Column[] {
  const own = field.filter(({ name }) => !ENVELOPE.some((column) => column.name === name));
  // Where the numbers already leave room for the envelope, rows keep them on Pub/Sub.
  const offset = own.every(({ number = 0 }) => number > STATE_FIELD_OFFSET) ? STATE_FIELD_OFFSET : 0;
  return own
    .map((one) => {
      const { type = Type.STRING, label } = unwrapList(one, messages) ?? one;
      return {
        name: one.name ?? "",
        number: (one.number ?? 0) - offset,
        ...(TYPES.find(([types]) => types.includes(type))?.[1] ?? TEXT),
        list: label === Label.REPEATED,
        optional: true,
        meaning: "",
      };
    })
    .sort((a, b) => a.number - b.number);
}

/** `events.proto` wraps a list in a message of one repeated field. */
function unwrapList({ typeName = "" }: FieldDescriptorProto, messages: ReadonlyMap<string, DescriptorProto>) {
  const [items, ...others] = messages.get(typeName)?.field ?? [];
  return others.length === 0 && items?.label === Label.REPEATED ? items : undefined;
}
