import { isDeepStrictEqual } from "node:util";
import { v7 as uuid } from "uuid";
import { type Identity, identityDifference } from "../../manifest/project.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import type { Dataset, TableResource } from "./dataset.js";
import { Ledger } from "./ledger.js";
import { constantOf, constantQuery } from "./sql.js";

const MAX_ATTEMPTS = 5;
const DESCRIPTION = "What blockrows has written of this chain, and who may be writing. Do not change it.";

/** Keeps a chain's ledger as the text of a view. That is free to read, and its ETag makes each change a compare-and-swap. */
export class LedgerView {
  readonly name: string;
  private id: string | undefined;

  constructor(
    private readonly dataset: Dataset,
    private readonly identity: Identity,
  ) {
    this.name = `blockrows_chain_${identity.chainId}`;
  }

  /** The remedy for a dataset that this manifest cannot continue. */
  get startOver(): string {
    return `write to a new dataset, or delete this chain's rows and the view ${this.name} (see docs/recovery.md)`;
  }

  async read(): Promise<Ledger | undefined> {
    const resource = await this.dataset.getTable(this.name);
    return resource && this.parse(resource);
  }

  async create(tables: Ledger["tables"]): Promise<void> {
    const identity = { ...this.identity };
    const ledger: Ledger = { format: 1, id: uuid(), identity, tables, spans: [], claims: [], openings: [] };
    await this.dataset.createTable(this.name, resourceOf(ledger));
  }

  /** `change` is called again if another writer changes the ledger first. Gives the ledger as it then stands. */
  async update(change: (ledger: Ledger) => Ledger | Promise<Ledger>): Promise<Ledger> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const resource = await this.dataset.getTable(this.name);
      if (!resource) throw this.replaced();
      const ledger = this.parse(resource);
      const changed = await change(ledger);
      if (isDeepStrictEqual(changed, ledger)) return ledger;
      if (await this.dataset.patchTable(this.name, resource, resourceOf(changed))) return changed;
    }
    throw new TransientError(`Other writers keep changing ${this.dataset.name}.${this.name}.`);
  }

  private parse(resource: TableResource): Ledger {
    let ledger: Ledger;
    try {
      ledger = Ledger.parse(JSON.parse(constantOf(resource.view?.query ?? "")));
    } catch (cause) {
      throw new BlockrowsError(
        `${this.dataset.name}.${this.name} was edited, or written by a later blockrows: upgrade, or ${this.startOver}.`,
        { cause },
      );
    }
    this.id ??= ledger.id;
    if (ledger.id !== this.id) throw this.replaced();
    const identity = JSON.parse(JSON.stringify(this.identity));
    const differing = differences(ledger.identity, identity);
    // `setup` cannot know the baseline, so the first claim records it.
    const isUnused = [ledger.spans, ledger.claims, ledger.openings].every(({ length }) => length === 0);
    if (isUnused && differing.join() === "baseline") return { ...ledger, identity };
    if (differing.length > 0) {
      const how = identityDifference(ledger.identity as unknown as Identity, this.identity);
      throw new BlockrowsError(
        `${this.dataset.name} holds rows of chain ${this.identity.chainId} that were written with ${how ?? `another ${differing.join(" and ")}`}, and their index would collide with these: use the manifest and release that wrote them, or ${this.startOver}.`,
      );
    }
    return ledger;
  }

  private replaced(): BlockrowsError {
    return new BlockrowsError(
      `${this.dataset.name}.${this.name} was dropped while blockrows was writing: ${this.startOver}.`,
    );
  }
}

function resourceOf(ledger: Ledger): TableResource {
  return { description: DESCRIPTION, view: { query: constantQuery(JSON.stringify(ledger)), useLegacySql: false } };
}

function differences(recorded: Ledger["identity"], given: Ledger["identity"]): string[] {
  return Object.keys({ ...recorded, ...given }).filter((key) => !isDeepStrictEqual(recorded[key], given[key]));
}
