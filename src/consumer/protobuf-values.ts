// Readers of protobuf values, from which a message's reader is compiled.
import protobuf from "protobufjs/minimal.js";

/** Making a string is the dearest step, so the bytes become one string, from which hex and digits are cut. */
export class Reader extends protobuf.Reader {
  readonly latin1: string;

  constructor(readonly data: Buffer) {
    super(data);
    this.latin1 = data.toString("latin1");
  }
}

export type Fields = Record<string, unknown>;

export interface ValueReader {
  readonly wireType: number;
  read(reader: Reader): unknown;
}

export interface FieldReader extends ValueReader {
  readonly name: string;
  readonly repeated?: boolean;
  /** proto3 leaves out a plain field that is zero or empty, and this stands for it. */
  readonly absent?: 0 | "";
}

const VARINT = 0;
const DELIMITED = 2;

function endOfValue(reader: Reader): number {
  const end = reader.uint32() + reader.pos;
  if (end > reader.len) throw new RangeError("it is cut short");
  return end;
}

/** Moves past a delimited value, and gives where it starts. */
function passValue(reader: Reader): number {
  const end = endOfValue(reader);
  const start = reader.pos;
  reader.pos = end;
  return start;
}

export const text: ValueReader = {
  wireType: DELIMITED,
  read: (reader) => reader.data.toString("utf8", passValue(reader), reader.pos),
};

export const ascii: ValueReader = {
  wireType: DELIMITED,
  read: (reader) => reader.latin1.slice(passValue(reader), reader.pos),
};

/** Text that is mostly what it was in the last message. The same string is given again, with its hash. */
export function recurringText(): ValueReader {
  let [lastBytes, last] = ["", ""];
  return {
    wireType: DELIMITED,
    read(reader) {
      const start = passValue(reader);
      const bytes = reader.latin1.slice(start, reader.pos);
      if (bytes !== lastBytes) [lastBytes, last] = [bytes, reader.data.toString("utf8", start, reader.pos)];
      return last;
    },
  };
}

export const boolean: ValueReader = { wireType: VARINT, read: (reader) => reader.bool() };

/** The library makes two objects for each integer, so it is left those that are negative or pass 49 bits. */
export const integer: ValueReader = {
  wireType: VARINT,
  read(reader) {
    for (let at = reader.pos, value = 0, scale = 1; scale < 2 ** 49 && at < reader.len; scale *= 128) {
      const byte = reader.data[at++] as number;
      value += (byte & 127) * scale;
      if (byte > 127) continue;
      reader.pos = at;
      return value;
    }
    return protobuf.util.LongBits.from(reader.int64()).toNumber();
  },
};

/** Repeated numbers come one by one, or packed into one value. */
function readItems(reader: Reader, item: ValueReader, wireType: number, items: unknown[]): void {
  if (wireType === item.wireType) items.push(item.read(reader));
  else for (const end = endOfValue(reader); reader.pos < end; ) items.push(item.read(reader));
}

/** Reads the fields up to `end`. `others` gives a reader for a number that is not listed, or nothing to skip it. */
export function fieldsReader(
  fields: Readonly<Record<number, FieldReader>>,
  others: (number: number) => FieldReader | undefined = () => undefined,
): (reader: Reader, end: number) => Fields {
  const readSlowly = (reader: Reader, tag: number, into: Fields) => {
    const [field, wireType] = [fields[tag >>> 3] ?? others(tag >>> 3), tag & 7];
    if (!field) reader.skipType(wireType);
    else if (wireType !== field.wireType && !(field.repeated && wireType === DELIMITED)) {
      throw new TypeError(`${field.name} has the wrong wire type`);
    } else if (field.repeated) readItems(reader, field, wireType, into[field.name] as unknown[]);
    else into[field.name] = field.read(reader);
  };
  // Names are written out, and enter the source only as JSON strings. A constructor gets room for all of them at once.
  const listed = Object.entries(fields).map(([number, field]) => ({
    ...field,
    number,
    target: `this[${JSON.stringify(field.name)}]`,
    initial: JSON.stringify(field.repeated ? [] : field.absent),
  }));
  const initials = listed.flatMap(({ target, initial }) => (initial ? `${target} = ${initial};` : []));
  const cases = listed.flatMap(({ number, wireType, target, repeated }) =>
    repeated
      ? []
      : `case ${number}: if ((tag & 7) !== ${wireType}) break; ${target} = read${number}(reader); continue;`,
  );
  const source = `
    function Message(reader, end) {
      ${initials.join("")}
      while (reader.pos < end) {
        const tag = reader.uint32();
        switch (tag >>> 3) { ${cases.join("")} }
        readSlowly(reader, tag, this);
      }
      if (reader.pos > end) throw new RangeError("it is cut short");
    }
    Message.prototype = Object.prototype;
    return (reader, end) => new Message(reader, end);`;
  const compile = new Function("readSlowly", ...listed.map(({ number }) => `read${number}`), source);
  return compile(readSlowly, ...listed.map(({ read }) => read));
}

export function message(fields: Readonly<Record<number, FieldReader>>): ValueReader {
  const read = fieldsReader(fields);
  return { wireType: DELIMITED, read: (reader) => read(reader, endOfValue(reader)) };
}

/** `events.proto` wraps a list in a message. */
export function list(item: ValueReader): ValueReader {
  const wrapper = message({ 1: { name: "values", repeated: true, ...item } });
  return { wireType: DELIMITED, read: (reader) => (wrapper.read(reader) as Fields).values };
}
