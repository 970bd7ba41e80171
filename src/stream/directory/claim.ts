import { identityOf, type Project } from "../../manifest/project.js";
import { type Database, transaction } from "../../support/sqlite.js";
import type { Checkpoint } from "../checkpoints/checkpoint.js";
import { FinalState } from "./final-state.js";
import { Meta } from "./meta.js";
import { readStreams } from "./outbox.js";

interface Claim {
  readonly directory: string;
  readonly project: Project;
  readonly network?: string;
  readonly start?: Checkpoint;
}

/** No run has got as far as reading the chain here. */
export function isUnused(database: Database): boolean {
  return new Meta(database).get("anchor") === undefined && readStreams(database).length === 0;
}

/** Refuses a directory of another identity. A new one gets its owner and its first state together, or neither. */
export function claimDirectory(database: Database, { directory, project, network, start }: Claim): void {
  const meta = new Meta(database);
  const { manifest, tables } = project;
  transaction(database, () => {
    meta.claim(directory, { identity: identityOf(project), manifest, tables, network });
    if (!start || !isUnused(database)) return;
    new FinalState(database, tables).restore(start);
    if (project.baseline !== undefined) meta.set("baseline", start);
  });
}
