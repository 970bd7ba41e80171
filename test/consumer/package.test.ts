import { build } from "esbuild";
import { expect, test } from "vitest";

test("the consumer loads nothing of the indexer, and heavy libraries only on demand", async () => {
  const { metafile } = await build({
    entryPoints: ["src/consumer/index.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    metafile: true,
    write: false,
  });
  expect(Object.keys(metafile.inputs).filter((path) => !/^src\/(consumer|rows|gen|support)\//.test(path))).toEqual([]);

  const eager = new Set(["src/consumer/index.ts"]);
  for (const path of eager) {
    for (const one of metafile.inputs[path]?.imports ?? []) if (one.kind === "import-statement") eager.add(one.path);
  }
  expect([...eager].filter((path) => !/^(src\/|node:|\.)/.test(path))).toEqual(["protobufjs/minimal.js"]);
});
