// The checkers see messages as a consumer does, as JSON, and import nothing from src.
const ENVELOPE = ["block_hash", "block_num", "chain_id", "global_sequence", "index", "ordering_key", "timestamp"];

export function columnsOf(row) {
  return Object.fromEntries(Object.entries(row).filter(([name]) => !ENVELOPE.includes(name)));
}

export function check(holds, finding) {
  if (!holds) throw new Error(finding);
}

/** Compares lists of lines, and names the first that differs. */
export function checkSame(actual, expected, what) {
  for (let i = 0; i < Math.max(actual.length, expected.length); i++) {
    if (actual[i] !== expected[i]) throw new Error(`${what}: got ${actual[i]}, expected ${expected[i]}`);
  }
}

export const entityLine = (key, columns) => `${key} ${JSON.stringify(columns)}`;

export const rowLine = ({ row }) =>
  `${row.block_num}:${row.index} ${row.block_hash} ${row.timestamp} ${entityLine(row.ordering_key, columnsOf(row))}`;
