// Checks the shape of what came off the wire. These run on every message, which is why they use no schema library.
import { ENVELOPE } from "../rows/envelope.js";
import type { Column, Table } from "../rows/table.js";
import type { Message, Place, StreamHead } from "./messages.js";

type Fields = Record<string, unknown>;
type Test = (value: unknown) => boolean;
type Shape = readonly (readonly [name: string, test: Test])[];

const isText: Test = (value) => typeof value === "string";
const isName: Test = (value) => typeof value === "string" && value !== "";
const isSequence: Test = (value) => typeof value === "string" && /^\d{39}$/.test(value);
const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const listOf = (test: Test) => (value: unknown) => Array.isArray(value) && value.every(test);
const optional = (test: Test) => (value: unknown) => value === undefined || test(value);

const KINDS: Record<Column["kind"], Test> = {
  text: isText,
  decimal: (value) => typeof value === "string" && /^-?\d+$/.test(value),
  number: Number.isSafeInteger,
  boolean: (value) => typeof value === "boolean",
};

const ROW: Shape = [
  ...ENVELOPE.map(
    ({ name, kind, ...rest }) => [name, "optional" in rest ? optional(KINDS[kind]) : KINDS[kind]] as const,
  ),
  ["global_sequence", isSequence],
];
const REORG_CONTEXT: Shape = [["last_valid_global_sequence", isSequence]];
const HEAD: Shape = Object.entries({
  chain_id: isCount,
  tables: listOf(isName),
  block_num: isCount,
  block_hash: isText,
  timestamp: isCount,
  finalized_block_num: Number.isSafeInteger,
  last_offset: isCount,
  opening_offset: isCount,
  distrusted_keys: listOf(isText),
  sent_at: isCount,
} satisfies Record<keyof StreamHead, Test>);

function check(what: string, value: unknown, shape: Shape): void {
  if (typeof value !== "object" || value === null) throw new TypeError(`it has no ${what}`);
  for (const [name, test] of shape) {
    if (!test((value as Fields)[name])) throw new TypeError(`its ${what} has no valid ${name}`);
  }
}

export function isPlace({ stream_id, offset, commit_offset }: Partial<Record<keyof Place, unknown>>): boolean {
  return isName(stream_id) && isCount(offset) && isCount(commit_offset) && offset >= 1 && commit_offset >= offset;
}

/** Gives a check that throws for a malformed message, and returns nothing for an action that it does not know. */
export function messageChecker(tables: readonly Table[]): (value: unknown) => Message | undefined {
  const shapeOf = ({ columns }: Table): Shape => [
    ...ROW,
    ...columns.map(({ name, kind, list }) => [name, optional(list ? listOf(KINDS[kind]) : KINDS[kind])] as const),
  ];
  const shapes = new Map<unknown, Shape>(tables.map((table) => [table.name, shapeOf(table)]));
  return (value) => {
    const fields = (value ?? {}) as Fields;
    const { action, table, stream_id, offset } = fields;
    if (!isName(action)) throw new TypeError("it has no action");
    if (action === "HEAD") {
      if (!isName(stream_id)) throw new TypeError("it has no stream_id");
      check("head", fields.head, HEAD);
    } else if (action === "APPLY" || action === "UNDO") {
      if (!isName(table)) throw new TypeError("it has no table");
      if ((stream_id !== undefined || offset !== undefined) && !isPlace(fields)) {
        throw new TypeError("its stream_id, offset and commit_offset do not fit together");
      }
      check("row", fields.row, shapes.get(table) ?? ROW);
      if (action === "UNDO") check("reorg_context", fields.reorg_context, REORG_CONTEXT);
    } else return undefined;
    return value as Message;
  };
}
