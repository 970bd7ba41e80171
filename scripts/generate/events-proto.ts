// events.proto: each state message with the envelope, and the message that carries them.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ENVELOPE } from "../../src/rows/envelope.js";
import { type Field, fieldsOf } from "../../src/rows/fields.js";
import { messageName, type Table } from "../../src/rows/table.js";
import { type Files, NOTICE } from "./output.js";
import { protoTypeOf, type Schema } from "./schema.js";

const ALWAYS_SET = new Set(ENVELOPE.filter((column) => !("optional" in column)).map(({ name }) => name as string));

const listName = (type: string) => `${messageName(protoTypeOf(type))}List`;

function fieldLine({ name, number, type, list, unit, meaning }: Field): string {
  const label = ALWAYS_SET.has(name) ? "" : "optional ";
  const declared = list ? listName(type) : label + protoTypeOf(type);
  const notes = [list ? `${type}[]` : type, unit].filter(Boolean).join(", ");
  return `  // ${meaning} (${notes})\n  ${declared} ${name} = ${number};`;
}

function rowMessage(table: Table): string {
  return `// ${table.meaning}\nmessage ${messageName(table.name)} {\n${fieldsOf(table).map(fieldLine).join("\n")}\n}\n`;
}

function listMessages(tables: readonly Table[]): string[] {
  const lists = tables.flatMap(({ columns }) => columns.filter(({ list }) => list));
  return [
    ...new Set(
      lists.map(({ type }) => `message ${listName(type)} {\n  repeated ${protoTypeOf(type)} values = 1;\n}\n`),
    ),
  ]
    .sort()
    .map((message) => `// A list is wrapped, so that an empty one differs from an unset one.\n${message}`);
}

function eventsProto({ package: name, tables }: Schema): string {
  const rows = tables.map((table) => `    ${messageName(table.name)} ${table.name} = ${table.index};`);
  const frame = readFileSync("proto/event.proto.in", "utf8").replace("    // {rows}", rows.join("\n"));
  const header = `// ${NOTICE}\nsyntax = "proto3";\n\npackage ${name};\n`;
  return [header, frame, ...listMessages(tables), ...tables.map(rowMessage)].join("\n");
}

function compile(proto: string): string {
  const folder = mkdtempSync(join(tmpdir(), "blockrows-generate-"));
  const plugin = [process.execPath, resolve("node_modules/@bufbuild/protoc-gen-es/bin/protoc-gen-es")];
  const template = JSON.stringify({ version: "v2", plugins: [{ local: plugin, out: ".", opt: "target=ts" }] });
  try {
    writeFileSync(join(folder, "events.proto"), proto);
    const buf = resolve("node_modules/.bin/buf");
    execFileSync(buf, ["generate", "--template", template], { cwd: folder, stdio: "inherit" });
    return readFileSync(join(folder, "events_pb.ts"), "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function eventFiles(schema: Schema): Files {
  const proto = eventsProto(schema);
  return { "proto/events.proto": proto, "src/gen/events_pb.ts": compile(proto) };
}
