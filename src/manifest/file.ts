import { readFileSync, statSync } from "node:fs";
import { BlockrowsError, messageOf } from "../support/errors.js";

const MAX_BYTES = 2 ** 20;

/** Gives the JSON of a manifest file, unchecked. */
export function readManifestFile(path: string): unknown {
  let text: string;
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error("it is over the limit of 1 MiB");
    // The decoder drops a byte order mark.
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new BlockrowsError(
      `Cannot read the manifest ${path} (${messageOf(error)}): give the path of a UTF-8 JSON file.`,
    );
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? ` on line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new BlockrowsError(
      `The manifest ${path} is not valid JSON${line}: look for a missing quote or bracket, a comment or a trailing comma.`,
    );
  }
}
