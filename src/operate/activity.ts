// What only the running process knows. It leaves a copy in the state directory for `blockrows status`.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FILE = "activity.json";
const FORMAT = 1;

export interface Reorg {
  /** Unix milliseconds. */
  readonly at: number;
  /** The first block that was replaced. */
  readonly block: number;
  readonly depth: number;
  readonly undone: number;
  readonly restored: number;
  /** The first few of its UNDOs and of its restores. */
  readonly samples: readonly { readonly action: "UNDO" | "restore"; readonly key: string; readonly block: number }[];
}

export interface SinkActivity {
  readonly stopped: boolean;
  /** Why it has stopped, or is being tried again. */
  readonly cause?: string;
  /** When its oldest undelivered message was queued. */
  readonly waitingSince?: number;
}

export interface Activity {
  readonly maxAgeSeconds: number;
  /** When the newest block was folded. */
  advancedAt?: number;
  readonly rows: { applied: number; undone: number; restored: number };
  /** How many reorgs had each depth. */
  readonly reorgDepths: Record<number, number>;
  recentReorgs: readonly Reorg[];
  readonly rpc: { calls: Record<string, number>; errors: Record<string, number>; trouble?: string };
  /** The audit's looks at an entity, by outcome. */
  audit?: Readonly<Record<string, number>>;
  /** The block of the last checkpoint that this process wrote. */
  checkpoint?: number;
  /** By stream id. */
  sinks: Readonly<Record<string, SinkActivity>>;
}

export interface SavedActivity {
  readonly activity: Activity;
  readonly savedAt: number;
  readonly ended: boolean;
}

export function noActivity(maxAgeSeconds: number): Activity {
  const rows = { applied: 0, undone: 0, restored: 0 };
  return { maxAgeSeconds, rows, reorgDepths: {}, recentReorgs: [], rpc: { calls: {}, errors: {} }, sinks: {} };
}

export function saveActivity(directory: string, saved: SavedActivity): void {
  const path = join(directory, FILE);
  try {
    writeFileSync(`${path}.new`, JSON.stringify({ format: FORMAT, ...saved }));
    renameSync(`${path}.new`, path);
  } catch {
    // No row depends on it, and the run's next commit reports a disk that has failed.
  }
}

/** The file is not synced, so a power cut may leave it torn. */
export function loadActivity(directory: string): SavedActivity | undefined {
  try {
    const saved = JSON.parse(readFileSync(join(directory, FILE), "utf8"));
    return saved.format === FORMAT ? saved : undefined;
  } catch {
    return undefined;
  }
}
