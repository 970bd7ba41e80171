import protobuf from "protobufjs/minimal.js";

const SLAB_BYTES = 256 * 1024;
const MAX_INT32 = 2 ** 31 - 1;
const MAX_VARINT_BYTES = 10;
const MAX_BYTES_PER_CHARACTER = 3;
/** Up to this length, a loop beats a call into Node. */
const SHORT_STRING = 24;

/**
 * Writes messages one after another, straight into shared buffers.
 * The stock writer first builds a list of up to three objects for each field, and a buffer for each message.
 */
export class SlabWriter extends protobuf.Writer {
  private slab = Buffer.alloc(0);
  private start = 0;
  private end = 0;
  /** Where each open embedded message begins, counted from `start`. */
  private readonly forks: number[] = [];

  /** How many bytes have been written since the last `finish`. */
  get length(): number {
    return this.end - this.start;
  }

  override uint32(value: number): this {
    this.reserve(MAX_VARINT_BYTES);
    return this.varint(value);
  }

  override int64(value: number): this {
    if (value >= 0) return this.uint32(value);
    return this.append(protobuf.Writer.create().int64(value).finish());
  }

  override bool(value: boolean): this {
    return this.uint32(value ? 1 : 0);
  }

  override string(value: string): this {
    this.reserve(MAX_VARINT_BYTES + MAX_BYTES_PER_CHARACTER * value.length);
    if (value.length <= SHORT_STRING && this.copiedAscii(value)) return this;
    // Nearly every length takes one byte. The other strings are written again, after their longer length.
    const bytes = this.slab.write(value, this.end + 1);
    this.varint(bytes);
    if (bytes >= 128) this.slab.write(value, this.end);
    this.end += bytes;
    return this;
  }

  override bytes(value: Uint8Array): this {
    return this.uint32(value.length).append(value);
  }

  /** Leaves one byte for the length, which `ldelim` widens where it must. */
  override fork(): this {
    this.forks.push(this.uint32(0).length);
    return this;
  }

  override ldelim(): this {
    this.reserve(MAX_VARINT_BYTES);
    const begin = this.start + (this.forks.pop() as number);
    const bytes = this.end - begin;
    let further = 0;
    for (let rest = bytes; rest >= 128; rest >>>= 7) further++;
    if (further > 0) this.slab.copyWithin(begin + further, begin, this.end);
    this.end = begin - 1;
    this.varint(bytes);
    this.end += bytes;
    return this;
  }

  /** Drops a message that an error left half written. */
  override reset(): this {
    this.end = this.start;
    this.forks.length = 0;
    return this;
  }

  /** Gives the message written since the last call. */
  override finish(): Uint8Array {
    const message = this.slab.subarray(this.start, this.end);
    this.start = this.end;
    return message;
  }

  private append(bytes: Uint8Array): this {
    this.reserve(bytes.length);
    this.slab.set(bytes, this.end);
    this.end += bytes.length;
    return this;
  }

  private varint(value: number): this {
    const { slab } = this;
    let rest = value;
    // Division, because a shift would cut an int64 to 32 bits.
    for (; rest > MAX_INT32; rest = Math.floor(rest / 128)) slab[this.end++] = (rest & 127) | 128;
    for (; rest >= 128; rest >>= 7) slab[this.end++] = (rest & 127) | 128;
    slab[this.end++] = rest;
    return this;
  }

  private copiedAscii(value: string): boolean {
    const { slab } = this;
    let end = this.end;
    slab[end++] = value.length;
    for (let i = 0; i < value.length; i++) {
      const code = value.charCodeAt(i);
      if (code >= 128) return false;
      slab[end++] = code;
    }
    this.end = end;
    return true;
  }

  private reserve(bytes: number): void {
    if (this.end + bytes > this.slab.length) this.moveToNewSlab(bytes);
  }

  private moveToNewSlab(bytes: number): void {
    const begun = this.slab.subarray(this.start, this.end);
    this.slab = Buffer.allocUnsafe(Math.max(SLAB_BYTES, 2 * (begun.length + bytes)));
    this.start = 0;
    this.end = begun.copy(this.slab);
  }
}
