import type { Table } from "../../rows/table.js";
import { type Database, quoteIdentifier as quote } from "../../support/sqlite.js";
import type { Answers, Series } from "./answers.js";
import type { Tokens } from "./tokens.js";
import { isNumeric, scaleOf } from "./units.js";

/** About one for each pixel of a chart's width. */
const BUCKETS = 400;

type Point = readonly [time: number, value: number | null];

/** An entity's numeric columns over time, for those that have changed, the liveliest first. */
export function readHistory(database: Database, table: Table, tokens: Tokens, key: string, chainId: number) {
  const columns = table.columns.filter((one) => isNumeric(one) && !one.list && one.unit !== "Unix seconds");
  const from = `FROM ${quote(table.name)} WHERE ordering_key = ? AND chain_id = ?`;
  const last = database
    .prepare(`SELECT * ${from} AND deleted IS NULL ORDER BY block_num DESC LIMIT 1`)
    .get(key, chainId);
  const { rows } = database.prepare(`SELECT count(*) AS rows ${from}`).get(key, chainId);
  const lines = columns.map(() => new Line(Math.ceil(rows / BUCKETS)));
  // One string a row crosses from SQLite several times faster than its values one by one.
  const values = ["timestamp", ...columns.map(({ name }) => quote(name))];
  const all = database.prepare(`SELECT json_array(${values}) AS row ${from} ORDER BY block_num`);
  for (const { row } of all.iterate(key, chainId)) {
    const [time, ...cells] = JSON.parse(row);
    for (const [i, line] of lines.entries()) line.add([time, cells[i] === null ? null : Number(cells[i])]);
  }
  const fields = tokens.withParent(last ?? {});
  const series = columns.map((column, i): Series => {
    const [per, unit] = scaleOf(column, fields, tokens);
    const points = lines[i]?.points() ?? [];
    const values = points.map(([, value]) => (value === null ? null : value / per));
    return { column: column.name, unit, times: points.map(([time]) => time), values };
  });
  const varying = series.filter((one) => varietyOf(one) > 1).sort((a, b) => varietyOf(b) - varietyOf(a));
  return { rows, series: varying } satisfies Answers["history"];
}

const varietyOf = ({ values }: Series) => new Set(values.filter((value) => value !== null)).size;

/** Keeps the first, lowest, highest and last point of each bucket, so that thinning hides no spike. */
class Line {
  readonly #kept: Point[] = [];
  #bucket: Point[] = [];

  constructor(private readonly bucketSize: number) {}

  add(point: Point): void {
    if (this.#bucket.push(point) >= this.bucketSize) this.#flush();
  }

  points(): Point[] {
    this.#flush();
    return this.#kept;
  }

  #flush(): void {
    const bucket = this.#bucket;
    const set = bucket.filter(([, value]) => value !== null).sort((a, b) => Number(a[1]) - Number(b[1]));
    const wanted = [bucket[0], set[0], set.at(-1), bucket.at(-1)];
    this.#kept.push(...bucket.filter((point) => wanted.includes(point)));
    this.#bucket = [];
  }
}
