// Over half of ABI data is padding. The journal writes each run of zeros as one zero and the run's length.

const LONGEST_RUN = 255;

export function packZeros(bytes: Uint8Array): Uint8Array {
  const packed = new Uint8Array(2 * bytes.length);
  let size = 0;
  for (let at = 0; at < bytes.length; ) {
    const start = at;
    if (bytes[at] === 0) {
      while (bytes[at] === 0 && at - start < LONGEST_RUN) at++;
      packed[size + 1] = at - start;
      size += 2;
    } else {
      at = nextZero(bytes, at);
      packed.set(bytes.subarray(start, at), size);
      size += at - start;
    }
  }
  return packed.subarray(0, size);
}

export function unpackZeros(packed: Uint8Array): Uint8Array {
  let length = packed.length;
  for (let at = packed.indexOf(0); at >= 0; at = packed.indexOf(0, at + 2)) length += (packed[at + 1] as number) - 2;
  const bytes = new Uint8Array(length);
  for (let at = 0, size = 0; at < packed.length; ) {
    const zero = nextZero(packed, at);
    bytes.set(packed.subarray(at, zero), size);
    size += zero - at + (packed[zero + 1] ?? 0);
    at = zero + 2;
  }
  return bytes;
}

function nextZero(bytes: Uint8Array, from: number): number {
  const at = bytes.indexOf(0, from);
  return at < 0 ? bytes.length : at;
}
