import type { Identity } from "../manifest/project.js";
import type { Batch } from "../rows/commit.js";
import type { Head } from "../rows/message.js";
import type { Table } from "../rows/table.js";
import type { Log } from "../support/log.js";

/**
 * A destination for rows. A `TransientError` from any method has the call repeated; any other error stops this sink alone.
 * After a crash, the messages since the last finished `write` come again, with the same offsets but perhaps in other batches.
 */
export interface Sink {
  /**
   * Resolves once the whole batch is durable, though a replay's may be held until `finish`.
   * Calls never overlap, and each batch follows the one before.
   */
  write(batch: Batch): Promise<void>;
  /** Called every few seconds in a run, also while a `write` is pending. A failure is only logged. */
  announce?(head: Head): Promise<void>;
  /**
   * In a replay that `resumes`: the sink already holds every row from the context's `from` through this block,
   * and is given only later ones. A sink with neither this nor `flush` gets the whole range again.
   */
  readonly heldThrough?: number;
  /** For a sink that cannot say what it holds: makes every write so far durable, so that a replay can note that. */
  flush?(): Promise<void>;
  /** Called once a replay has written its whole range, before `close`. */
  finish?(): Promise<void>;
  /** Releases everything, also after a failure. */
  close(): Promise<void>;
}

export interface SinkContext {
  readonly identity: Identity;
  /** The first block that this replay or stream covers. Absent while a stream that begins at `latest` has not opened. */
  readonly from: number | undefined;
  /** Set for a replay with a state directory, which goes on after `heldThrough`. */
  readonly resumes?: boolean;
  /** Absent in a replay. */
  readonly stream?: {
    readonly id: string;
    /** The last block whose rows the sink has acknowledged, or nothing before its first `write`. */
    readonly acknowledgedBlock: number | undefined;
    /** The sink must already hold every offset up to the first, and cannot hold one above the second. */
    readonly offsets?: { readonly acknowledged: number; readonly queued: number };
    /** Text that the sink keeps in the state directory. `save` is durable when it returns. */
    readonly notes: { load(): string | undefined; save(text: string): void };
  };
  readonly log: Log;
  /** Aborted when the process is stopping: give up pending work. */
  readonly signal: AbortSignal;
}

/** A sink that has been understood but not yet touched. In a run, each is one stream. */
export interface SinkPlan {
  /** Identifies the stream in a state directory and in logs. It holds no secret, and no option that may change between runs. */
  readonly name: string;
  readonly tables: readonly Table[];
  /** It gets a block only once that is final, and so no UNDO or restore after its opening. */
  readonly finalOnly: boolean;
  /** Where its stream begins unless the user says otherwise. */
  readonly defaultFrom: "deployment" | "latest";
  /** Checks access and prepares the destination. */
  open(context: SinkContext): Promise<Sink>;
  /** For `blockrows doctor`: throws what `open` would, as far as that can be learned without changing anything. */
  check?(context: Pick<SinkContext, "identity" | "signal">): Promise<string>;
  /** For `blockrows setup`: creates what the sink needs, and can be repeated. Gives the lines to print. */
  setUp?(options: SetupOptions): Promise<string[]>;
}

export interface SetupOptions extends Pick<SinkContext, "identity" | "log" | "signal"> {
  /** Say what would be created, as DDL where the service has one, and touch nothing. */
  readonly printOnly: boolean;
  readonly subscription?: string;
}

/** A `--sink` value. `from` and `finality` are every sink's options, and are not among `options`. */
export interface SinkAddress {
  /** What follows `scheme:` or `scheme://`, without the query. */
  readonly target: string;
  readonly options: Readonly<Record<string, string>>;
}

export interface SinkScheme {
  /** The query options that it understands. Any other is refused. */
  readonly options: readonly string[];
  /** Touches nothing, and throws a `BlockrowsError` for an address that makes no sense. */
  plan(address: SinkAddress, tables: readonly Table[]): SinkPlan[];
}

/** A plan, with the start that the user chose for its stream. */
export interface PlannedSink extends SinkPlan {
  readonly from?: number | "latest";
}

/** Thrown by a sink whose reader has gone, as `| head` does. That ends the sink, and is no failure. */
export class SinkClosed extends Error {
  override name = "SinkClosed";
}
