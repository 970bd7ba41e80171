// The tables as data, and their entities as types.
import type { Column } from "../../src/rows/table.js";
import { type Files, NOTICE } from "./output.js";
import type { DeclaredTable, Schema } from "./schema.js";

const TYPESCRIPT_TYPES = { text: "string", decimal: "bigint", number: "number", boolean: "boolean" };

const constantName = ({ message }: DeclaredTable) => `${message[0]?.toLowerCase()}${message.slice(1)}Table`;

function property({ name, kind, list, optional, meaning }: Column): string {
  const type = list ? `readonly ${TYPESCRIPT_TYPES[kind]}[]` : TYPESCRIPT_TYPES[kind];
  return `  /** ${meaning} */\n  ${name}${optional ? "?" : ""}: ${type};`;
}

function declaration(table: DeclaredTable): string {
  const { index, name, orderingKey, meaning, finished, columns, message } = table;
  const facts = Object.entries({ index, name, orderingKey, meaning, finished }).filter(
    ([, value]) => value !== undefined,
  );
  return `/** ${meaning} */
export interface ${message} {
${columns.map(property).join("\n")}
}

export const ${constantName(table)}: Table<${message}> = {
${facts.map(([key, value]) => `  ${key}: ${JSON.stringify(value)},`).join("\n")}
  columns: [
${columns.map((column) => `    ${JSON.stringify(column)},`).join("\n")}
  ],
};
`;
}

export function tableFiles({ tables }: Schema): Files {
  const files = [...new Set(tables.map(({ file }) => file))];
  const tablesIn = (file: string) => tables.filter((table) => table.file === file);
  const header = (root: string) => `// ${NOTICE}\nimport type { Table } from "${root}/rows/table.js";\n`;
  const imports = files.map((file) => {
    const names = tablesIn(file).flatMap((table) => [`type ${table.message}`, constantName(table)]);
    return `import { ${names.join(", ")} } from "./tables/${file}.js";`;
  });
  return {
    ...Object.fromEntries(
      files.map((file) => [
        `src/gen/tables/${file}.ts`,
        `${header("../..")}\n${tablesIn(file).map(declaration).join("\n")}`,
      ]),
    ),
    "src/gen/tables.ts": `${header("..")}${imports.join("\n")}

/** Each table's entity, by the table's name. */
export interface Entities {
${tables.map(({ name, message }) => `  ${name}: ${message};`).join("\n")}
}

/** By ascending index. */
export const TABLES: readonly Table[] = [
${tables.map((table) => `  ${constantName(table)},`).join("\n")}
];
`,
  };
}
