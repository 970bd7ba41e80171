import type { Place, StreamMessage } from "../messages.js";
import type { EntryId, SavedEntry, SavedStream, Store } from "./store.js";

const entryId = ({ chain_id, table, key }: EntryId) => `${chain_id} ${table} ${key}`;
const stagedId = ({ stream_id, offset }: Pick<Place, "stream_id" | "offset">) => `${stream_id} ${offset}`;

/** Lasts as long as the process. It shares its rows with the consumer rather than copying them. */
export function memoryStore(): Store {
  const entries = new Map<string, SavedEntry>();
  const staged = new Map<string, StreamMessage>();
  const streams = new Map<string, SavedStream>();
  return {
    load: () => ({ entries: entries.values(), staged: staged.values(), streams: streams.values() }),
    save(changes) {
      for (const id of changes.removed) entries.delete(entryId(id));
      for (const place of changes.unstaged) staged.delete(stagedId(place));
      for (const entry of changes.entries) entries.set(entryId(entry), entry);
      for (const message of changes.staged) staged.set(stagedId(message), message);
      for (const stream of changes.streams) streams.set(stream.id, stream);
    },
    close() {},
  };
}
