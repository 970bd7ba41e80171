import protobuf from "protobufjs/minimal.js";

const SLAB_BYTES = 256 * 1024;
const MAX_INT32 = 2 ** 31 - 1;
const MAX_VARINT_BYTES = 10;
const MAX_BYTES_PER_CHARACTER = 3;
/** Up to this length, a loop beats a call into Node. */
const SHORT_STRING = 8;

/**
 * Writes flat messages one after another, straight into shared buffers.
 * The stock writer first builds a list of up to three objects for each field, and a buffer for each message.
 */
export class SlabWriter extends protobuf.Writer {
  private slab = Buffer.alloc(0);
  private start = 0;
  private end = 0;

  override uint32(value: number): this {
    this.reserve(MAX_VARINT_BYTES);
    return this.varint(value);
  }

  override int64(value: number): this {
    if (value >= 0) return this.uint32(value);
    const negative = protobuf.Writer.create().int64(value).finish();
    this.reserve(negative.length);
    this.slab.set(negative, this.end);
    this.end += negative.length;
    return this;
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

  /** Gives the message written since the last call. */
  override finish(): Uint8Array {
    const message = this.slab.subarray(this.start, this.end);
    this.start = this.end;
    return message;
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
