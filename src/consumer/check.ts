// Checks the shape of what came off the wire. These run on every message, which is why they use no schema library.
import { ENVELOPE } from "../rows/envelope.js";
import { perTable } from "../rows/fields.js";
import type { Column, Table } from "../rows/table.js";
import type { Message, Place, StreamHead } from "./messages.js";

type Fields = Record<string, unknown>;
type Test = (value: unknown) => boolean;
type Tests = readonly (readonly [name: string, test: Test])[];
/** Gives the name of the first field that fails its test. */
type Shape = (value: object) => string | undefined;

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

/** Written out, because a loop over names makes each access a hash lookup. A name enters only as a JSON string. */
function shapeOf(tests: Tests): Shape {
  const steps = tests.map(
    ([name], i) => `if (!test${i}(value[${JSON.stringify(name)}])) return ${JSON.stringify(name)};`,
  );
  const compile = new Function(...tests.map((_, i) => `test${i}`), `return (value) => { ${steps.join("")} };`);
  return compile(...tests.map(([, test]) => test));
}

const ENVELOPE_TESTS: Tests = [
  ...ENVELOPE.map(
    ({ name, kind, ...rest }) => [name, "optional" in rest ? optional(KINDS[kind]) : KINDS[kind]] as const,
  ),
  ["global_sequence", isSequence],
];
const ANY_ROW = shapeOf(ENVELOPE_TESTS);
const rowShapeOf = perTable(({ columns }) =>
  shapeOf([
    ...ENVELOPE_TESTS,
    ...columns.map(({ name, kind, list }) => [name, optional(list ? listOf(KINDS[kind]) : KINDS[kind])] as const),
  ]),
);
const REORG_CONTEXT = shapeOf([["last_valid_global_sequence", isSequence]]);
const HEAD = shapeOf(
  Object.entries({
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
  } satisfies Record<keyof StreamHead, Test>),
);

function check(what: string, value: unknown, shape: Shape): void {
  if (typeof value !== "object" || value === null) throw new TypeError(`it has no ${what}`);
  const name = shape(value);
  if (name) throw new TypeError(`its ${what} has no valid ${name}`);
}

export function isPlace({ stream_id, offset, commit_offset }: Partial<Record<keyof Place, unknown>>): boolean {
  return isName(stream_id) && isCount(offset) && isCount(commit_offset) && offset >= 1 && commit_offset >= offset;
}

/** Gives a check that throws for a malformed message, and returns nothing for an action that it does not know. */
export function messageChecker(tables: readonly Table[]): (value: unknown) => Message | undefined {
  const byName = new Map<unknown, Table>(tables.map((table) => [table.name, table]));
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
      const known = byName.get(table);
      check("row", fields.row, known ? rowShapeOf(known) : ANY_ROW);
      if (action === "UNDO") check("reorg_context", fields.reorg_context, REORG_CONTEXT);
    } else return undefined;
    return value as Message;
  };
}
