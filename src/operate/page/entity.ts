// The panel that a click on a row opens.
import { count, shortHex } from "../../support/words.js";
import type { Entity, TableSummary } from "../rows/answers.js";
import { addDepth, addHistory, addNote, clearCharts } from "./charts.js";
import { ask, byId, element, hasChanged } from "./dom.js";

export interface Selection extends Pick<Entity, "key" | "chainId"> {
  readonly table: TableSummary;
}

/** Gives the function that draws what it has fetched. */
export async function loadEntity({ table, key, chainId }: Selection, hasHistory: boolean): Promise<() => void> {
  const [place, chain] = [{ table: table.name, key }, String(chainId)];
  const entity = (await ask("rows", place)).entities.find((one) => one.chainId === chainId);
  const depth = entity?.book ? await ask("depth", { book: entity.book, chain }) : undefined;
  const history = hasHistory ? await ask("history", { ...place, chain }) : undefined;
  return () => {
    if (hasChanged("key", key)) byId("key").replaceChildren(element("span", { title: key }, shortHex(key)));
    if (hasChanged("fields", entity ?? null))
      byId("fields").replaceChildren(...(entity ? fieldRows(table, entity) : []));
    if (!hasChanged("charts", [place, !entity, depth, history])) return;
    clearCharts();
    if (!entity) addNote("This entity is no longer among the current rows.");
    if (depth) addDepth(depth);
    for (const series of history?.series ?? []) addHistory(series);
    if (history?.series.length === 0 && !depth) addNote(`No number has changed in ${count(history.rows)} rows.`);
  };
}

function fieldRows({ columns }: TableSummary, { cells }: Entity): HTMLElement[] {
  return columns.map(({ name, meaning }, i) => {
    const [shown, stored] = cells[i] ?? ["unset", "unset"];
    const exact = stored === shown ? [] : [element("small", {}, stored)];
    return element("tr", {}, element("th", { title: meaning }, name), element("td", {}, shown, ...exact));
  });
}
