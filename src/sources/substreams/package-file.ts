import { readFileSync, statSync } from "node:fs";
import { FileDescriptorSet } from "@bufbuild/protobuf";
import { validatePackageAndModules } from "@substreams/core";
import { Package } from "@substreams/core/proto";
import { BlockrowsError, messageOf } from "../../support/errors.js";

/** The engine's own limit on a package's code. */
const MAX_BYTES = 100_000_000;

function read<T>(path: string, parse: (bytes: Uint8Array) => T, remedy: string): T {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error("it is over the limit of 100 MB");
    return parse(readFileSync(path));
  } catch (error) {
    throw new BlockrowsError(`Cannot read ${path} (${messageOf(error)}): give ${remedy}.`);
  }
}

export function readPackage(path: string): Package {
  const parse = (bytes: Uint8Array) => {
    const parsed = Package.fromBinary(bytes);
    validatePackageAndModules(parsed);
    return parsed;
  };
  return read(path, parse, "--package the path of an .spkg file");
}

/** A package starts like a descriptor set, so either will do. */
export function readDescriptors(path: string) {
  const remedy = "--proto a descriptor set, as `buf build -o FILE.binpb` or `protoc -o FILE` writes";
  return read(path, (bytes) => FileDescriptorSet.fromBinary(bytes).file, remedy);
}
