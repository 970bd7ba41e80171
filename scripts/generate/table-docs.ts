// docs/tables.md: the reference of every table and column.
import { ENVELOPE } from "../../src/rows/envelope.js";
import { type Column, type Table, typeName } from "../../src/rows/table.js";
import { type Files, NOTICE } from "./output.js";
import type { Schema } from "./schema.js";

const INTRODUCTION = `# Tables

A row is a full snapshot of one entity at the end of one block, written when its columns differ from its last row.
\`blockrows tables\` lists the tables, and \`blockrows tables NAME\` prints one table's columns. Both take \`--json\`.

Types are Solidity's. Integers of up to 48 bits are JSON numbers, and wider ones are decimal strings. Hex is lower case.
A \`?\` marks a column that is left out where it is unknown: read its absence as unknown, never as zero.
An atom is a token's smallest unit. WAD is 1e18, RAY is 1e27, and 10000 basis points are the whole.

## What the tables lack

- **Oracle prices.** Rows name oracles and feeds, and hold none of their answers.
- **Borrowers' positions.** The lending tables hold totals. The only positions in them are those of MetaMorpho vaults.
- **Compound's changes that emit no log, until its next one.** A bare accrual, or a plain transfer of the base token to a Comet, shows in the row of the Comet's next log.
- **Interest since the last accrual.** Time alone makes no row. The [projections](margin-markets.md#projections) add it.

The addresses and start blocks of the shipped networks have not been checked against a live chain.
`;

const escaped = (text: string) => text.replace(/[|<*]/g, "\\$&");

function markdownTable(heads: readonly string[], rows: readonly (readonly string[])[]): string {
  return [heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

function columnTable(columns: readonly Column[]): string {
  return markdownTable(
    ["Column", "Type", "Unit", "Meaning"],
    columns.map((column) => [`\`${column.name}\``, typeName(column), column.unit ?? "", escaped(column.meaning)]),
  );
}

function section({ name, index, orderingKey, meaning, columns }: Table): string {
  return `## ${name}\n\n${escaped(meaning)}\n\nIndex ${index}, ordering key \`${orderingKey}\`.\n\n${columnTable(columns)}`;
}

export function tableDocs({ tables }: Schema): Files {
  const contents = markdownTable(
    ["Index", "Table", "Ordering key"],
    tables.map(({ index, name, orderingKey }) => [`${index}`, `[${name}](#${name})`, `\`${orderingKey}\``]),
  );
  const parts = [
    `<!-- ${NOTICE} -->\n`,
    INTRODUCTION,
    `## All tables\n\n${contents}`,
    `## The envelope\n\nEvery table has these columns besides its own.\n\n${columnTable(ENVELOPE)}`,
    ...tables.map(section),
  ];
  return { "docs/tables.md": parts.join("\n") };
}
