import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { identityDifference, identityOf, type Project } from "../../manifest/project.js";
import type { Source } from "../../sources/source.js";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import type { Log } from "../../support/log.js";
import type { Checkpoint } from "./checkpoint.js";
import { readCheckpoint, readHeader, refusal } from "./file.js";
import { EXTENSION } from "./folder.js";

export interface Search {
  readonly project: Project;
  readonly source: Source;
  /** A file or folder that the user named, which must exist. */
  readonly given?: string;
  /** A folder that this work keeps itself. */
  readonly kept?: string;
  /** No later block will do. */
  readonly atMost: number;
  /** Pass over what is refused, for work that must go on. */
  readonly lenient?: boolean;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** The newest checkpoint that will do, if there is one. */
export async function findCheckpoint(search: Search): Promise<Checkpoint | undefined> {
  const { project, source, given, kept, log, signal } = search;
  const places = [
    ...(given === undefined ? [] : (attempt(search, () => candidatesAt(given, search, true)) ?? [])),
    ...(kept === undefined ? [] : (attempt(search, () => candidatesAt(kept, search, false)) ?? [])),
  ];
  for (const { path } of places.sort((a, b) => b.block - a.block)) {
    const checkpoint = attempt(search, () => readCheckpoint(path, identityOf(project)));
    if (!checkpoint) continue;
    const { number, hash } = checkpoint.block;
    // A fork or a test network can share a chain id and addresses with the real chain.
    if (((await source.getters?.header(number, signal))?.hash ?? hash) === hash) {
      log.info("Folding starts from a checkpoint.", { block: number, file: path });
      return checkpoint;
    }
    attempt(search, () => {
      throw refusal(path, `is of a block ${number} that this node's chain lacks: check the node, or use another`);
    });
  }
  return undefined;
}

function attempt<T>({ lenient, log }: Search, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!lenient || !(error instanceof BlockrowsError)) throw error;
    log.warn("A checkpoint is passed over.", { cause: error.message });
    return undefined;
  }
}

function candidatesAt(place: string, search: Search, mustExist: boolean): { path: string; block: number }[] {
  const { project, atMost, lenient } = search;
  const paths = filesAt(place, mustExist);
  const found = paths.flatMap((path) => attempt(search, () => ({ path, header: readHeader(path) })) ?? []);
  const own = found.filter(({ header }) => !identityDifference(header.identity, identityOf(project)));
  // Reading a foreign one in full gives its refusal.
  if (found[0] && own.length === 0) readCheckpoint(found[0].path, identityOf(project));
  const candidates = own.map(({ path, header }) => ({ path, block: header.block.number }));
  const [first] = candidates;
  if (first?.path === place && first.block > atMost && !lenient)
    throw refusal(place, `is of block ${first.block}, and block ${atMost} is needed: give an earlier one`);
  return candidates.filter(({ block }) => block <= atMost);
}

function filesAt(place: string, mustExist: boolean): string[] {
  try {
    const found = statSync(place, { throwIfNoEntry: mustExist });
    if (!found?.isDirectory()) return found ? [place] : [];
    return readdirSync(place)
      .filter((name) => name.endsWith(EXTENSION))
      .map((name) => join(place, name));
  } catch (error) {
    throw new BlockrowsError(
      `Cannot look for checkpoints in ${place} (${messageOf(error)}): give a checkpoint file, or a folder of them.`,
    );
  }
}
