import { PAGE_ROWS } from "../rows/answers.js";
import type { Status } from "../status.js";
import { ask, byId, element, get, hasChanged } from "./dom.js";
import { loadEntity, type Selection } from "./entity.js";
import { showRows, showTables } from "./grid.js";
import { showHealth, showVerdict } from "./health.js";

const POLL_MS = 1000;
const TYPING_MS = 150;

interface View {
  readonly table?: string;
  readonly search: string;
  readonly offset: number;
  readonly selection?: Selection;
}

let view: View = { table: location.hash.slice(1), search: "", offset: 0 };
const notices = { problems: [] as readonly string[], warnings: [] as readonly string[], rows: [] as readonly string[] };

function notify(change: Partial<typeof notices>): void {
  if (!hasChanged("notices", Object.assign(notices, change))) return;
  const lines = (texts: readonly string[], className: string) => texts.map((text) => element("p", { className }, text));
  const warnings = [...notices.warnings, ...notices.rows.filter((text) => !notices.problems.includes(text))];
  byId("notices").replaceChildren(...lines(notices.problems, "bad"), ...lines(warnings, "warn"));
}

async function refreshStatus(): Promise<void> {
  try {
    const status = await get<Status | { file: string }>("status");
    if ("file" in status) {
      byId("subject").textContent = status.file;
      showVerdict("", "");
      notify({ problems: [] });
      return;
    }
    showHealth(status);
    const distrusted = status.distrusted.slice(0, 3).map((key) => `Distrusted: ${key}`);
    notify({ problems: status.problems, warnings: [...status.warnings, ...distrusted] });
  } catch (error) {
    showVerdict("Unreachable", "bad");
    notify({ problems: [(error as Error).message], warnings: [] });
  }
}

/** An answer is dropped if the reader has moved on meanwhile. */
async function refreshRows(): Promise<void> {
  const asked = view;
  const { search, offset, selection } = asked;
  try {
    const { tables, hasHistory } = await ask("tables");
    const table = tables.find(({ name }) => name === asked.table) ?? tables[0];
    const rows = table
      ? await ask("rows", { table: table.name, search, offset: `${offset}` })
      : { total: 0, entities: [] };
    if (asked !== view) return;
    showTables(tables, table?.name);
    showRows(
      { table, rows, offset, selected: selection?.key },
      (entity) => table && go({ selection: { ...entity, table } }),
    );
    const drawEntity = selection && (await loadEntity(selection, hasHistory));
    if (asked !== view) return;
    byId("entity").hidden = !selection;
    drawEntity?.();
    notify({ rows: [] });
  } catch (error) {
    notify({ rows: [(error as Error).message] });
  }
}

function go(change: Partial<View>): void {
  view = { ...view, ...change };
  void refreshRows();
}

/** A slow answer is followed by a long rest, so an open page takes little from a busy machine. */
async function poll(refresh: () => Promise<void>): Promise<void> {
  const startedAt = performance.now();
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS + 4 * (performance.now() - startedAt), refresh);
}

const [tables, search] = [byId<HTMLSelectElement>("tables"), byId<HTMLInputElement>("search")];
let typing: number | undefined;
search.oninput = () => {
  clearTimeout(typing);
  typing = window.setTimeout(() => go({ search: search.value, offset: 0 }), TYPING_MS);
};
tables.onchange = () => {
  history.replaceState(null, "", `#${tables.value}`);
  go({ table: tables.value, offset: 0, selection: undefined });
};
byId("previous").onclick = () => go({ offset: Math.max(0, view.offset - PAGE_ROWS) });
byId("next").onclick = () => go({ offset: view.offset + PAGE_ROWS });
byId("close").onclick = () => go({ selection: undefined });

void poll(refreshStatus);
void poll(refreshRows);
