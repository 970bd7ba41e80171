import { readMarket } from "../../book/read.js";
import type { Level } from "../../projections/orderbook/index.js";
import type { Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import { parseWholeNumber } from "../../support/numbers.js";
import { quoteIdentifier as quote, transaction } from "../../support/sqlite.js";
import { type Answers, type DepthSide, type Entity, PAGE_ROWS, type Parameters, type Question } from "./answers.js";
import { readHistory } from "./history.js";
import { latestOf, type Store } from "./store.js";
import { Tokens } from "./tokens.js";
import { cellOf, isNumeric } from "./units.js";

const MAX_CACHED = 32;
const MAX_SEARCH_LENGTH = 200;
const DEPTH_LEVELS = 500;

/** What holds until the file next changes. */
interface Version extends ReturnType<Store["refresh"]> {
  readonly number: number;
  readonly tokens: Tokens;
  readonly answers: Map<string, unknown>;
}

/** Answers the page's questions, each from one consistent view. */
export class Catalog {
  #version: Version | undefined;

  constructor(private readonly store: Store) {}

  answer(question: Question, parameters: Parameters): unknown {
    const read = () => {
      const version = this.#currentVersion();
      const { answers } = version;
      const id = JSON.stringify([question, parameters]);
      if (answers.size > MAX_CACHED) answers.clear();
      if (!answers.has(id)) answers.set(id, this[question](version, parameters));
      this.#version = version;
      return answers.get(id);
    };
    return transaction(this.store.database, read, "DEFERRED");
  }

  /** A new version is kept only after a success, because a failure rolls its views back. */
  #currentVersion(): Version {
    const { database } = this.store;
    const number = database.prepare("PRAGMA data_version").get().data_version;
    if (this.#version && this.#version.number === number) return this.#version;
    const views = this.store.refresh();
    return { ...views, number, tokens: new Tokens(database, views.tables), answers: new Map() };
  }

  private tables({ tables, hasHistory }: Version): Answers["tables"] {
    const summaries = tables.map((table) => ({
      name: table.name,
      meaning: table.meaning,
      entities: this.store.database.prepare(`SELECT count(*) AS n FROM ${latestOf(table)}`).get().n,
      columns: table.columns.map((column) => ({
        name: column.name,
        meaning: column.meaning,
        numeric: isNumeric(column) && !column.list,
        hex: /^(address|bytes)/.test(column.type),
      })),
    }));
    return { tables: summaries.filter(({ entities }) => entities > 0), hasHistory };
  }

  /** Newest first. A search looks in the key and in every text column, and `key` asks for one entity. */
  private rows(version: Version, { search = "", offset = "0", key, ...parameters }: Parameters): Answers["rows"] {
    if (search.length > MAX_SEARCH_LENGTH)
      throw new BlockrowsError(`The search is too long: keep it to ${MAX_SEARCH_LENGTH} characters.`);
    const { database } = this.store;
    const table = tableOf(version, parameters);
    const texts = ["ordering_key", ...table.columns.filter(({ kind }) => kind === "text").map(({ name }) => name)];
    const matches = texts.map((name) => `instr(lower(${quote(name)}), lower(?1))`).join(" OR ");
    const from = `FROM ${latestOf(table)} WHERE ${key === undefined ? `?1 = '' OR ${matches}` : "ordering_key = ?1"}`;
    const wanted = key ?? search.trim();
    const entities = database
      .prepare(`SELECT ordering_key, chain_id ${from} ORDER BY block_num DESC, ordering_key LIMIT ?2 OFFSET ?3`)
      .all(wanted, PAGE_ROWS, parseWholeNumber(offset, "offset", "50"))
      .map(({ ordering_key, chain_id }) => this.#entity(table, version.tokens, ordering_key, chain_id));
    return { total: database.prepare(`SELECT count(*) AS n ${from}`).get(wanted).n, entities };
  }

  #entity(table: Table, tokens: Tokens, key: string, chainId: number): Entity {
    const names = ["chain_id", "block_num", ...table.columns.map(({ name }) => name)];
    // Each value becomes text, and they come as one JSON array, because the library ends a string at its first NUL.
    const texts = names.map((name) => `${quote(name)} || ''`);
    const { json } = this.store.database
      .prepare(`SELECT json_array(${texts}) AS json FROM ${latestOf(table)} WHERE ordering_key = ? AND chain_id = ?`)
      .get(key, chainId);
    const values = JSON.parse(json);
    const row = tokens.withParent(Object.fromEntries(names.map((name, i) => [name, values[i]])));
    const cells = table.columns.map((column) => cellOf(column, row, tokens));
    return { key, chainId, block: Number(row.block_num), book: row.book as Entity["book"], cells };
  }

  private history(version: Version, { key = "", chain = "", ...parameters }: Parameters): Answers["history"] {
    if (!version.hasHistory) throw new BlockrowsError("These rows have no history: open the file of a sqlite: sink.");
    const chainId = parseWholeNumber(chain, "chain", "1");
    return readHistory(this.store.database, tableOf(version, parameters), version.tokens, key, chainId);
  }

  private depth(_: Version, { book = "", chain = "" }: Parameters): Answers["depth"] {
    const query = { market: book, chainId: parseWholeNumber(chain, "chain", "1"), trades: 0 };
    const view = readMarket(this.store.database, "The data", query);
    if (Array.isArray(view)) throw new BlockrowsError("Several markets match: give the address of one.");
    const { market, depth } = view;
    const side = (levels: readonly Level[]): DepthSide => {
      let total = 0n;
      return levels.slice(0, DEPTH_LEVELS).map(({ price, size }) => {
        total += size;
        return [price / Number(market.price_precision), Number(total) / Number(market.size_precision)];
      });
    };
    const hasPassive = [...depth.bids, ...depth.asks].some(({ passiveSize }) => passiveSize > 0n);
    return { bids: side(depth.bids), asks: side(depth.asks), hasPassive };
  }
}

function tableOf({ tables }: Version, { table: name }: Parameters): Table {
  const table = tables.find((one) => one.name === name);
  if (table) return table;
  throw new BlockrowsError("There is no such table: /api/tables lists them.");
}
