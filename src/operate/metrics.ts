import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { SINK_STATES, type SinkStatus, type Status } from "./status.js";

type Samples = readonly (readonly [labels: Record<string, string>, value: number | undefined])[];
type Definition = readonly [name: string, help: string, read: (status: Status) => Samples | number | undefined];

const DEPTH_BUCKETS = [1, 2, 4, 8, 16, 32, 64];

const by = (label: string, counts: Record<string, number>): Samples =>
  Object.entries(counts).map(([name, value]) => [{ [label]: name }, value]);

const perSink =
  (read: (sink: SinkStatus) => number | undefined) =>
  ({ sinks }: Status): Samples =>
    sinks.map((sink) => [{ sink: sink.name }, read(sink)]);

const lag = (head: number | undefined, block: number | undefined) =>
  head === undefined || block === undefined ? undefined : Math.max(0, head - block);

/** A name that ends in `_total` is a counter. What is unknown has no sample. */
const DEFINITIONS: readonly Definition[] = [
  ["ready", "1 while /readyz answers 200.", ({ ready }) => Number(ready)],
  ["at_tip", "1 while the run has caught up with a chain that moves.", ({ atTip }) => Number(atTip)],
  ["block", "The newest folded block.", ({ block }) => block?.number],
  ["block_age_seconds", "The age of that block, by its timestamp.", ({ blockAgeSeconds }) => blockAgeSeconds],
  ["head_block", "The chain's newest block, as the source last gave it.", ({ head }) => head],
  ["finalized_block", "The newest folded block that is final.", ({ finalized }) => finalized],
  ["head_lag_blocks", "From the newest folded block to the head.", ({ head, block }) => lag(head, block?.number)],
  ["finality_lag_blocks", "From the newest final block to the head.", ({ head, finalized }) => lag(head, finalized)],
  ["rows_total", "Rows applied, undone and restored.", ({ rows }) => by("kind", rows)],
  ["distrusted_keys", "Keys whose rows differ from the chain's getters.", ({ distrusted }) => distrusted.length],
  ["audit_looks_total", "Looks at an entity, by outcome.", ({ audit }) => by("kind", audit ?? {})],
  ["checkpoint_block", "The block of the last checkpoint that was written.", ({ checkpoint }) => checkpoint],
  ["sink_block", "The last block that the sink has acknowledged.", perSink(({ block }) => block)],
  ["sink_backlog_messages", "Messages that wait for the sink.", perSink(({ backlog }) => backlog)],
  ["sink_delay_seconds", "How long the oldest of them has waited.", perSink(({ delaySeconds }) => delaySeconds)],
  [
    "sink_state",
    "1 for the state that the sink is in.",
    ({ sinks }) =>
      sinks.flatMap((one) =>
        SINK_STATES.map((state) => [{ sink: one.name, state }, Number(state === one.state)] as const),
      ),
  ],
  ["rpc_calls_total", "JSON-RPC calls sent. A batch counts once for each call.", ({ rpc }) => by("method", rpc.calls)],
  ["rpc_errors_total", "Tries that failed.", ({ rpc }) => by("kind", rpc.errors)],
  ["rpc_failing", "1 while some request fails on every try.", ({ rpc }) => Number(rpc.trouble !== undefined)],
  ["disk_free_bytes", "Free space on the state directory's disk.", ({ disk }) => disk?.freeBytes],
  ["disk_size_bytes", "The size of that disk.", ({ disk }) => disk?.totalBytes],
];

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** Gives the function that renders a status, with the process's own metrics, for Prometheus. */
export function metricsRenderer(): (status: Status) => Promise<string> {
  const ofProcess = new Registry();
  collectDefaultMetrics({ register: ofProcess });
  // Gauges whose names end as counters do, which promtool refuses. Each has a twin without the ending.
  for (const kind of ["handles", "requests", "resources"]) ofProcess.removeSingleMetric(`nodejs_active_${kind}_total`);
  return (status) => Registry.merge([registryOf(status), ofProcess]).metrics();
}

function registryOf(status: Status): Registry {
  const registry = new Registry();
  const chain = { chain_id: String(status.chainId) };
  const settings = { labelNames: ["chain_id", "sink", "state", "kind", "method"], registers: [registry] };
  for (const [name, help, read] of DEFINITIONS) {
    const Metric = name.endsWith("_total") ? Counter : Gauge;
    const metric = new Metric({ ...settings, name: `blockrows_${name}`, help });
    const found = read(status);
    for (const [labels, value] of typeof found === "object" ? found : ([[{}, found]] as Samples)) {
      if (value !== undefined) metric.inc({ ...chain, ...labels }, value);
    }
  }
  const help = "Reorgs, by how many blocks they dropped.";
  const depths = new Histogram({ ...settings, name: "blockrows_reorg_depth_blocks", help, buckets: DEPTH_BUCKETS });
  depths.zero(chain);
  for (const [depth, times] of Object.entries(status.reorgDepths)) {
    for (let i = 0; i < times; i++) depths.observe(chain, Number(depth));
  }
  return registry;
}
