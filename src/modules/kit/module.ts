import type { BlockHeader } from "../../rows/row.js";
import type { Table } from "../../rows/table.js";
import type { ContractKind, Event, EventOf, ListedContract } from "./contract.js";
import type { Fact, FactReader } from "./fact.js";
import type { Reading } from "./reading.js";
import type { Collection, ReadonlyState, State } from "./state.js";

export interface Deployment {
  readonly chainId: number;
  /** The manifest's entries for this module, sorted by protocol and address. */
  readonly contracts: readonly ListedContract[];
}

export interface Block<E> extends BlockHeader, Deployment {
  /** The module's events, in the chain's order. Never empty. */
  readonly events: readonly E[];
}

/** What a module's nth stage may do. It sees contracts and facts below level n, and adds those of level n. */
export interface Discovery extends FactReader {
  /** Follows a contract from the start of this block, so that its constructor's logs count. */
  watch(kind: ContractKind, address: string, root: ListedContract): void;
  learn(fact: Fact, key: string, value: string): void;
}

/** One step of extraction. It never sees fold state, so it can run far ahead of the fold. A generator may call getters. */
export type Stage<E> = (block: Block<E>, discovery: Discovery) => Reading<void> | void;

export interface FoldBlock<E> extends Block<E> {
  /** Repeats a reading that a stage made for this block, on the recorded answers. */
  read<T>(reading: Reading<T>): T;
  /** Tells the operator something, once a process. */
  notify(message: string): void;
}

export interface ReaderContext extends Deployment {
  readonly id: string;
  readonly block: BlockHeader;
  readonly state: ReadonlyState;
}

/** How an entity is read from the chain's getters. It gives the columns that they can vouch for; `undefined` means unset. */
export interface EntityReader<Entity extends object = object> {
  readonly table: Table<Entity>;
  read(entity: Readonly<Entity>, context: ReaderContext): Reading<Partial<Entity>>;
  /**
   * For an entity that can change without a log: the block, at or before the context's, whose end its columns describe.
   * A comparison with the fold reads there, because at a later block the getters may rightly differ.
   */
  asOf?(entity: Readonly<Entity>, context: ReaderContext): BlockHeader;
  /** Where modules share a table: the entities that are this reader's. The rest go to a reader that claims none. */
  claims?(entity: Readonly<Entity>, state: ReadonlyState): boolean;
}

export function defineReader<Entity extends object>(
  table: Table<Entity>,
  read: EntityReader<Entity>["read"],
  options: Pick<EntityReader<Entity>, "asOf" | "claims"> = {},
): EntityReader<Entity> {
  return { table, read, ...options };
}

/** What a module has for making its state at a baseline. It may learn facts and watch contracts of any level. */
export interface Seeding<E> extends Deployment, Pick<Discovery, "watch" | "learn"> {
  readonly block: BlockHeader;
  /** The events of `Baseline.creations` up to the block, in the chain's order. */
  readonly creations: readonly E[];
  readonly state: State;
}

/** How a module starts from getters in mid-history. What only history gives stays unset. */
export interface Baseline<E = Event> {
  /** Where no getter lists the entities: kinds narrowed by `onlyEvents`, and stages that watch those of higher levels. */
  readonly creations?: { readonly contracts: readonly ContractKind[]; readonly stages?: readonly Stage<E>[] };
  /** Sets the entities, collections and facts that the fold would have at the block's end. */
  seed(seeding: Seeding<E>): Reading<void>;
  /** Takes the place of the module's own after a baseline, where those would add onto something unknown. */
  readonly onward?: Pick<Module<ContractKind, E>, "stages" | "fold">;
}

/** A protocol. It knows nothing of reorgs, sources or sinks, and uses no Node API, clock or randomness. */
export interface Module<Kind extends ContractKind = ContractKind, E = Event> {
  readonly name: string;
  /** Raise it whenever the same chain would give other rows or other state. Text suits a module made of versioned parts. */
  readonly version: number | string;
  readonly contracts: readonly Kind[];
  readonly tables: readonly Table[];
  readonly collections?: readonly Collection<unknown>[];
  /** Names a module of whose tables and collections it declares some too, for entities of its own. */
  readonly sharesStateWith?: string;
  /** Throws a `BlockrowsError` if the module's manifest entries make no sense together. */
  checkManifest?(contracts: readonly ListedContract[]): void;
  /** Whether its stages call getters, so that a backfill needs an archive node. Without it, any stage may. */
  needsOldState?(contracts: readonly ListedContract[]): boolean;
  readonly stages?: readonly Stage<E>[];
  /** Synchronous and pure. */
  fold(block: FoldBlock<E>, state: State): void;
  readonly readers?: readonly EntityReader[];
  /** Without it, the module refuses `--baseline`. */
  readonly baseline?: Baseline<E>;
}

/** Types a module's events from its contracts. */
export function defineModule<Kind extends ContractKind>(module: Module<Kind, EventOf<Kind>>): Module {
  return module as unknown as Module;
}
