import { compareRows } from "../fold/changed-rows.js";
import { headToJson, rowToJson } from "../rows/json.js";
import type { Head } from "../rows/message.js";
import { isLive, type Row } from "../rows/row.js";
import { BlockrowsError } from "../support/errors.js";
import { Meta } from "./directory/meta.js";
import { readState } from "./directory/open.js";
import { readStreams } from "./directory/outbox.js";
import { readStoredChain } from "./directory/stored-chain.js";
import { headOf } from "./head.js";

export interface StreamSnapshot {
  readonly name: string;
  /** The rows are what a consumer holds after its last offset. */
  readonly head: Head;
  readonly rows: readonly Row[];
}

/** The current rows of each open stream of a state directory. It needs neither the run's process nor its sinks. */
export function readSnapshots(directory: string): StreamSnapshot[] {
  return readState(directory, (database) => {
    const { chain, finalState, unfinalized } = readStoredChain(database);
    const finalRows = finalState.rows().sort(compareRows);
    const lastRows = new Map(finalRows.concat(unfinalized.flatMap(({ rows }) => rows)).map((row) => [row.key, row]));
    const liveRows = [...lastRows.values()].filter(isLive).sort(compareRows);
    // The run's own time places the snapshot among its HEADs, whatever the clock does.
    const sentAt = new Meta(database).get("headsAt") ?? Date.now();
    return readStreams(database).flatMap((stream) => {
      const head = headOf(stream, chain, sentAt);
      const rows = (stream.finalOnly ? finalRows : liveRows).filter(({ table }) => stream.tables.includes(table.name));
      return head ? [{ name: stream.name, head, rows }] : [];
    });
  });
}

/** Picks the streams of some sinks. By default those are the topics, or all if there is none. */
export function selectSnapshots(all: readonly StreamSnapshot[], names?: readonly string[]): StreamSnapshot[] {
  const topics = all.filter(({ name }) => name.startsWith("pubsub:"));
  const selected = names ? all.filter(({ name }) => names.includes(name)) : topics.length > 0 ? topics : [...all];
  if (selected.length > 0) return selected;
  throw new BlockrowsError(
    all.length > 0
      ? `No open stream has that name: choose from ${all.map(({ name }) => name).join(", ")}.`
      : "No stream has opened yet: try again once the run has caught up with the chain.",
  );
}

/** For each stream, a line that gives its head and its number of rows, then those rows. */
export function* snapshotLines(snapshots: readonly StreamSnapshot[]): Generator<string> {
  for (const { head, rows } of snapshots) {
    yield `${JSON.stringify({ action: "SNAPSHOT", stream_id: head.streamId, rows: rows.length, head: JSON.parse(headToJson(head)).head })}\n`;
    for (const row of rows) yield `{"action":"APPLY","table":"${row.table.name}","row":${rowToJson(row, head)}}\n`;
  }
}
