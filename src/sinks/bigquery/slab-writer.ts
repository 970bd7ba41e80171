import protobuf from "protobufjs/minimal.js";

const SLAB_BYTES = 256 * 1024;
const MAX_VARINT_BYTES = 10;
const MAX_BYTES_PER_CHARACTER = 3;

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
    let rest = value;
    // Division, because shifts would cut an int64 to 32 bits.
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.slab[this.end++] = (rest % 128) + 128;
    this.slab[this.end++] = rest;
    return this;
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
    if (value.length < 128 && this.copiedAscii(value)) return this;
    this.uint32(Buffer.byteLength(value));
    this.end += this.slab.write(value, this.end);
    return this;
  }

  /** Gives the message written since the last call. */
  override finish(): Uint8Array {
    const message = this.slab.subarray(this.start, this.end);
    this.start = this.end;
    return message;
  }

  /** Nearly all values are short hex or digits, for which a loop beats a call into Node. */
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
    if (this.end + bytes <= this.slab.length) return;
    const begun = this.slab.subarray(this.start, this.end);
    this.slab = Buffer.allocUnsafe(Math.max(SLAB_BYTES, 2 * (begun.length + bytes)));
    this.start = 0;
    this.end = begun.copy(this.slab);
  }
}
