// Fold state, restored from tiers of checkpoints and the journal. See `Layout`.
import { fromPlainRecord, type PlainRecord } from "../../extract/record.js";
import type { Backing } from "../../fold/block-state.js";
import { Folder } from "../../fold/folder.js";
import { decodeValue, encodeValue } from "../../fold/value-codec.js";
import type { Project } from "../../manifest/project.js";
import type { Row } from "../../rows/row.js";
import type { Layout } from "../task.js";
import { host } from "./host.js";
import { crosses, readJournal, type Span, spanOf } from "./journal.js";

const FIRST_TIER_STORE = 2;
/** The position at which a tier's checkpoint stands. */
const POSITION_KEY = "position";
const TOMBSTONE = "-";

/** The state that some tiers hold together, read as needed, and the writes made on top of it. */
class TieredState {
  /** The position that the tiers reach. */
  readonly base: number = 0;
  readonly written = new Map<string, unknown>();
  readonly #read = new Map<string, unknown>();
  /** Newest first. A tier's keys name the position on which it builds, so those of an older one are never found. */
  readonly #checkpoints: { store: number; prefix: string }[] = [];

  readonly #era: number;

  constructor(tiers: number, era: number) {
    this.#era = era;
    for (let store = FIRST_TIER_STORE; store < FIRST_TIER_STORE + tiers; store++) {
      const position = Number(host.getText(store, POSITION_KEY) ?? 0);
      if (position <= this.base) continue;
      this.#checkpoints.unshift({ store, prefix: this.prefix });
      this.base = position;
    }
  }

  /** Of the keys of a checkpoint that builds on these tiers. */
  get prefix(): string {
    return `${Math.floor(this.base / this.#era)}:${this.base}:`;
  }

  readonly backingOf = ({ name }: { name: string }): Backing => ({
    get: (id) => this.#get(`${name}:${id}`),
    set: (id, value) => this.written.set(`${name}:${id}`, value),
    delete: (id) => this.written.set(`${name}:${id}`, undefined),
  });

  #get(key: string): unknown {
    if (this.written.has(key)) return this.written.get(key);
    if (!this.#read.has(key)) this.#read.set(key, this.#load(key));
    return this.#read.get(key);
  }

  #load(key: string): unknown {
    for (const { store, prefix } of this.#checkpoints) {
      const text = host.getText(store, prefix + key);
      if (text !== undefined) return text === TOMBSTONE ? undefined : decodeValue(text);
    }
    return undefined;
  }
}

/** The state before the record at `position`. */
function restore(project: Project, layout: Layout, tiers: number, position: number) {
  const state = new TieredState(tiers, layout.era);
  const folder = new Folder(project, { backingOf: state.backingOf, notify() {} });
  for (const record of readJournal({ start: state.base, end: position }, layout)) {
    folder.fold(fromPlainRecord(record, project));
  }
  return { state, folder };
}

function isDue({ start, end }: Span, { era, eras, periods }: Layout, tier: number): boolean {
  const period = periods[tier - eras];
  if (period) return crosses({ start, end }, period);
  return start < (tier + 1) * era && (tier + 1) * era <= end;
}

/** Where the record passes the tier's mark, saves all that changed between the earlier tiers and this block's start. */
export function writeTier(project: Project, record: PlainRecord, layout: Layout, tier: number): void {
  const span = spanOf(record);
  if (!isDue(span, layout, tier)) return;
  const { state } = restore(project, layout, tier, span.start);
  // Undoing a block, the engine (v1.10.8) stops at its last deletion. So a deletion comes first, and takes only what
  // no reorg can need again. The era that ends here began on a position in the one before.
  if (crosses(span, layout.era)) host.deletePrefix(`${Math.floor(span.end / layout.era) - 3}:`);
  for (const [key, value] of state.written) {
    host.setText(state.prefix + key, value === undefined ? TOMBSTONE : encodeValue(value));
  }
  host.setText(POSITION_KEY, String(span.start));
}

export function rowsOf(project: Project, record: PlainRecord, layout: Layout): readonly Row[] {
  const { folder } = restore(project, layout, layout.eras + layout.periods.length, spanOf(record).start);
  return folder.fold(fromPlainRecord(record, project)).rows;
}
