import { type Abi, type AbiEvent, toEventSelector } from "viem";
import { eventReader } from "./abi-reader.js";
import type { Named } from "./abi-types.js";

/** An entry of the manifest's `contracts`. */
export interface ListedContract {
  readonly protocol: string;
  readonly address: string;
  readonly startBlock: number;
  /** Groups the contracts of a further Aave v3 market. */
  readonly market?: string;
  /** The order book's wire revision, by ascending first block. */
  readonly revision?: readonly { readonly fromBlock: number; readonly revision: string }[];
  /** Names the decoder for contracts whose ABI is not published. */
  readonly wire?: string;
  /** Values that only the protocol's module understands, sorted by name. */
  readonly settings?: Readonly<Record<string, string | readonly string[]>>;
}

export type OptionalKey = Exclude<keyof ListedContract, "protocol" | "address" | "startBlock">;

/** Hex is in lower case. */
export interface RawLog {
  readonly address: string;
  readonly topics: readonly string[];
  readonly data: string;
  readonly transactionHash: string;
  readonly logIndex: number;
}

interface ContractOptions<Name extends string, A extends Abi, EveryLog extends boolean> {
  /** At level 0 this is the manifest's `protocol`. Unique among all modules. */
  readonly name: Name;
  /** The events that the module wants. Events of one name may differ in their arguments. */
  readonly abi: A;
  /** 0, the default, for contracts that a manifest lists; n for those that a module's nth stage discovers. */
  readonly level?: number;
  /** The manifest's optional keys that apply to it. */
  readonly accepts?: readonly OptionalKey[];
  /** Anyone can create one, so a malformed log is skipped instead of stopping the run. */
  readonly untrusted?: boolean;
  /** Logs outside the ABI are wanted too, as events named `Unknown`. */
  readonly everyLog?: EveryLog;
  /** The listed address is an EIP-7702 implementation. Its events are wanted from any emitter, and the module checks their code. */
  readonly anyEmitter?: boolean;
  /** Another module's protocol, under which a manifest may list the same address as well. This kind's logs are then not `Unknown` to it. */
  readonly sharesAddressWith?: string;
}

interface EventDecoder {
  readonly name: string;
  read(topics: readonly string[], data: string): object;
}

export interface ContractKind<Name extends string = string, A extends Abi = Abi, EveryLog extends boolean = boolean>
  extends ContractOptions<Name, A, EveryLog> {
  readonly level: number;
  /** By topic. Built at first use, so that protocols which a run leaves out cost it nothing. */
  decoders(): ReadonlyMap<string, EventDecoder>;
}

/** Declares one kind of contract that a module follows. */
export function defineContract<const Name extends string, const A extends Abi, const EveryLog extends boolean = false>(
  options: ContractOptions<Name, A, EveryLog>,
): ContractKind<Name, A, EveryLog> {
  let decoders: Map<string, EventDecoder> | undefined;
  const build = () =>
    options.abi
      .filter((item) => item.type === "event")
      .map((event) => [toEventSelector(event), { name: event.name, read: eventReader(event) }] as const);
  return { ...options, level: options.level ?? 0, decoders: () => (decoders ??= new Map(build())) };
}

/** The same kind of contract, with only some of its events wanted. */
export function onlyEvents(kind: ContractKind, ...names: readonly string[]): ContractKind {
  return defineContract({
    ...kind,
    abi: kind.abi.filter((item) => item.type === "event" && names.includes(item.name)),
  });
}

/** A decoded log. */
export interface Event<Kind extends string = string, Name extends string = string, Args = object> {
  /** The name of its contract's kind. */
  readonly kind: Kind;
  readonly name: Name;
  readonly args: Args;
  readonly log: RawLog;
  /** The emitter's manifest entry, or the entry through which it was first discovered. */
  readonly root: ListedContract;
}

type Declared<Kind extends string, E> = E extends AbiEvent ? Event<Kind, E["name"], Named<E["inputs"]>> : never;

/** The events of one or more kinds, as a union that `kind` and `name` narrow. */
export type EventOf<Kind> =
  Kind extends ContractKind<infer Name, infer A, infer EveryLog>
    ? Declared<Name, A[number]> | (EveryLog extends true ? Event<Name, "Unknown"> : never)
    : never;
