// viem's decoder interprets the ABI anew for each log. These readers are derived from it once, and slice hex.
import { type AbiEvent, type AbiParameter, hexToBytes } from "viem";
import { malformed, readLength, WORD, wordReader } from "./abi-words.js";

interface Reader {
  /** Hex digits that the value takes in its parent's head. */
  readonly width: number;
  readonly dynamic: boolean;
  read(hex: string, at: number): unknown;
}

function need(hex: string, end: number): void {
  if (end > hex.length) malformed("its data is cut short");
}

function readBytes(hex: string, at: number): `0x${string}` {
  need(hex, at + WORD);
  const end = at + WORD + 2 * readLength(hex, at);
  need(hex, end);
  return `0x${hex.slice(at + WORD, end)}`;
}

/** Anyone may name a vault, so bytes that are not UTF-8 become U+FFFD and stop nothing. */
function readString(hex: string, at: number): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(hexToBytes(readBytes(hex, at)));
}

function readMember(member: Reader, hex: string, base: number, at: number): unknown {
  return member.read(hex, member.dynamic ? base + 2 * readLength(hex, at) : at);
}

function listReader(item: Reader, fixedLength: number | undefined): Reader {
  const dynamic = item.dynamic || fixedLength === undefined;
  return {
    dynamic,
    width: dynamic ? WORD : item.width * (fixedLength ?? 0),
    read(hex, at) {
      const base = fixedLength === undefined ? at + WORD : at;
      need(hex, base);
      const length = fixedLength ?? readLength(hex, at);
      need(hex, base + length * item.width);
      return Array.from({ length }, (_, i) => readMember(item, hex, base, base + i * item.width));
    },
  };
}

/** A named value, read from a topic or from the data. */
interface Member {
  readonly name: string;
  read(hex: string, base: number, topics: readonly string[]): unknown;
}

type ReadObject = (hex: string, base: number, topics?: readonly string[]) => Record<string, unknown>;

/** One object literal gives every value one shape, where a loop would look up each name. Names enter as JSON strings. */
function objectReader(members: readonly Member[]): ReadObject {
  const properties = members.map(({ name }, i) => `${JSON.stringify(name)}: read${i}(hex, base, topics)`);
  const parameters = members.map((_, i) => `read${i}`);
  const compile = new Function(...parameters, `return (hex, base, topics) => ({ ${properties} })`);
  return compile(...members.map(({ read }) => read));
}

function layoutOf(parameters: readonly AbiParameter[]): { members: Member[]; dynamic: boolean; headWidth: number } {
  let headWidth = 0;
  let dynamic = false;
  const members = parameters.map((parameter, i): Member => {
    const reader = readerOf(parameter);
    const offset = headWidth;
    headWidth += reader.width;
    dynamic ||= reader.dynamic;
    return { name: parameter.name || String(i), read: (hex, base) => readMember(reader, hex, base, base + offset) };
  });
  return { members, dynamic, headWidth };
}

function tupleReader(parameters: readonly AbiParameter[]): { read: ReadObject } & Reader {
  const { members, dynamic, headWidth } = layoutOf(parameters);
  const readObject = objectReader(members);
  return {
    dynamic,
    width: dynamic ? WORD : headWidth,
    read(hex, base) {
      need(hex, base + headWidth);
      return readObject(hex, base);
    },
  };
}

function readerOf(parameter: AbiParameter): Reader {
  const [, itemType, length] = /^(.*)\[(\d*)\]$/.exec(parameter.type) ?? [];
  if (itemType) return listReader(readerOf({ ...parameter, type: itemType }), length ? Number(length) : undefined);
  if ("components" in parameter) return tupleReader(parameter.components);
  if (parameter.type === "bytes") return { dynamic: true, width: WORD, read: readBytes };
  if (parameter.type === "string") return { dynamic: true, width: WORD, read: readString };
  return { dynamic: false, width: WORD, read: wordReader(parameter.type) };
}

/** An indexed string, list or tuple is given as its hash. */
function topicMember({ name = "", type }: AbiParameter, i: number): Member {
  const isWhole = type === "bytes32" || !/^(address|bool|u?int\d*|bytes\d+)$/.test(type);
  const read = isWhole ? (word: string) => word : wordReader(type);
  return {
    name,
    read(_hex, _base, topics) {
      const word = topics[i + 1] as string;
      return word.length === 2 + WORD ? read(word, 2) : malformed("a topic is not 32 bytes");
    },
  };
}

/** Reads a log's arguments by name. */
export function eventReader({ inputs }: AbiEvent): (topics: readonly string[], data: string) => object {
  const indexed = inputs.filter((input) => input.indexed).map(topicMember);
  const { members, dynamic, headWidth } = layoutOf(inputs.filter((input) => !input.indexed));
  const readObject = objectReader([...indexed, ...members]);
  return (topics, data) => {
    if (topics.length !== indexed.length + 1) malformed(`it has ${topics.length} topics, not ${indexed.length + 1}`);
    if (!dynamic && data.length > 2 + headWidth) malformed("its data is too long");
    need(data, 2 + headWidth);
    return readObject(data, 2, topics);
  };
}

/** Reads a call's result: the value itself where there is one, otherwise all of them by name. */
export function resultReader(outputs: readonly AbiParameter[]): (data: string) => unknown {
  const tuple = tupleReader(outputs);
  const only = outputs.length === 1 ? outputs[0]?.name || "0" : undefined;
  return (data) => (only === undefined ? tuple.read(data, 2) : tuple.read(data, 2)[only]);
}
