// Makes fold state from getters at one block, so that a run needs no history.
import type { StoredFact } from "../extract/facts.js";
import { watchFact } from "../extract/watchlist.js";
import { BlockState } from "../fold/block-state.js";
import { compareRows } from "../fold/changed-rows.js";
import { Memory } from "../fold/memory.js";
import { createProject, type Project } from "../manifest/project.js";
import type { Event } from "../modules/kit/contract.js";
import type { Seeding } from "../modules/kit/module.js";
import { all } from "../modules/kit/reading.js";
import type { BlockHeader } from "../rows/row.js";
import type { Position, Source } from "../sources/source.js";
import { BlockrowsError } from "../support/errors.js";
import type { Log } from "../support/log.js";
import { gettersOf, readAt } from "../verify/calls.js";
import { type Checkpoint, inMemory, packCheckpoint } from "./checkpoints/checkpoint.js";

export interface BaselineJob {
  readonly project: Project;
  readonly source: Source;
  /** Opens a source of the creation events alone. */
  readonly openSource: (project: Project) => Promise<Source>;
  readonly at: number | "latest";
  readonly log: Log;
  readonly signal: AbortSignal;
}

export function checkTakesBaseline({ modules }: Project): void {
  const refusing = modules.find(({ module }) => !module.baseline);
  if (!refusing) return;
  throw new BlockrowsError(
    `The ${refusing.module.name} module takes no baseline, since some of its state (such as resting orders) has no getter: start it with --from-checkpoint (docs/recovery.md).`,
  );
}

export async function readBaseline(job: BaselineJob): Promise<Checkpoint> {
  const { project, source, log, signal } = job;
  const getters = gettersOf(source, "--baseline");
  const { number, creations } = await findCreations(job);
  const block = await getters.header(number, signal);
  log.info("Reading the baseline from getters.", { block: number });
  const memory = new Memory();
  const facts: StoredFact[] = [];
  const state = new BlockState(memory.backingOf);
  const learn = (fact: string, key: string, value: string) => void facts.push({ block: number, fact, key, value });
  const readings = project.modules.flatMap(({ module, contracts }) => {
    const seeding: Seeding<Event> = {
      chainId: project.manifest.chainId,
      contracts,
      block,
      state,
      creations: creations.filter(({ root }) => contracts.includes(root)),
      learn: ({ name }, key, value) => learn(name, key, value),
      watch: (kind, address, root) => learn(watchFact(kind), address, `${project.manifest.contracts.indexOf(root)}`),
    };
    return module.baseline?.seed(seeding) ?? [];
  });
  await readAt(all(readings), block, getters, signal);
  for (const writes of state.endBlock()) writes.commit();
  const anchor = { block, rows: [], createdAt: 0 };
  return inMemory(packCheckpoint({ anchor, memory, facts, rows: rowsOf(project, memory, block) }, project));
}

/** As the opening of a stream numbers them. */
function rowsOf(project: Project, memory: Memory, block: BlockHeader) {
  const entities = memory.entities(project);
  return entities.sort(compareRows).map((entity, index) => ({ ...entity, block, index, restored: false }));
}

async function blockOf({ project, source, at, signal }: BaselineJob): Promise<number> {
  const { finalized } = await source.heights(signal, at === "latest" ? undefined : at);
  const number = at === "latest" ? finalized : at;
  if (number > finalized) {
    throw new BlockrowsError(
      `--baseline ${at} is above the finalized block ${finalized}, and a baseline cannot be undone: lower it, or give latest.`,
    );
  }
  if (number <= project.deploymentBlock) {
    throw new BlockrowsError(
      `A baseline at block ${number} is not after the first startBlock, ${project.deploymentBlock}, so it skips nothing: leave --baseline out.`,
    );
  }
  return number;
}

async function findCreations(job: BaselineJob): Promise<{ number: number; creations: Event[] }> {
  const { log, signal } = job;
  const project = creationsProject(job.project);
  const creations: Event[] = [];
  let number = await blockOf(job);
  if (project.modules.length === 0) return { number, creations };
  const source = await job.openSource(project);
  const facts: StoredFact[] = [];
  let anchor: Position["anchor"];
  const scanThrough = async (to: number) => {
    if (to < project.deploymentBlock || to === anchor?.number) return;
    const position = { anchor, unfinalized: [], facts: [...facts] };
    for await (const { blocks } of source.read({ position, to, finalOnly: true, signal })) {
      for (const { header, events, facts: learned } of blocks) {
        for (const [fact, key, value] of learned) facts.push({ block: header.number, fact, key, value });
        for (const event of events) creations.push(event);
        anchor = header;
      }
    }
    signal.throwIfAborted();
  };
  try {
    log.info("Looking for creation events.", { from: project.deploymentBlock, to: number });
    await scanThrough(number);
    // After a long search a pruned node may have dropped the state of that block, so `latest` moves up.
    number = Math.max(number, await blockOf(job));
    await scanThrough(number);
  } finally {
    await source.close();
  }
  return { number, creations };
}

/** A project that wants the modules' creation events and nothing else. */
function creationsProject({ manifest, modules }: Project): Project {
  const finders = modules.flatMap(({ module: { name, version, baseline } }) =>
    baseline?.creations ? [{ name, version, tables: [], fold() {}, ...baseline.creations }] : [],
  );
  const kinds = finders.flatMap(({ contracts }) => contracts.map(({ name }) => name));
  const contracts = manifest.contracts.filter(({ protocol }) => kinds.includes(protocol));
  return createProject({ ...manifest, contracts }, finders);
}
