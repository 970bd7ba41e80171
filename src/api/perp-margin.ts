// Margin thresholds. Their formulas are not published, so they are the engine's own answers at one block.
import { all, allOf, type Reading } from "../modules/kit/index.js";
import { CROSS } from "../modules/perps/events.js";
import { perpsModule } from "../modules/perps/index.js";
import { provisionalWire } from "../modules/perps/provisional/index.js";
import type { MarginThresholds, PerpWire, TransferRequirement } from "../modules/perps/wire.js";
import type { BlockHeader } from "../rows/row.js";
import { BlockrowsError } from "../support/errors.js";
import { type Log, silentLog } from "../support/log.js";
import { gettersOf, readAt } from "../verify/calls.js";
import { loadProject, type ProjectOptions } from "./project.js";
import { openSource, type SourceOptions, withSource } from "./source.js";

export interface MarginNamespace {
  readonly engine: string;
  readonly accountId: number;
  /** 0, the default, for cross margin; otherwise the isolated market. */
  readonly marginMarketId?: number;
}

export interface ReadMarginOptions extends SourceOptions, Required<Pick<ProjectOptions, "manifest">> {
  /** The wire that the manifest names, unless that is the provisional one. */
  readonly wire?: PerpWire;
  readonly namespaces: readonly MarginNamespace[];
  /** The chain's head by default. */
  readonly block?: number;
  readonly signal?: AbortSignal;
  readonly log?: Log;
}

export interface MarginReading extends Required<MarginNamespace> {
  readonly thresholds: MarginThresholds;
  readonly transfer: TransferRequirement;
}

/**
 * Reads thresholds and withdrawable margin, all at the end of the one block that it gives back.
 *
 * @example
 * const { block, margins } = await readMargin({ manifest, rpc, namespaces: [{ engine, accountId: 7 }] });
 */
export async function readMargin(
  options: ReadMarginOptions,
): Promise<{ block: BlockHeader; margins: MarginReading[] }> {
  const { manifest, wire = provisionalWire, signal = new AbortController().signal, log = silentLog } = options;
  const namespaces = options.namespaces.map(checkNamespace);
  const project = loadProject({ manifest, modules: [perpsModule(wire)], only: ["perps"] });
  return withSource(openSource(project, options, log, "task"), async (source) => {
    const getters = gettersOf(source, "readMargin");
    const { head } = await source.heights(signal);
    const number = options.block ?? head;
    if (!Number.isSafeInteger(number) || number < 0 || number > head) {
      throw new BlockrowsError(`The chain has no block ${number}: give one up to its head, ${head}.`);
    }
    const block = await getters.header(number, signal);
    const reading = all(namespaces.map((namespace) => readNamespace(wire, namespace)));
    return { block, margins: await readAt(reading, block, getters, signal) };
  });
}

function checkNamespace({ engine, accountId, marginMarketId = CROSS }: MarginNamespace): Required<MarginNamespace> {
  const isId = (id: number, bits: number) => Number.isInteger(id) && id >= 0 && id < 2 ** bits;
  if (/^0x[\da-f]{40}$/i.test(engine) && isId(accountId, 40) && isId(marginMarketId, 32)) {
    return { engine: engine.toLowerCase(), accountId, marginMarketId };
  }
  throw new BlockrowsError("A margin namespace is malformed: give an engine's address, and whole numbers as its ids.");
}

function* readNamespace({ getters }: PerpWire, namespace: Required<MarginNamespace>): Reading<MarginReading> {
  const key = [namespace.engine, namespace.accountId, namespace.marginMarketId] as const;
  const answers = yield* allOf({
    thresholds: getters.thresholds(...key),
    transfer: getters.transferRequirement(...key),
  });
  return { ...namespace, ...answers };
}
