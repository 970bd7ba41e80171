import type { Table } from "../../rows/table.js";
import type { Database } from "../../support/sqlite.js";
import { latestOf } from "./store.js";

export type Fields = Readonly<Record<string, unknown>>;

const MARGIN = "uniswap_margin_markets_";

/** Where rows state a token's decimals: the table, the token's column, and SQL for the atoms in a whole token. */
const STATEMENTS = [
  // Dropping a reserve zeroes its configuration.
  [`${MARGIN}aave_v3_reserve_state`, "asset", "iif(is_dropped, NULL, pow(10, decimals))"],
  [`${MARGIN}aave_v4_spoke_reserve_state`, "underlying", "pow(10, decimals)"],
  [`${MARGIN}compound_v3_comet_state`, "base_token", "base_scale * 1.0"],
  [`${MARGIN}compound_v3_comet_asset_state`, "asset", "scale * 1.0"],
  // An offset of 0 says only that the asset has 18 decimals or more.
  [`${MARGIN}meta_morpho_vault_state`, "asset", "pow(10, 18 - nullif(decimals_offset, 0))"],
  ["orderbook_spot_token", "token", "pow(10, decimals)"],
] as const;

/** Tables whose rows lend their columns to the rows that name them, and the column that does. */
const PARENTS = [
  [`${MARGIN}meta_morpho_vault_state`, "vault", "asset"],
  [
    "orderbook_spot_market",
    "order_book",
    "order_book AS book, base_token, quote_token, price_precision, size_precision",
  ],
] as const;

/** What the current rows say about tokens and markets. Nothing is assumed. */
export class Tokens {
  readonly #atoms = new Map<string, number | undefined>();
  readonly #parents = new Map<string, Fields>();

  constructor(database: Database, tables: readonly Table[]) {
    const select = (name: string, columns: string) =>
      tables.some((table) => table.name === name)
        ? database.prepare(`SELECT chain_id, ${columns} FROM ${latestOf({ name })}`).all()
        : [];
    for (const [table, column, sql] of STATEMENTS) {
      for (const { chain_id, token, atoms } of select(table, `${column} AS token, ${sql} AS atoms`)) {
        const id = `${chain_id} ${token}`;
        // Rows that disagree leave the token unknown.
        if (atoms) this.#atoms.set(id, !this.#atoms.has(id) || this.#atoms.get(id) === atoms ? atoms : undefined);
      }
    }
    for (const [table, column, lent] of PARENTS) {
      for (const row of select(table, `${column}, ${lent}`)) {
        this.#parents.set(`${row.chain_id} ${column} ${row[column]}`, row);
      }
    }
  }

  /** A row's fields, over those of its vault or market. */
  withParent(row: Fields): Fields {
    const parents = PARENTS.map(([, column]) => this.#parents.get(`${row.chain_id} ${column} ${row[column]}`));
    return Object.assign({}, ...parents, row);
  }

  /** How many atoms make one token, for the token in the first of these columns that the row has. */
  atomsOf(row: Fields, ...columns: string[]): number | undefined {
    return this.#atoms.get(`${row.chain_id} ${row[columns.find((name) => name in row) ?? ""]}`);
  }
}
