import { Folder } from "../fold/folder.js";
import { identityOf, type Project, withBaseline } from "../manifest/project.js";
import type { Source } from "../sources/source.js";
import { type Checkpoint, inMemory, unpackCheckpoint } from "../stream/checkpoints/checkpoint.js";
import { findCheckpoint } from "../stream/checkpoints/find.js";
import { checkpointsIn } from "../stream/checkpoints/folder.js";
import { FinalState } from "../stream/directory/final-state.js";
import { Meta } from "../stream/directory/meta.js";
import { readState } from "../stream/directory/open.js";
import { Journal } from "../stream/journal.js";
import { BlockrowsError, invariant } from "../support/errors.js";
import { type Log, silentLog } from "../support/log.js";
import { gettersOf } from "../verify/calls.js";
import type { Report } from "../verify/report.js";
import { verifyState } from "../verify/verify-state.js";
import { loadProject, type ProjectOptions, recordedProject } from "./project.js";
import { openSource, type SourceOptions, withSource } from "./source.js";

export interface VerifyOptions extends ProjectOptions, SourceOptions {
  /** By default the state directory's newest final block, or else the chain's. */
  readonly block?: number;
  /** The state directory of a run, which may be going on. It knows its manifest. */
  readonly state?: string;
  /** A checkpoint file, or a folder of them, from which to fold. */
  readonly fromCheckpoint?: string;
  readonly log?: Log;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: { start: number; block: number; target: number }) => void;
}

interface Job extends VerifyOptions {
  readonly project: Project;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/**
 * Compares folded state with the contracts' getters at one block.
 *
 * @example
 * const { ok, differences } = await verify({ state: "state", rpc });
 */
export async function verify(options: VerifyOptions): Promise<Report> {
  const { log = silentLog, signal = new AbortController().signal } = options;
  const project = options.state === undefined ? loadProject(options) : projectOfState(options.state, options);
  const job = { ...options, project, log, signal };
  return withSource(openSource(project, options, log, "task"), async (source) => {
    const getters = gettersOf(source, "verify");
    const { head, finalized } = await source.heights(signal);
    const stored = job.state === undefined ? undefined : storedState(job.state, job);
    const block = job.block ?? stored?.block.number ?? finalized;
    if (block > head) throw new BlockrowsError(`Block ${block} is above the head, ${head}: give a lower --block.`);
    const first = project.baseline ?? project.deploymentBlock;
    if (block < first)
      throw new BlockrowsError(`There is no state before block ${first}: give a --block of ${first} or more.`);
    const start = await startOf(job, source, block, stored);
    return verifyState(await foldTo(job, source, block, start), getters, signal);
  });
}

function projectOfState(directory: string, options: VerifyOptions): Project {
  return readState(directory, (database) => {
    const meta = new Meta(database);
    const owner = meta.get("owner");
    if (!owner) throw new BlockrowsError(`${directory} holds no state: give the --state directory of a run.`);
    const listed = options.manifest === undefined ? recordedProject(owner.manifest, options) : loadProject(options);
    const project = withBaseline(listed, owner.identity.baseline);
    meta.claim(directory, { ...owner, identity: identityOf(project) });
    return project;
  });
}

/** The directory's final state, or else its baseline, unless that is past the block. */
function storedState(directory: string, { project, block }: Job): Checkpoint | undefined {
  return readState(directory, (database) => {
    const final = new FinalState(database, project.tables).checkpoint();
    if (!final && block === undefined)
      throw new BlockrowsError(`The run in ${directory} has no final block yet: try again later, or give --block.`);
    return final && final.block.number <= (block ?? Infinity) ? inMemory(final) : new Meta(database).get("baseline");
  });
}

async function startOf(job: Job, source: Source, block: number, stored: Checkpoint | undefined) {
  // The directory's own state is what is in question, so no checkpoint stands in for it.
  if (stored && stored.block.number !== job.project.baseline) return stored;
  const kept = job.state === undefined ? undefined : checkpointsIn(job.state);
  const { project, fromCheckpoint: given, log, signal } = job;
  return (await findCheckpoint({ project, source, given, kept, atMost: block, log, signal })) ?? stored;
}

/** The block need not be final, so the fold may have to go back. */
async function foldTo({ project, log, signal, onProgress }: Job, source: Source, to: number, start?: Checkpoint) {
  const { anchor, memory, facts } = unpackCheckpoint(start, project);
  const folder = new Folder(project, { backingOf: memory.backingOf, notify: (message) => log.warn(message) });
  const journal = new Journal(folder, anchor);
  const position = { anchor: anchor?.block, unfinalized: [], facts };
  const updates = journal.tip?.number === to ? [] : source.read({ position, to, signal });
  for await (const { keep, blocks, finalized } of updates) {
    journal.extend(keep, blocks, 0);
    journal.finalize(finalized);
    onProgress?.({
      start: start?.block.number ?? project.deploymentBlock,
      block: journal.tip?.number ?? 0,
      target: to,
    });
    if (journal.tip?.number === to) break;
  }
  signal.throwIfAborted();
  invariant(journal.tip?.number === to, "The source ended before its last block.");
  return { project, memory, state: folder.state, block: journal.tip };
}
