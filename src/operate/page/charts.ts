import uPlot from "uplot";
import type { Answers, Series } from "../rows/answers.js";
import { byId, element } from "./dom.js";

const COLOURS = { line: "#4c7cf3", bid: "#1fa971", ask: "#e5534b", text: "#8590a2", grid: "#8590a224" };
const AXIS = {
  stroke: COLOURS.text,
  font: "11px system-ui",
  grid: { stroke: COLOURS.grid, width: 1 },
  ticks: { show: false },
};

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 });
const precise = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 9 });
const tick = (value: number) => (Math.abs(value) >= 1e15 ? value.toExponential(2) : compact.format(value));
const reading = (_: uPlot, value: number | null) => (value === null ? "–" : precise.format(value));

const plots: uPlot[] = [];
const widthOf = () => Math.max(200, byId("charts").clientWidth - 24);

new ResizeObserver(() => {
  for (const plot of plots) plot.setSize({ width: widthOf(), height: plot.height });
}).observe(byId("charts"));

export function clearCharts(): void {
  for (const plot of plots.splice(0)) plot.destroy();
  byId("charts").replaceChildren();
}

export function addNote(text: string): void {
  byId("charts").append(element("p", {}, text));
}

function addPlot(title: string, unit: string, options: Omit<uPlot.Options, "width">, data: uPlot.AlignedData): void {
  const figure = element("figure", {}, element("figcaption", {}, title, element("small", {}, unit)));
  byId("charts").append(figure);
  const axes = [
    { ...AXIS, size: 38 },
    { ...AXIS, size: 66, values: (_: uPlot, ticks: number[]) => ticks.map(tick) },
  ];
  plots.push(new uPlot({ ...options, width: widthOf(), axes }, data, figure));
}

/** A row holds until the next, so every line is drawn in steps. */
function steps(label: string, stroke: string, align: 1 | -1 = 1): uPlot.Series {
  const paths = uPlot.paths.stepped?.({ align });
  return { label, stroke, fill: `${stroke}22`, width: 1.5, paths, points: { show: false }, value: reading };
}

export function addHistory({ column, unit, times, values }: Series): void {
  const options = {
    height: 150,
    series: [{ label: "UTC", value: "{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}" }, steps("value", COLOURS.line)],
    cursor: { sync: { key: "history" }, y: false },
    tzDate: (seconds: number) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
  };
  addPlot(column, unit, options, [times, values]);
}

export function addDepth({ bids, asks, hasPassive }: Answers["depth"]): void {
  if (bids.length + asks.length === 0) {
    addNote("Nothing rests on the book.");
    return;
  }
  // Each side starts from nothing at its best price.
  const lines = [bids, asks].map((side) => [...side.slice(0, 1).map(([price]) => [price, 0] as const), ...side]);
  const points = [
    ...(lines[0] ?? []).toReversed().map(([price, total]) => ({ price, bid: total, ask: null })),
    ...(lines[1] ?? []).map(([price, total]) => ({ price, bid: null, ask: total })),
  ].sort((a, b) => a.price - b.price);
  const sides = [steps("bids", COLOURS.bid, -1), steps("asks", COLOURS.ask)].map((side) => ({
    ...side,
    spanGaps: true,
  }));
  addPlot(
    "Depth",
    `base tokens by price${hasPassive ? ", with passive depth, which is an estimate" : ""}`,
    { height: 240, scales: { x: { time: false } }, series: [{ label: "price", value: reading }, ...sides] },
    [points.map(({ price }) => price), points.map(({ bid }) => bid), points.map(({ ask }) => ask)],
  );
}
