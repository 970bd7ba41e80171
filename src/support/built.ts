import { createRequire } from "node:module";

/** The path of a file in dist/, wherever the bundler has put the caller. */
export function builtFile(name: string): string {
  return createRequire(import.meta.url).resolve(`#dist/${name}`);
}
