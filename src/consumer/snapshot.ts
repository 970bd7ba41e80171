import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { TABLES } from "../gen/tables.js";
import type { Table } from "../rows/table.js";
import { BlockrowsError, messageOf, TransientError } from "../support/errors.js";
import { retryingQuietly } from "../support/waiting.js";
import { messageChecker } from "./check.js";
import type { ApplyMessage, HeadMessage, StreamHead } from "./messages.js";

/** A run sends only a few snapshots at a time, so replicas that start together take turns. */
const BUSY_PATIENCE_MS = 60_000;

/** The last row of every live entity of one stream, as of `head.last_offset`. */
export interface Snapshot {
  readonly stream_id: string;
  readonly head: StreamHead;
  readonly rows: readonly ApplyMessage[];
}

export interface SnapshotOptions {
  readonly tables?: readonly Table[] | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Reads what `blockrows snapshot` wrote, from a path or an http(s) URL: one snapshot for each of the run's streams. */
export async function readSnapshots(source: string, options: SnapshotOptions = {}): Promise<Snapshot[]> {
  const { tables = TABLES, signal } = options;
  const remote = /^https?:\/\//i.test(source);
  let input: Readable | undefined;
  try {
    input = remote ? await download(source, signal) : createReadStream(source, { signal });
    return await parse(createInterface({ input, crlfDelay: Infinity }), tables);
  } catch (error) {
    signal?.throwIfAborted();
    // A signed URL is a secret.
    const name = remote ? source.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "") : source;
    const reason = messageOf((error as Error).cause ?? error).replaceAll(source, name);
    throw new BlockrowsError(`Cannot use the snapshot ${name} (${reason}): take one with \`blockrows snapshot\`.`);
  } finally {
    input?.destroy();
  }
}

function download(url: string, signal = new AbortController().signal): Promise<Readable> {
  const attempt = async () => {
    const response = await fetch(url, { signal });
    if (response.ok && response.body) return Readable.fromWeb(response.body);
    await response.body?.cancel();
    const Failure = response.headers.has("retry-after") ? TransientError : Error;
    throw new Failure(`HTTP status ${response.status}`);
  };
  return retryingQuietly(attempt, signal, BUSY_PATIENCE_MS);
}

/** Each stream has a SNAPSHOT line, which is a HEAD with a count of rows, and then that many APPLY lines. */
async function parse(lines: AsyncIterable<string>, tables: readonly Table[]): Promise<Snapshot[]> {
  const check = messageChecker(tables);
  const snapshots: Snapshot[] = [];
  let rows: ApplyMessage[] = [];
  let rowsDue = 0;
  let lineNumber = 0;
  for await (const line of lines) {
    lineNumber++;
    if (line === "") continue;
    try {
      const fields = JSON.parse(line);
      if (fields?.action !== (rowsDue > 0 ? "APPLY" : "SNAPSHOT")) throw new Error("it is out of place");
      if (rowsDue > 0) {
        rows.push(check(fields) as ApplyMessage);
        rowsDue--;
      } else {
        const { stream_id, head } = check({ ...fields, action: "HEAD" }) as HeadMessage;
        if (!Number.isSafeInteger(fields.rows) || fields.rows < 0) throw new Error("it does not count its rows");
        rowsDue = fields.rows;
        rows = [];
        snapshots.push({ stream_id, head, rows });
      }
    } catch (error) {
      throw new Error(
        `line ${lineNumber}: ${error instanceof SyntaxError ? "it is not whole JSON" : messageOf(error)}`,
      );
    }
  }
  if (rowsDue > 0) throw new Error(`it is cut off, with ${rowsDue} of a stream's rows missing`);
  if (snapshots.length === 0) throw new Error("it is empty");
  return snapshots;
}
