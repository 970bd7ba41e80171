import * as z from "zod/mini";
import { toDotPath } from "zod/v4/core";
import type { ContractKind, ListedContract, OptionalKey } from "../modules/kit/contract.js";
import type { Module } from "../modules/kit/module.js";
import { BlockrowsError } from "../support/errors.js";
import { quote } from "../support/printable.js";
import type { Manifest } from "./project.js";

const MAX_ITEMS = 1000;
const OPTIONAL_KEYS: readonly OptionalKey[] = ["market", "revision", "wire", "settings"];

const WHOLE = "must be a whole number, such as 18883124";
const wholeNumber = z.pipe(
  z.pipe(
    z.union([z.number(), z.string().check(z.trim(), z.regex(/^(\d+|0x[\da-f]+)$/i, WHOLE))], WHOLE),
    z.transform(Number),
  ),
  z.int(WHOLE).check(z.nonnegative(WHOLE), z.lt(2 ** 48, WHOLE)),
);

const ADDRESS = "must be an address: 0x and 40 hex digits, in quotes";
const address = z.string(ADDRESS).check(z.trim(), z.toLowerCase(), z.regex(/^0x[\da-f]{40}$/, ADDRESS));

const NAME = "must be a name in quotes";
const name = z.string(NAME).check(z.trim(), z.minLength(1, NAME));

/** An object whose error for a misspelt key lists the right ones. */
function object<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const keys = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `has the unknown key ${quote(issue.keys[0])}: use ${keys}`
        : `must be an object with ${keys}`,
  });
}

/** Its length is checked first, so that a huge one is refused before its items are looked at. */
function list<Item extends z.ZodMiniType>(item: Item, fewest: number, error?: string) {
  const fits = (value: unknown) => Array.isArray(value) && value.length >= fewest && value.length <= MAX_ITEMS;
  return z.pipe(z.custom<z.input<Item>[]>(fits, error), z.array(item));
}

const setting = z.pipe(
  z.union([z.string(), z.int()]),
  z.transform((value) => String(value).replace(/^0x[\da-f]+$/i, (hex) => hex.toLowerCase())),
);

const contract = object({
  protocol: name,
  address,
  startBlock: wholeNumber,
  market: z.optional(name),
  revision: z.optional(
    z.union(
      [name, list(object({ fromBlock: wholeNumber, revision: name }), 1)],
      'must be a name such as "D", or a list such as [{ "fromBlock": 0, "revision": "C" }]',
    ),
  ),
  wire: z.optional(name),
  settings: z.optional(
    z.record(
      z.string(),
      z.union([setting, list(setting, 0)], `must be text, a whole number or a list of up to ${MAX_ITEMS}`),
      "must be an object",
    ),
  ),
});

const manifestSchema = object({
  chainId: wholeNumber,
  contracts: list(contract, 1, `must be a list of 1 to ${MAX_ITEMS} contracts`),
  multicall3: z.optional(
    z.union(
      [address, object({ address, startBlock: wholeNumber })],
      `${ADDRESS}, or an object with address and startBlock`,
    ),
  ),
  finality: z.optional(wholeNumber),
  versions: z.optional(z.unknown()),
});

/** A manifest as its file has it. */
export type ManifestInput = z.input<typeof manifestSchema>;

/** Checks a manifest and gives its canonical form, so that spelling and order change no byte of the output. */
export function parseManifest(input: unknown, modules: readonly Module[]): Manifest {
  const { data, error } = manifestSchema.safeParse(input);
  if (error) {
    // A misspelt key also leaves one missing, and the misspelling is the cause.
    const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0];
    const place = issue?.path.length ? `The manifest's ${quote(toDotPath(issue.path)).slice(1, -1)}` : "The manifest";
    throw new BlockrowsError(`${place} ${issue?.message}.`);
  }
  const contracts = data.contracts.map(canonicalContract);
  const kinds = modules.flatMap((module) => module.contracts.filter(({ level }) => level === 0));
  const shares = (a: ListedContract, b: ListedContract) =>
    kinds.some(({ name, sharesAddressWith }) => name === a.protocol && sharesAddressWith === b.protocol);
  contracts.forEach((entry, i) => {
    checkContract(entry, `The manifest's contracts[${i}]`, kinds);
    const twin = contracts.findIndex(
      (other) => other.address === entry.address && !shares(entry, other) && !shares(other, entry),
    );
    if (twin < i) {
      throw new BlockrowsError(
        `The manifest's contracts[${twin}] and contracts[${i}] are both ${entry.address}: list it once.`,
      );
    }
  });
  const { chainId, multicall3, finality } = data;
  return {
    chainId,
    contracts: contracts.sort((a, b) => (`${a.protocol} ${a.address}` < `${b.protocol} ${b.address}` ? -1 : 1)),
    multicall3: typeof multicall3 === "string" ? { address: multicall3, startBlock: 0 } : multicall3,
    finality,
  };
}

function canonicalContract(entry: z.output<typeof contract>): ListedContract {
  const { protocol, address, startBlock, market, revision, wire, settings } = entry;
  const revisions = typeof revision === "string" ? [{ fromBlock: 0, revision }] : revision;
  return {
    protocol: protocol.toLowerCase(),
    address,
    startBlock,
    market,
    revision: revisions
      ?.map(({ fromBlock, revision }) => ({ fromBlock, revision: revision.toUpperCase() }))
      .sort((a, b) => a.fromBlock - b.fromBlock),
    wire,
    settings: settings && Object.fromEntries(Object.entries(settings).sort(([a], [b]) => (a < b ? -1 : 1))),
  };
}

function checkContract(entry: ListedContract, place: string, kinds: readonly ContractKind[]): void {
  const kind = kinds.find(({ name }) => name === entry.protocol);
  if (!kind) {
    const known = kinds.map(({ name }) => name).join(", ");
    throw new BlockrowsError(`${place} has the unknown protocol ${quote(entry.protocol)}: use one of ${known}.`);
  }
  const stray = OPTIONAL_KEYS.find((key) => entry[key] !== undefined && !kind.accepts?.includes(key));
  if (stray) throw new BlockrowsError(`${place} has ${stray}, which means nothing for ${entry.protocol}: remove it.`);
}
