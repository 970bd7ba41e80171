import uPlot from "uplot";
import type { Answers, DepthSide, Series } from "../rows/answers.js";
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
    options.scales
      ? { ...AXIS, size: 24, space: 80, values: (_: uPlot, ticks: number[]) => ticks.map(precise.format) }
      : { ...AXIS, size: 38 },
    { ...AXIS, size: 66, values: (_: uPlot, ticks: number[]) => ticks.map(tick) },
  ];
  plots.push(new uPlot({ ...options, width: widthOf(), axes }, data, figure));
}

function area(label: string, stroke: string): uPlot.Series {
  return { label, stroke, fill: `${stroke}22`, width: 1.5, points: { show: false }, value: reading };
}

export function addHistory({ column, unit, times, values }: Series): void {
  const options = {
    height: 150,
    series: [
      { label: "UTC", value: "{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}" },
      // A row holds until the next.
      { ...area("value", COLOURS.line), paths: uPlot.paths.stepped?.({ align: 1 }) },
    ],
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
  // At each price, the total steps up from that of the better level before it.
  const corners = (side: DepthSide) =>
    side.flatMap(([price, total], i) => [side[i - 1]?.[1] ?? 0, total].map((height) => ({ price, height })));
  const points = [
    ...corners(bids)
      .reverse()
      .map(({ price, height }) => ({ price, bid: height, ask: null })),
    ...corners(asks).map(({ price, height }) => ({ price, bid: null, ask: height })),
  ].sort((a, b) => a.price - b.price);
  const sides = [area("bids", COLOURS.bid), area("asks", COLOURS.ask)].map((side) => ({ ...side, spanGaps: true }));
  addPlot(
    "Depth",
    `base tokens by price${hasPassive ? ", with passive depth, which is an estimate" : ""}`,
    { height: 240, scales: { x: { time: false } }, series: [{ label: "price", value: reading }, ...sides] },
    [points.map(({ price }) => price), points.map(({ bid }) => bid), points.map(({ ask }) => ask)],
  );
}
