import type { Table } from "../rows/table.js";
import { BlockrowsError } from "../support/errors.js";
import { parseStart } from "../support/numbers.js";
import { quote } from "../support/printable.js";
import { SCHEMES, SINK_FORMS } from "./schemes.js";
import type { PlannedSink, SinkPlan } from "./sink.js";

const COMMON_OPTIONS = ["from", "finality"];
/** `-`, `scheme:target` or `scheme://target`, each perhaps with `?query`. */
const ADDRESS = /^(?<name>-(?=$|\?)|[a-z]+(?=:))(?::(?:\/\/)?(?<target>[^?]*))?(?:\?(?<query>.*))?$/is;

/** Understands `--sink` values and touches nothing. `from` is the start of those that name none. */
export async function planSinks(
  sinks: readonly (string | SinkPlan)[],
  tables: readonly Table[],
  from?: PlannedSink["from"],
): Promise<PlannedSink[]> {
  if (sinks.length === 0) throw new BlockrowsError("There is no sink: give one, such as --sink sqlite:rows.db.");
  const plans: PlannedSink[] = (
    await Promise.all(
      sinks.map((sink) => (typeof sink === "string" ? planSink(sink, tables) : planOwnSink(sink, tables))),
    )
  ).flat();
  const destinations = plans.map(({ name }) => name.replace(/\?finality=final$/, ""));
  const repeated = destinations.find((name, i) => destinations.indexOf(name) < i);
  if (repeated) throw new BlockrowsError(`The sink ${repeated} is given twice: give it once.`);
  return plans.map((plan) => Object.assign(plan, { from: plan.from ?? from }));
}

/** The sink may be an instance of a class, whose `open` a spread would leave behind. */
function planOwnSink(sink: SinkPlan, tables: readonly Table[]): SinkPlan {
  const wanted = tables.filter((table) => sink.tables.some(({ name }) => name === table.name));
  return { ...sink, tables: wanted, open: (context) => sink.open(context) };
}

async function planSink(uri: string, tables: readonly Table[]): Promise<PlannedSink[]> {
  const { name = "", target = "", query } = ADDRESS.exec(uri.trim())?.groups ?? {};
  const entry = Object.hasOwn(SCHEMES, name.toLowerCase()) ? SCHEMES[name.toLowerCase()] : undefined;
  if (!entry) {
    // Only its start is shown, in case an RPC URL was given here by mistake.
    const shown = quote(uri.replace(/:.*/s, ":…"));
    throw new BlockrowsError(`The sink ${shown} is unknown: use one of ${SINK_FORMS}.`);
  }
  if (name !== "-" && !target) throw new BlockrowsError(`The sink ${name}: names no destination: write ${entry.form}.`);
  const scheme = await entry.load();
  const { from, finality, ...options } = parseQuery(entry.form, query, [...COMMON_OPTIONS, ...scheme.options]);
  if (finality !== undefined && finality !== "final") {
    throw new BlockrowsError(`A sink's finality cannot be ${quote(finality)}: write finality=final, or leave it out.`);
  }
  const start = from === undefined ? undefined : parseStart(from, "A sink's from");
  return scheme.plan({ target, options }, tables).map((plan) => {
    // Its offsets mean other messages, so it is another stream.
    const madeFinal = finality && !plan.finalOnly ? { name: `${plan.name}?finality=final`, finalOnly: true } : {};
    return Object.assign(plan, madeFinal, { from: start });
  });
}

function parseQuery(form: string, query: string | undefined, known: readonly string[]): Record<string, string> {
  const entries = [...new URLSearchParams(query)];
  entries.forEach(([key], i) => {
    if (!known.includes(key))
      throw new BlockrowsError(`The sink ${form} has no option ${quote(key)}: use ${known.join(", ")}.`);
    if (entries.findIndex(([other]) => other === key) < i)
      throw new BlockrowsError(`The sink option ${key} is given twice: give it once.`);
  });
  return Object.fromEntries(entries);
}
