import type { Project } from "../manifest/project.js";
import type { ContractKind, Event, ListedContract, RawLog } from "../modules/kit/contract.js";
import { decodeEvent } from "./decode-event.js";
import type { FactSource } from "./facts.js";

/** The fact that holds a kind's discovered contracts: by address, the position of their root in the manifest. */
export function watchFact(kind: ContractKind): string {
  return `watch:${kind.name}`;
}

/** A log is not unknown if a kind that shares its emitter's address has it. */
function isKnownToSharer({ kind: name, log }: Event, roles: readonly { kind: ContractKind }[]): boolean {
  return roles.some(({ kind }) => kind.sharesAddressWith === name && kind.decoders().has(log.topics[0] ?? ""));
}

/** Says whose logs count, from the manifest and the facts, and decodes them. */
export class Watchlist {
  readonly #project: Project;
  readonly #facts: FactSource;
  readonly #kinds: { kind: ContractKind; fact: string; listed: ListedContract[] }[];

  constructor(project: Project, facts: FactSource) {
    this.#project = project;
    this.#facts = facts;
    this.#kinds = [...project.kinds.values()].map((kind) => ({
      kind,
      fact: watchFact(kind),
      listed: project.manifest.contracts.filter(({ protocol }) => protocol === kind.name),
    }));
  }

  /** The events of a block's logs, for the kinds of contract up to a level. */
  eventsOf(block: number, logs: readonly RawLog[], level: number): Event[] {
    const events: Event[] = [];
    let emitter: string | undefined;
    let roles: { kind: ContractKind; root: ListedContract }[] = [];
    for (const log of logs) {
      if (log.address !== emitter) {
        emitter = log.address;
        roles = this.#rolesOf(emitter, block, level);
      }
      for (const { kind, root } of roles) {
        const event = decodeEvent(kind, root, log, block);
        if (event && !(event.name === "Unknown" && isKnownToSharer(event, roles))) events.push(event);
      }
    }
    return events;
  }

  /** Whether a contract discovered at exactly this level emitted one of the logs. */
  anyFromLevel(block: number, logs: readonly RawLog[], level: number): boolean {
    return this.#kinds.some(
      ({ kind, fact }) => kind.level === level && logs.some((log) => this.#discoveredRoot(fact, log.address, block)),
    );
  }

  #rolesOf(address: string, block: number, level: number) {
    const roles = [];
    for (const { kind, fact, listed } of this.#kinds) {
      if (kind.level > level) continue;
      const root =
        kind.level === 0
          ? listed.find((entry) => entry.startBlock <= block && (kind.anyEmitter || entry.address === address))
          : this.#discoveredRoot(fact, address, block);
      if (root) roles.push({ kind, root });
    }
    return roles;
  }

  #discoveredRoot(fact: string, address: string, block: number): ListedContract | undefined {
    const first = this.#facts.history(fact, address)[0];
    return first && first.block <= block ? this.#project.manifest.contracts[Number(first.value)] : undefined;
  }
}
