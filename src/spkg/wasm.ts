// As much of WebAssembly's binary format as it takes to swap a module's sections. Its integers and byte strings are
// protobuf's.
import { Reader, Writer } from "../rows/wire.js";

export const SECTION = { custom: 0, type: 1, import: 2, function: 3, memory: 5, export: 7, code: 10, data: 11 };

export type Section = readonly [id: number, content: Uint8Array];

const MAGIC = Buffer.from("\0asm\x01\0\0\0", "latin1");

export function sectionsOf(wasm: Uint8Array): Section[] {
  const reader = Reader.create(wasm.subarray(MAGIC.length));
  const sections: Section[] = [];
  while (reader.pos < reader.len) sections.push([reader.uint32(), reader.bytes()]);
  return sections;
}

export function moduleOf(sections: readonly Section[]): Uint8Array {
  const writer = Writer.create();
  for (const [id, content] of sections) writer.uint32(id).bytes(content);
  return Buffer.concat([MAGIC, writer.finish()]);
}

/** Numbers are unsigned integers; texts and byte strings get their length in front; a list is spliced in. */
type Item = number | string | Uint8Array | readonly Item[];

export function encode(...items: readonly Item[]): Uint8Array {
  const writer = Writer.create();
  const write = (item: Item): unknown => {
    if (typeof item === "number") return writer.uint32(item);
    if (typeof item === "string") return writer.string(item);
    return item instanceof Uint8Array ? writer.bytes(item) : item.map(write);
  };
  write(items);
  return writer.finish();
}

export function vector(items: readonly Item[]): Uint8Array {
  return encode(items.length, items);
}
