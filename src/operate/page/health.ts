import { count, shortHex } from "../../support/words.js";
import type { Reorg } from "../activity.js";
import type { SinkStatus, Status } from "../status.js";
import { describeReorg, describeSink, figuresOf, verdictOf } from "../summary.js";
import { byId, element, hasChanged } from "./dom.js";

const TONES: Partial<Record<SinkStatus["state"], string>> = { following: "good", waiting: "warn", dormant: "" };

export function showVerdict(text: string, tone: string): void {
  Object.assign(byId("verdict"), { textContent: text, className: `pill ${tone}` });
}

export function showHealth(status: Status): void {
  byId("health").hidden = false;
  byId("subject").textContent = `chain ${status.chainId}`;
  showVerdict(verdictOf(status), status.ready ? "good" : "bad");
  byId("figures").replaceChildren(
    ...figuresOf(status).map(([label, value, detail]) =>
      element("div", {}, element("dt", {}, label), element("dd", {}, value, element("small", {}, detail))),
    ),
  );
  if (hasChanged("sinks", status.sinks)) byId("sinks").replaceChildren(...status.sinks.map(sinkItem));
  showReorgs(status);
}

function sinkItem(sink: SinkStatus): HTMLElement {
  const state = element("span", { className: `pill ${TONES[sink.state] ?? "bad"}` }, sink.state);
  return element(
    "li",
    {},
    state,
    element("code", { title: sink.name }, sink.name),
    element("small", {}, describeSink(sink)),
  );
}

function showReorgs({ recentReorgs, at }: Status): void {
  const list = byId("reorgs");
  if (hasChanged("reorgs", recentReorgs)) {
    const opened = [...list.querySelectorAll("details[open]")].map(({ id }) => id);
    const items = recentReorgs.map((reorg) => reorgItem(reorg, opened));
    list.replaceChildren(...(items.length > 0 ? items : [element("small", {}, "None so far.")]));
  }
  for (const [i, summary] of [...list.querySelectorAll("summary")].entries()) {
    summary.textContent = describeReorg(recentReorgs[i] as Reorg, at);
  }
}

function reorgItem({ at, block, samples, undone, restored }: Reorg, opened: readonly string[]): HTMLElement {
  const lines = samples.map(({ action, key, block }) =>
    element(
      "li",
      {},
      element("span", { className: `pill ${action === "UNDO" ? "warn" : "good"}` }, action),
      element("code", { title: key }, shortHex(key)),
      element("small", {}, `block ${count(block)}`),
    ),
  );
  const more = undone + restored - samples.length;
  if (more > 0) lines.push(element("li", {}, element("small", {}, `and ${count(more)} more`)));
  const id = `reorg-${block}-${at}`;
  return element("details", { id, open: opened.includes(id) }, element("summary", {}), element("ul", {}, ...lines));
}
