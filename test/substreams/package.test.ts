import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Package } from "@substreams/core/proto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toPlainRecord } from "../../src/extract/record.js";
import { encodeDatabaseChanges } from "../../src/rows/database-changes.js";
import { hex } from "../../src/sources/substreams/hex.js";
import { link } from "../../src/spkg/build/link.js";
import { decodeUtf8 } from "../../src/spkg/guest/utf8.js";
import { packZeros, unpackZeros } from "../../src/spkg/guest/zero-runs.js";
import { decodeRecord } from "../../src/spkg/record.js";
import { ROOTS } from "../perps/script.js";
import { scratchFolder } from "../support/cli.js";
import { extractChain, foldChain } from "../support/fold.js";
import { loadRecording } from "../support/recording.js";
import { Engine } from "../support/substreams/engine.js";
import { BlockRecord, bytesOf, DatabaseChanges, hexOf } from "../support/substreams/messages.js";
import { packageOf, recordingOf, saved } from "../support/substreams/scenario.js";

const run = (recording, output, layout = undefined) =>
  new Engine(packageOf(recording, layout).modules, output).runChain(recording);

describe("map_events", () => {
  test.for(["morpho", "aave-v3", "compound-v3", "spot-d"])(
    "gives the records that the extractor makes of %s",
    async (name) => {
      const recording = recordingOf(name, 70);
      const { records, project } = await extractChain(recording);
      const comparable = (record) => ({ ...record, answers: new Map(record.answers) });
      const expected = records
        .filter(({ events }) => events.length > 0)
        .map((record) => toPlainRecord(record, project));
      const { outputs } = run(recording, "map_events");
      expect(expected.length).toBeGreaterThan(10);
      expect(outputs.map((bytes) => comparable(decodeRecord(bytes, hex)))).toEqual(expected.map(comparable));

      const [{ number, hash, events }, { header, events: plain }] = [BlockRecord.decode(outputs[0]), expected[0]];
      expect([Number(number), hexOf(hash), hexOf(events[0].data)]).toEqual([
        header.number,
        header.hash,
        plain[0].log.data,
      ]);
    },
  );
});

describe("db_out", () => {
  const recording = recordingOf("morpho", 60);

  test.for([
    { era: 32, eras: 12, periods: [8] },
    { era: 4096, eras: 0, periods: [64, 16, 2] },
  ])("gives the rows of a fold, under %j", async (layout) => {
    const { outputs } = run(recording, "db_out", layout);
    const { rows } = await foldChain(recording);
    expect(Buffer.concat(outputs).equals(encodeDatabaseChanges(rows))).toBe(true);
  });

  test("keeps no more than two eras in its journal", () => {
    const { stores } = run(recordingOf("morpho", 45), "store_journal", { era: 32, eras: 12, periods: [] });
    const current = Math.floor(Number(stores.get("store_count").get("entries")) / 32);
    const eras = new Set([...stores.get("store_journal").keys()].map((key) => Number.parseInt(key, 10)));
    expect(current).toBeGreaterThan(2);
    expect([...eras]).toEqual([current - 1, current]);
  });

  // The engine does not bring deleted keys back when it undoes a block.
  test("deletes only keys that were written over an era before", () => {
    const layout = { era: 32, eras: 12, periods: [16, 4] };
    const engine = new Engine(packageOf(recording, layout).modules, "store_tier_13");
    const [writtenAt, ages] = [new Map(), []];
    let before = new Map();
    for (const block of recording.blocks) {
      const { stores } = engine.run(block, before, (to, data) => recording.answer(to, data, block.number));
      const position = Number(stores.get("store_count")?.get("entries"));
      for (const [name, store] of stores) {
        const old = before.get(name) ?? new Map();
        for (const [key, value] of store) if (old.get(key) !== value) writtenAt.set(name + key, position);
        for (const key of old.keys()) if (!store.has(key)) ages.push([name, position - writtenAt.get(name + key)]);
      }
      before = stores;
    }
    expect(new Set(ages.map(([name]) => name))).toEqual(new Set(["store_journal", "store_tier_12", "store_tier_13"]));
    expect(ages.filter(([, age]) => age <= layout.era)).toEqual([]);
  });

  test("fails past its last era, and names the remedy", () => {
    expect(() => run(recording, "db_out", { era: 16, eras: 1, periods: [] })).toThrow(
      /db_out holds fewer than 32 logs and answers, and block \d+ passes that: read map_events, which has no such limit\.$/,
    );
  });

  test("has one change a row, keyed by block and index, with its fields sorted and unset ones left out", async () => {
    const { rows, messages } = await foldChain(recordingOf("morpho", 120));
    const { tableChanges } = DatabaseChanges.toObject(DatabaseChanges.decode(encodeDatabaseChanges(rows)), {
      defaults: true,
      enums: String,
      longs: Number,
    });
    const text = (value) => (Array.isArray(value) ? JSON.stringify(value) : String(value));
    expect(rows.some(({ values }) => values?.includes(null))).toBe(true);
    expect(tableChanges).toEqual(
      messages.map(({ table, row: { chain_id: _, ...row } }) => ({
        table,
        pk: `${row.block_num}:${row.index}`,
        ordinal: row.index,
        operation: "OPERATION_CREATE",
        fields: Object.keys(row)
          .sort()
          .map((name) => ({ name, newValue: text(row[name]) })),
      })),
    );
  });

  test("writes a name that is not UTF-8 as Node does", async () => {
    const named = Buffer.from(loadRecording("morpho").truth.find(({ fields }) => fields.name).fields.name);
    const odd = Buffer.alloc(named.length, bytesOf("0xefbbbfeda080f09f9880e28200ff"));
    const rename = (log) => ({ ...log, data: log.data.replaceAll(named.toString("hex"), odd.toString("hex")) });
    const renamed = {
      ...recording,
      blocks: recording.blocks.slice(0, 45).map((block) => ({ ...block, logs: block.logs.map(rename) })),
    };
    const { rows, messages } = await foldChain(renamed);
    expect(messages.some(({ row }) => row.name?.startsWith("\ufeff\ufffd\ufffd\ufffd😀"))).toBe(true);
    const { outputs } = run(renamed, "db_out", { era: 4096, eras: 0, periods: [4] });
    expect(Buffer.concat(outputs).equals(encodeDatabaseChanges(rows))).toBe(true);
  });
});

describe("inside the package", () => {
  const edges = [
    0, 0, 0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbb, 0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5,
  ];

  test("text decodes as in Node", () => {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const bytes = fc.array(fc.constantFrom(...edges)).map((items) => Uint8Array.from(items));
    fc.assert(
      fc.property(bytes, (some) => decodeUtf8(some) === decoder.decode(some)),
      { seed: 1, numRuns: 3000 },
    );
  });

  test("runs of zeros pack and unpack", () => {
    const pieces = fc.array(
      fc.oneof(
        fc.uint8Array(),
        fc.integer({ min: 0, max: 600 }).map((length) => new Uint8Array(length)),
      ),
    );
    fc.assert(
      fc.property(pieces, (some) => Buffer.concat(some).equals(unpackZeros(packZeros(Buffer.concat(some))))),
      { seed: 1, numRuns: 300 },
    );
    expect([...packZeros(bytesOf("0x07000000ff00"))]).toEqual([7, 0, 3, 255, 0, 1]);
  });

  test("a script that fails to load fails the build", () => {
    expect(() => link("Buffer.from('a')")).toThrow("The modules fail to load: ReferenceError: Buffer is not defined");
  });
});

describe("the build script", () => {
  const build = (...args) => spawnSync("./build-database-changes-spkg.sh", args, { encoding: "utf8" });

  test("gives the same bytes twice, and prints the path", () => {
    const paths = ["a.spkg", "b.spkg"].map((name) => join(scratchFolder(), name));
    for (const path of paths)
      expect(build("mainnet", "v0.0.1", "margin-markets", "--out", path).stdout).toBe(`${path}\n`);
    expect(readFileSync(paths[0]).equals(readFileSync(paths[1]))).toBe(true);
    expect(Package.fromBinary(readFileSync(paths[0]))).toMatchObject({
      network: "mainnet",
      packageMeta: [{ name: "margin_markets", version: "v0.0.1" }],
    });
  });

  test("answers a wrong argument with the usage", () => {
    const { status, stderr } = build("mainnet", "1.0", "margin-markets");
    expect(status).toBe(1);
    expect(stderr).toContain("Write it like v0.0.1.");
    expect(stderr).toContain("Usage: build-database-changes-spkg.sh [options] <network> <version> <family>");
  });

  test("does not take perp contracts for margin markets", () => {
    const manifest = saved("perps.json", JSON.stringify({ chainId: 143, contracts: ROOTS }));
    expect(build(manifest, "v0.0.1", "margin-markets").stderr).toBe(
      `error: ${manifest} has no contract of margin-markets: give another network or manifest.\n`,
    );
  });

  test("refuses a wallet entry by name", () => {
    const { status, stderr } = build(loadRecording("spot-d").manifestPath, "v0.0.1", "orderbook");
    expect(status).toBe(1);
    expect(stderr).toBe(
      "error: The manifest's kuru_trading_wallet 0x5ee2dc7546329894c47ea654611b08c927be5c53 needs the code of each wallet, which Substreams cannot read: remove that entry, or use --rpc.\n",
    );
  });
});
