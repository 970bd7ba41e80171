// Somebody else's package: its code never runs, and a test gives its outputs.
import { FieldDescriptorProto_Label as Label, FieldDescriptorProto_Type as Type } from "@bufbuild/protobuf";
import { Package } from "@substreams/core/proto";
import { blocksOf } from "../fold.js";
import { DatabaseChanges } from "./messages.js";
import { saved } from "./scenario.js";

const COLUMNS = [
  { name: "block_num", type: Type.UINT64 },
  { name: "ordering_key", type: Type.STRING },
  { name: "price", type: Type.STRING },
  { name: "tick", type: Type.SINT32 },
  { name: "liquidity", type: Type.UINT64 },
  { name: "open", type: Type.BOOL },
  { name: "owners", type: Type.STRING, label: Label.REPEATED },
];

export const POOL_PROTO = {
  name: "pools.proto",
  package: "pools",
  messageType: [{ name: "PoolV4State", field: COLUMNS.map((column, i) => ({ ...column, number: i + 1 })) }],
};

export function foreignPackage({
  code = "one",
  protoFiles = [POOL_PROTO],
  type = "sf.substreams.sink.database.v1.DatabaseChanges",
} = {}) {
  const module = {
    name: "db_pools",
    kind: { case: "kindMap", value: { outputType: `proto:${type}` } },
    output: { type: `proto:${type}` },
    inputs: [{ input: { case: "source", value: { type: "sf.ethereum.type.v2.Block" } } }],
    initialBlock: 1n,
  };
  const binaries = [{ type: "wasm/rust-v1", content: Buffer.from(code) }];
  const metadata = { version: 1n, moduleMeta: [{}], packageMeta: [{ name: "pools", version: "v1.0.0" }] };
  return saved(
    "pools.spkg",
    new Package({ ...metadata, protoFiles, modules: { modules: [module], binaries } }).toBinary(),
  );
}

/** Each row is its fields, with `table` and `operation` among them where they are not the usual. */
export function changesOf(...rows) {
  const tableChanges = rows.map(({ table = "pool_v4_state", operation = 1, ...fields }) => ({
    table,
    operation,
    fields: Object.entries(fields).map(([name, value]) => ({ name, newValue: String(value) })),
  }));
  return DatabaseChanges.encode({ tableChanges }).finish();
}

/** A recording of blocks without logs. */
export function emptyChain(length) {
  return { manifest: { chainId: 7 }, blocks: blocksOf(...Array.from({ length }, () => [])) };
}
