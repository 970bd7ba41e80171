// Compares one entity with what its module reads from the getters. `verify` and the audit both rest on this.
import { isDeepStrictEqual } from "node:util";
import type { Project } from "../manifest/project.js";
import type { ReaderContext } from "../modules/kit/module.js";
import type { Reading } from "../modules/kit/reading.js";
import type { ReadonlyState } from "../modules/kit/state.js";
import { type BlockHeader, type Value, valuesOf } from "../rows/row.js";
import { keyPrefix, type Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";

export interface Difference {
  readonly table: string;
  readonly key: string;
  readonly column: string;
  /** Where the getters were read. */
  readonly block: number;
  /** `null` is unset. */
  readonly folded: Value;
  readonly chain: Value;
}

export interface Comparison {
  /** The columns that were compared, those that differ included. */
  readonly checked: readonly string[];
  readonly differences: readonly Difference[];
  /** The columns that have a value but were not compared, each with the reason. */
  readonly unchecked: readonly (readonly [column: string, reason: string])[];
}

/** An entity, and how to hold it against the chain. */
export interface Subject {
  readonly key: string;
  /** Where to read. It is an earlier block than the state's for an entity that can change without a log. */
  readonly block: BlockHeader;
  compare(): Reading<Comparison>;
  skip(reason: string): Comparison;
}

const NO_GETTER = "no getter";
const REVERTED = "a getter reverts";

/** Fold state at one block's end. */
export interface StateAt {
  readonly project: Project;
  readonly state: ReadonlyState;
  readonly block: BlockHeader;
}

export function readersOf({ modules }: Project, table: Table) {
  return modules.flatMap(({ module: { readers = [] }, contracts }) =>
    readers.filter((reader) => reader.table === table).map((reader) => ({ reader, contracts })),
  );
}

export function subjectOf({ project, state, block: stateBlock }: StateAt, table: Table, id: string): Subject {
  const { chainId } = project.manifest;
  const entity = state.of(table).require(id);
  const key = keyPrefix(table, chainId) + id;
  const readers = readersOf(project, table);
  const claimant = readers.find((one) => one.reader.claims?.(entity, state));
  const { reader, contracts = [] } = claimant ?? readers.find((one) => !one.reader.claims) ?? {};
  const context: ReaderContext = { id, block: stateBlock, state, chainId, contracts };
  const block = reader?.asOf?.(entity, context) ?? stateBlock;
  const folded = valuesOf(table, entity);
  const skip = (reason: string): Comparison => ({
    checked: [],
    differences: [],
    unchecked: table.columns.flatMap(({ name }, i) => (folded[i] === null ? [] : [[name, reason] as const])),
  });
  function* compare(): Reading<Comparison> {
    if (!reader) return skip(NO_GETTER);
    try {
      const read = yield* notingReverts(reader.read(entity, { ...context, block }));
      return compareColumns(table, { key, block: block.number }, folded, read);
    } catch (error) {
      if (!(error instanceof BlockrowsError)) throw error;
      return skip(error.name === "GetterError" ? REVERTED : error.message);
    }
  }
  return { key, block, compare, skip };
}

interface Read {
  readonly columns: object;
  readonly reverted: boolean;
}

/** Runs a reading, and notes whether any of its getters reverted, even one that it can do without. */
function* notingReverts(reading: Reading<object>): Reading<Read> {
  let step = reading.next();
  let reverted = false;
  while (!step.done) {
    const answers = yield step.value;
    reverted ||= answers.some((answer) => answer === null);
    step = reading.next(answers);
  }
  return { columns: step.value, reverted };
}

function compareColumns(
  table: Table,
  place: Pick<Difference, "key" | "block">,
  foldedValues: readonly Value[],
  { columns, reverted }: Read,
): Comparison {
  const chainValues = valuesOf(table, columns);
  const result = { checked: [] as string[], differences: [] as Difference[], unchecked: [] as [string, string][] };
  table.columns.forEach(({ name: column }, i) => {
    const folded = foldedValues[i] ?? null;
    const chain = chainValues[i] ?? null;
    // A reader gives "unset" for a getter that reverts, and that proves nothing.
    if (!(column in columns) || (chain === null && reverted)) {
      if (folded !== null) result.unchecked.push([column, column in columns ? REVERTED : NO_GETTER]);
    } else {
      result.checked.push(column);
      if (!isDeepStrictEqual(folded, chain)) {
        result.differences.push({ table: table.name, ...place, column, folded, chain });
      }
    }
  });
  return result;
}
