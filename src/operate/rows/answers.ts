// What the page asks of the rows, and what it gets. Values arrive ready to show.

export const QUESTIONS = ["tables", "rows", "history", "depth"] as const;
export const PAGE_ROWS = 50;

export type Question = (typeof QUESTIONS)[number];
export type Parameters = Readonly<Record<string, string | undefined>>;

export interface TableSummary {
  readonly name: string;
  readonly meaning: string;
  readonly entities: number;
  readonly columns: readonly {
    readonly name: string;
    readonly meaning: string;
    readonly numeric: boolean;
    readonly hex: boolean;
  }[];
}

/** Nothing for a column that is unset. */
export type Cell = readonly [shown: string, stored: string] | null;

export interface Entity {
  readonly key: string;
  readonly chainId: number;
  readonly block: number;
  /** The address of the spot book that it belongs to. */
  readonly book?: string;
  readonly cells: readonly Cell[];
}

export interface Series {
  readonly column: string;
  readonly unit: string;
  /** Unix seconds. */
  readonly times: number[];
  /** Nothing where the entity or the column did not exist. */
  readonly values: (number | null)[];
}

/** Prices and running totals in whole tokens, best price first. */
export type DepthSide = readonly (readonly [price: number, total: number])[];

export interface Answers {
  tables: { readonly tables: readonly TableSummary[]; readonly hasHistory: boolean };
  rows: { readonly total: number; readonly entities: readonly Entity[] };
  history: { readonly rows: number; readonly series: readonly Series[] };
  depth: { readonly bids: DepthSide; readonly asks: DepthSide; readonly hasPassive: boolean };
}
