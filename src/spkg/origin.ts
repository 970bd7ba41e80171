// What a package was built from. It travels as the package's sink configuration: see proto/substreams/records.proto.
import { Any, proto3, ScalarType } from "@bufbuild/protobuf";
import { identityOf, type Project } from "../manifest/project.js";

export interface Origin {
  /** Unchecked. */
  readonly manifest: unknown;
  readonly moduleVersions: Readonly<Record<string, number>>;
}

type Packed = Pick<Any, "typeUrl" | "value">;

const OriginMessage = proto3.makeMessageType("blockrows.substreams.v1.Origin", [
  { no: 1, name: "manifest", kind: "scalar", T: ScalarType.STRING },
  { no: 2, name: "module_versions", kind: "map", K: ScalarType.STRING, V: { kind: "scalar", T: ScalarType.UINT32 } },
]);

export function packOrigin(project: Project): Packed {
  const manifest = JSON.stringify(project.manifest);
  return Any.pack(new OriginMessage({ manifest, moduleVersions: identityOf(project).modules }));
}

/** Gives nothing for a package that blockrows did not build. */
export function originOf({ sinkConfig }: { sinkConfig?: Packed }): Origin | undefined {
  const origin = new OriginMessage();
  if (!new Any(sinkConfig).unpackTo(origin)) return undefined;
  return { manifest: JSON.parse(origin.manifest), moduleVersions: origin.moduleVersions };
}
