// The table of current rows.
import { count, shortHex } from "../../support/words.js";
import { type Answers, type Entity, PAGE_ROWS, type TableSummary } from "../rows/answers.js";
import { byId, element, hasChanged } from "./dom.js";

const titleOf = (name: string) => name.replace(/^uniswap_margin_markets_|_state$/g, "").replaceAll("_", " ");

export function showTables(tables: readonly TableSummary[], chosen: string | undefined): void {
  const select = byId<HTMLSelectElement>("tables");
  // Replacing the options would close the list under the reader's hand, so only their texts change.
  if (
    hasChanged(
      "tables",
      tables.map(({ name }) => name),
    )
  )
    select.replaceChildren(...tables.map(({ name, meaning }) => element("option", { value: name, title: meaning })));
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
  // A column that only repeats a part of the key is left to the entity's panel.
  const repeatsKey = (i: number) =>
    entities.every(({ key, cells }) => cells[i]?.[1].startsWith("0x") && key.includes(cells[i][1]));
  const columns = [...(table?.columns ?? []).entries()].filter(([i]) => !repeatsKey(i));
  // Names and figures say more at a glance than addresses do.
  columns.sort(([, a], [, b]) => Number(a.hex) - Number(b.hex));
  const align = (numeric: boolean) => (numeric ? "number" : "");
  const titles = columns.map(([, { name, meaning, numeric }]) =>
    element("th", { title: meaning, className: align(numeric) }, name),
  );
  const line = (entity: Entity) =>
    element(
      "tr",
      { className: entity.key === selected ? "selected" : "", onclick: () => select(entity) },
      element(
        "th",
        {},
        element(
          "button",
          { title: entity.key },
          shortHex(entity.key.replace(new RegExp(`^\\w+:(${entity.chainId}:)?`), "")),
        ),
      ),
      element("td", { className: "number" }, count(entity.block)),
      ...columns.map(([i, { numeric }]) => {
        const [shown, title] = entity.cells[i] ?? ["–", "unset"];
        return element("td", { title, className: align(numeric) }, shown);
      }),
    );
  const heading = element(
    "tr",
    {},
    element("th", {}, "entity"),
    element("th", { className: "number" }, "block"),
    ...titles,
  );
  byId("grid").replaceChildren(element("thead", {}, heading), element("tbody", {}, ...entities.map(line)));
}
