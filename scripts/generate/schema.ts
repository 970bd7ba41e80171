// Reads autogen.config.json and the hand-written messages into tables.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import protobuf from "protobufjs";
import { ENVELOPE } from "../../src/rows/envelope.js";
import { type Column, kindOf, type Table } from "../../src/rows/table.js";

export interface DeclaredTable extends Table {
  /** The state message, and the proto file that holds it, without its extension. */
  readonly message: string;
  readonly file: string;
}

export interface Schema {
  readonly package: string;
  readonly tables: readonly DeclaredTable[];
}

type TableConfig = Pick<DeclaredTable, "index" | "name" | "message" | "orderingKey" | "finished">;

const DEFAULT_TYPES: Record<string, string> = { string: "string", bool: "bool", uint32: "uint32" };

/** The field type in which a Solidity type travels. */
export function protoTypeOf(type: string): string {
  const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(type) ?? [];
  if (!bits) return type === "bool" ? "bool" : "string";
  if (Number(bits) <= 32) return `${unsigned}int32`;
  return Number(bits) <= 48 ? "int64" : "string";
}

function columnOf(field: protobuf.Field): Column {
  const where = `${field.parent?.name}.${field.name}`;
  const type = field.options?.["(evm)"] ?? DEFAULT_TYPES[field.type];
  const kind = kindOf(type);
  if (!kind) throw new Error(`${where} needs a Solidity type in (evm).`);
  if (protoTypeOf(type) !== field.type) {
    throw new Error(`${where} is ${type}, so its field must be ${protoTypeOf(type)}.`);
  }
  if (!field.comment) throw new Error(`${where} needs a comment that gives its meaning.`);
  if (ENVELOPE.some(({ name }) => name === field.name)) throw new Error(`${where} has the name of an envelope column.`);
  return {
    name: field.name,
    number: field.id,
    kind,
    type,
    list: field.repeated || undefined,
    optional: field.options?.proto3_optional || field.options?.["(optional_list)"] || undefined,
    unit: field.options?.["(unit)"],
    meaning: field.comment.replaceAll("\n", " "),
  };
}

function readMessages(folder: string) {
  const messages = readdirSync(folder).flatMap((file) => {
    const { root } = protobuf.parse(readFileSync(join(folder, file), "utf8"), {
      keepCase: true,
      alternateCommentMode: true,
      preferTrailingComment: true,
    });
    const types = (root.lookup("blockrows.state") as protobuf.Namespace).nestedArray as protobuf.Type[];
    return types.map((type) => [type.name, { type, file: basename(file, ".proto") }] as const);
  });
  return new Map(messages);
}

export function readSchema(projectRoot: string): Schema {
  const config = JSON.parse(readFileSync(join(projectRoot, "autogen.config.json"), "utf8"));
  if (config.blockLevel !== true) {
    throw new Error("autogen.config.json must set blockLevel: rows have no log identity.");
  }
  const messages = readMessages(join(projectRoot, "proto/state"));
  const tables = (config.tables as TableConfig[]).map((table): DeclaredTable => {
    const message = messages.get(table.message);
    if (!message) throw new Error(`No file in proto/state has ${table.message}, the message of ${table.name}.`);
    const columns = message.type.fieldsArray.map(columnOf).sort((a, b) => a.number - b.number);
    const finishedBy = typeof table.finished === "object" ? table.finished.column : undefined;
    if (finishedBy && !columns.some(({ name }) => name === finishedBy)) {
      throw new Error(`${table.message} has no column ${finishedBy}.`);
    }
    return { ...table, file: message.file, meaning: message.type.comment?.replaceAll("\n", " ") ?? "", columns };
  });
  for (const key of ["index", "name", "message"] as const) {
    if (new Set(tables.map((table) => table[key])).size < tables.length) throw new Error(`Two tables have one ${key}.`);
  }
  return { package: config.package, tables: tables.sort((a, b) => a.index - b.index) };
}
