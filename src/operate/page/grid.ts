// The table of current rows.
import { count, shortHex } from "../../support/words.js";
import { type Answers, type Entity, PAGE_ROWS, type TableSummary } from "../rows/answers.js";
import { byId, element, hasChanged } from "./dom.js";

const titleOf = (name: string) => name.replace(/^uniswap_margin_markets_|_state$/g, "").replaceAll("_", " ");

export function showTables(tables: readonly TableSummary[], chosen: string | undefined): void {
  const select = byId<HTMLSelectElement>("tables");
  const names = tables.map(({ name }) => name);
  // Replacing the options would close the list under the reader's hand, so only their texts change.
  if (hasChanged("tables", names)) {
    select.replaceChildren(...tables.map(({ name, meaning }) => element("option", { value: name, title: meaning })));
  }
  for (const [i, { name, entities }] of tables.entries()) {
    (select.options[i] as HTMLOptionElement).text = `${titleOf(name)} (${count(entities)})`;
  }
  select.value = chosen ?? "";
}

interface Page {
  readonly table: TableSummary | undefined;
  readonly rows: Answers["rows"];
  readonly offset: number;
  readonly selected: string | undefined;
}

export function showRows(page: Page, select: (entity: Entity) => void): void {
  if (!hasChanged("rows", page)) return;
  const { table, rows, offset, selected } = page;
  const { total, entities } = rows;
  byId("range").textContent =
    entities.length > 0 ? `${count(offset + 1)}–${count(offset + entities.length)} of ${count(total)}` : "No rows";
  byId<HTMLButtonElement>("previous").disabled = offset === 0;
  byId<HTMLButtonElement>("next").disabled = offset + PAGE_ROWS >= total;
  const columns = shownColumns(table, entities);
  const lines = entities.map((entity) => {
    const className = entity.key === selected ? "selected" : "";
    return element("tr", { className, onclick: () => select(entity) }, ...cellsOf(entity, columns));
  });
  byId("grid").replaceChildren(element("thead", {}, headingOf(columns)), element("tbody", {}, ...lines));
}

/** `place` is the column's among an entity's cells. */
type ShownColumn = TableSummary["columns"][number] & { readonly place: number };

const alignmentOf = (numeric: boolean) => (numeric ? "number" : "");

function shownColumns(table: TableSummary | undefined, entities: readonly Entity[]): ShownColumn[] {
  // A column that only repeats a part of the key is left to the entity's panel.
  const repeatsKey = ({ place }: ShownColumn) =>
    entities.every(({ key, cells }) => cells[place]?.[1].startsWith("0x") && key.includes(cells[place][1]));
  const columns = (table?.columns ?? []).map((column, place) => ({ ...column, place }));
  // Names and figures say more at a glance than addresses do.
  return columns.filter((column) => !repeatsKey(column)).sort((a, b) => Number(a.hex) - Number(b.hex));
}

function headingOf(columns: readonly ShownColumn[]): HTMLElement {
  const titles = columns.map(({ name, meaning, numeric }) =>
    element("th", { title: meaning, className: alignmentOf(numeric) }, name),
  );
  return element("tr", {}, element("th", {}, "entity"), element("th", { className: "number" }, "block"), ...titles);
}

function cellsOf({ key, chainId, block, cells }: Entity, columns: readonly ShownColumn[]): HTMLElement[] {
  // Every key of a table starts with the same projection and chain.
  const id = key.replace(new RegExp(`^\\w+:(${chainId}:)?`), "");
  return [
    element("th", {}, element("button", { title: key }, shortHex(id))),
    element("td", { className: "number" }, count(block)),
    ...columns.map(({ place, numeric }) => {
      const [shown, title] = cells[place] ?? ["–", "unset"];
      return element("td", { title, className: alignmentOf(numeric) }, shown);
    }),
  ];
}
