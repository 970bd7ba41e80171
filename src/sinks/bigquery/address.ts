import { BlockrowsError } from "../../support/errors.js";
import type { SinkAddress } from "../sink.js";

export interface DatasetAddress {
  readonly project: string;
  readonly dataset: string;
  /** Where the dataset is created if it does not exist. */
  readonly location: string | undefined;
  /** How long BigQuery may stay silent before a call is made again. */
  readonly timeoutMs: number;
  /** Servers that stand in for Google's, reached without TLS or credentials. Each is `HOST:PORT`. */
  readonly emulator: { readonly rest: string; readonly grpc: string } | undefined;
}

export const OPTIONS = ["location", "timeout", "emulator-rest", "emulator-grpc"];

/** Neither name can hold a backtick, so both are safe in SQL. A project may be scoped by a domain. */
const TARGET = /^((?:[a-z0-9.-]+:)?[a-z][a-z0-9-]*)\/(\w{1,1024})$/;
const HOST_AND_PORT = /^[\w.-]+:\d{1,5}$/;
const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_TIMEOUT_SECONDS = 3600;

export function parseAddress({ target, options }: SinkAddress): DatasetAddress {
  const [, project, dataset] = TARGET.exec(target) ?? [];
  if (!project || !dataset) {
    throw new BlockrowsError(
      "A BigQuery sink is bigquery://PROJECT/DATASET, with only letters, digits and underscores in the dataset's name.",
    );
  }
  const { location, timeout = DEFAULT_TIMEOUT_SECONDS, "emulator-rest": rest, "emulator-grpc": grpc } = options;
  if (location !== undefined && !/^[\w-]+$/.test(location)) {
    throw new BlockrowsError("A BigQuery sink's location is a name such as US or europe-west1.");
  }
  const seconds = Number(timeout);
  if (!(seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS)) {
    throw new BlockrowsError(`A BigQuery sink's timeout is in seconds, above 0 and at most ${MAX_TIMEOUT_SECONDS}.`);
  }
  return { project, dataset, location, timeoutMs: seconds * 1000, emulator: emulatorOf(rest, grpc) };
}

function emulatorOf(rest: string | undefined, grpc: string | undefined): DatasetAddress["emulator"] {
  if (rest === undefined && grpc === undefined) return undefined;
  if (rest && grpc && HOST_AND_PORT.test(rest) && HOST_AND_PORT.test(grpc)) return { rest, grpc };
  throw new BlockrowsError("A BigQuery sink takes emulator-rest and emulator-grpc together, each as HOST:PORT.");
}

export function datasetName({ project, dataset }: DatasetAddress): string {
  return `${project}.${dataset}`;
}
