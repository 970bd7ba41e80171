import type { SinkScheme } from "./sink.js";

/** Each is loaded at its first use, with its client library. */
export const SCHEMES: Readonly<Record<string, { form: string; load(): Promise<SinkScheme> }>> = {
  "-": { form: "-", load: async () => (await import("./jsonl/index.js")).stdoutScheme },
  jsonl: { form: "jsonl:FILE", load: async () => (await import("./jsonl/index.js")).jsonlScheme },
  dbchanges: { form: "dbchanges:FILE", load: async () => (await import("./dbchanges.js")).dbChangesScheme },
  sqlite: { form: "sqlite:FILE", load: async () => (await import("./sqlite/index.js")).sqliteScheme },
  pubsub: { form: "pubsub://PROJECT/TOPIC", load: async () => (await import("./pubsub/index.js")).pubsubScheme },
  bigquery: {
    form: "bigquery://PROJECT/DATASET",
    load: async () => (await import("./bigquery/index.js")).bigqueryScheme,
  },
};

/** How each kind of sink is written, for help and errors. */
export const SINK_FORMS = Object.values(SCHEMES)
  .map(({ form }) => form)
  .join(", ");
