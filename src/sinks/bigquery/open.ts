import type { Table } from "../../rows/table.js";
import { BlockrowsError } from "../../support/errors.js";
import type { SetupOptions, Sink, SinkContext } from "../sink.js";
import type { DatasetAddress } from "./address.js";
import { Claims, type Progress } from "./claims.js";
import { Dataset } from "./dataset.js";
import { heldFrom, type Ledger } from "./ledger.js";
import { LedgerView } from "./ledger-view.js";
import { inspectDataset, prepareDataset } from "./prepare.js";
import { BigQuerySink, startingAt } from "./sink.js";
import { WriteApi } from "./write-api.js";

async function prepare(address: DatasetAddress, tables: readonly Table[], options: SinkContext | SetupOptions) {
  const dataset = new Dataset(address, options.signal);
  const view = new LedgerView(dataset, options.identity);
  return { dataset, view, ...(await prepareDataset(dataset, view, tables, options.identity)) };
}

export async function setUp(address: DatasetAddress, tables: readonly Table[], options: SetupOptions) {
  const { dataset, changes } = await prepare(address, tables, options);
  return [...changes, `${dataset.name} is ready.`];
}

export async function checkSink(
  address: DatasetAddress,
  tables: readonly Table[],
  { identity, signal }: Pick<SinkContext, "identity" | "signal">,
) {
  const dataset = new Dataset(address, signal);
  const { settings } = await inspectDataset(dataset, new LedgerView(dataset, identity), tables, identity);
  const found = settings ? "The dataset can be read, and fits" : "The dataset does not exist yet, so a run creates it";
  return `${found}. Only a write shows the right to write.`;
}

export async function openSink(address: DatasetAddress, tables: readonly Table[], context: SinkContext): Promise<Sink> {
  const { dataset, view, ledger, changes } = await prepare(address, tables, context);
  if (changes.length > 0) context.log.info("BigQuery is prepared.", { dataset: dataset.name, changes: changes.length });
  const progress = progressOf(dataset, ledger, context);
  context.stream?.notes.save(ledger.id);
  const to = { dataset, view, api: new WriteApi(address, context.signal), tables };
  return new BigQuerySink(new Claims(to, context, ledger), to, context, progress);
}

/** A stream vouches for the blocks that it saw acknowledged, provided that they went to this very dataset. */
function progressOf(dataset: Dataset, ledger: Ledger, { from, stream }: SinkContext): Progress | undefined {
  if (from === undefined) return undefined;
  const through = stream?.acknowledgedBlock ?? -1;
  if (through < from) return startingAt(from);
  if (stream?.notes.load() === ledger.id || heldFrom(ledger, from).through >= through) return { from, through };
  throw new BlockrowsError(
    `${dataset.name} was made anew after this stream wrote blocks ${from} to ${through} to it: replay those blocks into it, or start with a new state directory.`,
  );
}
