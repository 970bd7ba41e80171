import type { Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import { resourceName } from "../../support/pubsub.js";
import type { SinkAddress } from "../sink.js";

export const TABLE_PLACEHOLDER = "{table}";

const DEFAULT_TIMEOUT_SECONDS = 30;
const LONGEST_TIMEOUT_SECONDS = 600;

export type Encoding = "protobuf" | "json";

/** One topic, which is one stream. */
export interface Topic {
  readonly project: string;
  readonly id: string;
  /** `projects/PROJECT/topics/ID`. */
  readonly name: string;
  /** As `--sink` would name this topic alone. */
  readonly uri: string;
  readonly tables: readonly Table[];
  /** Set when each table has a topic of its own. */
  readonly ownTable: Table | undefined;
}

export interface PubSubAddress {
  readonly project: string;
  readonly topics: readonly Topic[];
  readonly encoding: Encoding;
  readonly region: string | undefined;
  readonly timeoutMs: number;
}

function topicsOf(project: string, pattern: string, tables: readonly Table[]): Topic[] {
  const topic = (id: string, ownTable?: Table): Topic => ({
    project,
    id,
    name: resourceName("topic", project, id),
    uri: `pubsub://${project}/${id}`,
    tables: ownTable ? [ownTable] : tables,
    ownTable,
  });
  if (!pattern.includes(TABLE_PLACEHOLDER)) return [topic(pattern)];
  return tables.map((table) => topic(pattern.replaceAll(TABLE_PLACEHOLDER, table.name), table));
}

export function parseAddress({ target, options }: SinkAddress, tables: readonly Table[]): PubSubAddress {
  const [project, pattern, ...extra] = target.split("/");
  if (!project || !pattern || extra.length > 0) {
    throw new BlockrowsError("A Pub/Sub sink needs a project and a topic: write it as pubsub://PROJECT/TOPIC.");
  }
  const { encoding = "protobuf", region, timeout = DEFAULT_TIMEOUT_SECONDS } = options;
  if (encoding !== "protobuf" && encoding !== "json") {
    throw new BlockrowsError("A Pub/Sub sink's encoding must be protobuf or json.");
  }
  const seconds = Number(timeout);
  if (!(seconds >= 1 && seconds <= LONGEST_TIMEOUT_SECONDS)) {
    throw new BlockrowsError(`A Pub/Sub sink's timeout must be from 1 to ${LONGEST_TIMEOUT_SECONDS} seconds.`);
  }
  return { project, topics: topicsOf(project, pattern, tables), encoding, region, timeoutMs: seconds * 1000 };
}
