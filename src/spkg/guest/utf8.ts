const TAIL = "[\\x80-\\xbf]";

/** A character of several bytes, as much of the start of one as is well formed, or a stray byte. */
const SEQUENCE = new RegExp(
  [
    `[\\xc2-\\xdf]${TAIL}`,
    `(?:\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef]${TAIL})${TAIL}?`,
    `(?:\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3]${TAIL})${TAIL}{0,2}`,
    "[\\x80-\\xff]",
  ].join("|"),
  "g",
);

/** As the Encoding Standard decodes, with a byte order mark kept. QuickJS's own decoder replaces bad bytes otherwise. */
export function decodeUtf8(bytes: Uint8Array): string {
  const latin1 = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return latin1.replace(SEQUENCE, (sequence) => {
    try {
      return decodeURIComponent(sequence.replace(/./g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
    } catch {
      return "\ufffd";
    }
  });
}
