import { BlockrowsError } from "./errors.js";
import { quote } from "./printable.js";

/** Reads digits as people type them: plain, in hex, or grouped in threes by commas or underscores. */
export function parseWholeNumber(text: string, what: string, example = "18883124"): number {
  const value = /^(\d+|\d{1,3}([_,]\d{3})+|0x[\da-f]+)$/i.test(text.trim())
    ? Number(text.replace(/[_,]/g, ""))
    : Number.NaN;
  if (value < 2 ** 48) return value;
  throw new BlockrowsError(`${what} cannot be ${quote(text)}: give a whole number, such as ${example}.`);
}

export function parseStart(text: string, what: string): number | "latest" {
  return text.trim().toLowerCase() === "latest" ? "latest" : parseWholeNumber(text, what, "18883124, or latest");
}
