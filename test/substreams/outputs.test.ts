import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileDescriptorSet } from "@bufbuild/protobuf";
import { Package } from "@substreams/core/proto";
import protobuf from "protobufjs";
import { describe, expect, test } from "vitest";
import { replay } from "../../src/api/replay.js";
import { run } from "../../src/api/run.js";
import { setUp } from "../../src/api/set-up.js";
import { TABLES } from "../../src/gen/tables.js";
import { morpho } from "../../src/modules/margin/morpho/index.js";
import { tablesOf } from "../../src/sources/substreams/tables.js";
import { readJsonLines, scratchFolder } from "../support/cli.js";
import { ancestorOf, childOf, TestNode } from "../support/node.js";
import { changesOf, emptyChain, foreignPackage, POOL_PROTO } from "../support/substreams/foreign.js";
import { DatabaseChanges } from "../support/substreams/messages.js";
import { listening, packageOf, padded, recordingOf, saved } from "../support/substreams/scenario.js";
import { SubstreamsServer } from "../support/substreams/server.js";

const scratch = (name) => join(scratchFolder(), name);

async function foreign(outputOf) {
  const node = new TestNode(emptyChain(40));
  const substreams = await listening(new SubstreamsServer(node, { outputOf }));
  return { node, options: { substreams, package: foreignPackage(), chainId: 7 } };
}

async function replayed(options, to = 10) {
  const path = scratch("rows.jsonl");
  await replay({ ...options, from: 1, to, sinks: [`jsonl:${path}`] });
  return readJsonLines(path);
}

describe("another's package", () => {
  const rowsAt = (block, ...rows) => foreign(({ number }) => (number === block ? changesOf(...rows) : undefined));

  test("has its rows typed by their message, in its own order, changed or not", async () => {
    const full = { ordering_key: "z", price: "1.5", tick: -3, liquidity: 2n ** 64n - 1n, open: false, owners: '["a"]' };
    const { options } = await foreign(({ number }) =>
      number === 3 || number === 4
        ? changesOf({ ordering_key: "a", index: 1, price: "" }, { ...full, index: 0, block_num: number })
        : undefined,
    );
    const messages = await replayed(options);
    expect(messages.map(({ row }) => `${row.block_num}:${row.index} ${row.ordering_key}`)).toEqual([
      "3:0 z",
      "3:1 a",
      "4:0 z",
      "4:1 a",
    ]);
    expect(messages[0]).toEqual({
      action: "APPLY",
      table: "pool_v4_state",
      row: {
        ...{ block_hash: `0x${"3".padStart(64, "0")}`, block_num: 3, chain_id: 7, index: 0, timestamp: 1_700_000_024 },
        ...{ global_sequence: "000000000000000000055340232221128654848", ordering_key: "z" },
        ...{ liquidity: "18446744073709551615", open: false, owners: ["a"], price: "1.5", tick: -3 },
      },
    });
    expect([messages[1].row.price, "tick" in messages[1].row]).toEqual(["", false]);
  });

  test("gets restores after an undo, also across a restart", async () => {
    const orphan = emptyChain(40).blocks[37].hash;
    const { node, options } = await foreign(({ number, hash }) => {
      if (number === 5) return changesOf({ ordering_key: "old", tick: 1 });
      return hash === orphan
        ? changesOf({ ordering_key: "old", tick: 2 }, { ordering_key: "new", tick: 3 })
        : undefined;
    });
    const [state, path] = [scratch("state"), scratch("rows.jsonl")];
    await run({ ...options, state, sinks: [`jsonl:${path}`], to: 40 });
    node.setHead(padded(childOf(ancestorOf(node.head, 36), null, "winner"), 4));
    await run({ ...options, state, sinks: [`jsonl:${path}`], to: 41 });
    const summary = ({ action, row, restored }) =>
      [restored ? "RESTORE" : action, row.block_num, row.ordering_key, row.tick ?? row.deleted].join(" ");
    expect(readJsonLines(path).map(summary)).toEqual([
      "APPLY 5 old 1",
      "APPLY 38 old 2",
      "APPLY 38 new 3",
      "UNDO 38 new 3",
      "UNDO 38 old 2",
      "RESTORE 37 new true",
      "RESTORE 37 old 1",
    ]);
    await expect(
      run({ ...options, package: foreignPackage({ code: "two" }), state, sinks: [`jsonl:${path}`], to: 41 }),
    ).rejects.toThrow(/was written with package \w{16}, not package \w{16}/);
  });

  test.for([
    [{ table: "swaps" }, "The table swaps has no message: give --proto FILE with Swaps, which needs an ordering_key."],
    [{ fee: 1 }, "The column fee of pool_v4_state is not in the message PoolV4State: add it, and give --proto FILE."],
    [{ tick: 2 ** 31 }, 'The column tick of pool_v4_state is "2147483648", which is not int32'],
    [{ liquidity: '1"' }, 'The column liquidity of pool_v4_state is "1\\"", which is not uint64'],
    [{ open: 1 }, 'The column open of pool_v4_state is "1", which is not bool'],
    [{ owners: "{a}" }, 'The column owners of pool_v4_state is "{a}", which is not a JSON list of string'],
    [{ operation: 2 }, "The table pool_v4_state has an update or a deletion"],
    [{ ordering_key: "" }, "The table pool_v4_state has a row without an ordering_key"],
    [{ index: 1 }, "The table pool_v4_state has a row of another block, or one whose index does not count from 0"],
    [{ block_num: 2 }, "The table pool_v4_state has a row of another block"],
  ])("stops at %j", async ([fields, message]) => {
    const { options } = await rowsAt(3, { ordering_key: "a", ...fields });
    await expect(replayed(options)).rejects.toThrow(`In block 3: ${message}`);
  });

  test("takes its tables from --proto, and says what else it needs", async () => {
    const { options } = await rowsAt(3, { ordering_key: "a", tick: 1 });
    const bare = { ...options, package: foreignPackage({ protoFiles: [] }) };
    const proto = saved("pools.binpb", new FileDescriptorSet({ file: [POOL_PROTO] }).toBinary());
    expect(await replayed({ ...bare, proto })).toMatchObject([{ row: { tick: 1 } }]);
    await expect(replayed(bare)).rejects.toThrow("No protobuf message has an ordering_key");
    await expect(replayed({ ...options, chainId: undefined })).rejects.toThrow("give --chain-id N");
    await expect(replayed({ ...options, package: foreignPackage({ type: "pools.Pools" }) })).rejects.toThrow(
      "emits DatabaseChanges",
    );
    await expect(replayed({ ...options, package: "package.json" })).rejects.toThrow(
      /^Cannot read package.json \(.*\): give --package/,
    );
    await expect(replayed({ ...options, rpc: options.substreams })).rejects.toThrow(
      "Both --rpc and --substreams are given",
    );
  });
});

describe("our own package", () => {
  const recording = recordingOf("morpho", 46);

  async function own() {
    const substreams = await listening(new SubstreamsServer(new TestNode(recording, { allFinal: true })));
    return { substreams, package: saved("test.spkg", packageOf(recording).toBinary()) };
  }

  test("takes its own manifest, and refuses another manifest, module version or output", async () => {
    const options = await own();
    const { manifest } = recording;
    expect((await replayed({ ...options, manifest }, 30)).length).toBeGreaterThan(0);
    await expect(replayed({ ...options, manifest: { ...manifest, chainId: 1 } })).rejects.toThrow(
      "was built with chain 31337, not 1:",
    );
    await expect(
      replayed({ ...options, manifest: { ...manifest, contracts: manifest.contracts.slice(0, 1) } }),
    ).rejects.toThrow("was built with a manifest that differs in");
    await expect(replayed({ ...options, modules: [{ ...morpho, version: 99 }] })).rejects.toThrow(
      `was built with version ${morpho.version} of the morpho module, not 99: build it again`,
    );
    await expect(replayed({ ...options, outputModule: "store_count" })).rejects.toThrow(
      "give --output-module with one of map_events, db_out.",
    );
  });

  test("leaves a state directory that RPC can go on from, after map_events only", async () => {
    const options = await own();
    const rpc = { rpc: await listening(new TestNode(recording, { allFinal: true })), manifest: recording.manifest };
    const [state, path] = [scratch("state"), scratch("rows.jsonl")];
    await run({ ...options, state, sinks: [`jsonl:${path}`], to: 35 });
    await run({ ...rpc, state, sinks: [`jsonl:${path}`], to: 45 });
    expect(readJsonLines(path).map(({ row }) => row)).toEqual((await replayed(rpc, 45)).map(({ row }) => row));
    await expect(run({ ...options, outputModule: "db_out", state, sinks: [`jsonl:${path}`], to: 45 })).rejects.toThrow(
      /was written with morpho, not package/,
    );
  });

  test("describes its tables to any sink that maps them by name", () => {
    const { protoFiles } = Package.fromBinary(packageOf(recording).toBinary());
    const outline = ({ index, name, columns }) => [
      index,
      name,
      columns.map((one) => [one.name, one.number, Boolean(one.list)]),
    ];
    expect(tablesOf(protoFiles).map(outline)).toEqual(TABLES.map(outline));
  });
});

test.for([
  [
    "a second row of one ordering_key in one block",
    [
      { ordering_key: "a", tick: 1 },
      { ordering_key: "a", tick: 2 },
    ],
  ],
  ["a row whose deleted is neither true nor false", [{ ordering_key: "a", deleted: 1 }]],
])("another's package is stopped at %s", async ([fault, rows]) => {
  const { options } = await foreign(() => changesOf(...rows));
  await expect(replay({ ...options, from: 1, to: 9, sinks: [`jsonl:${scratch("rows.jsonl")}`] })).rejects.toThrow(
    `The table pool_v4_state has ${fault}: give a package that emits whole, block-level rows.`,
  );
});

test("setup takes the tables of another's package, without an endpoint", async () => {
  const options = { package: foreignPackage(), chainId: 7, sinks: ["bigquery://my-project/pools"], printOnly: true };
  const lines = [];
  for await (const line of setUp(options)) lines.push(line);
  expect(lines.join("\n")).toMatch(/CREATE TABLE[^;]*pool_v4_state[^;]*liquidity/);
  await expect(setUp({ ...options, package: undefined }).next()).rejects.toThrow("add --package FILE");
});

describe("the dbchanges sink", () => {
  const everyThird = ({ number }) => (number % 3 === 0 ? changesOf({ ordering_key: "a", tick: number }) : undefined);

  function keysIn(path) {
    const [reader, keys] = [protobuf.Reader.create(readFileSync(path)), []];
    while (reader.pos < reader.len)
      keys.push(...DatabaseChanges.decodeDelimited(reader).tableChanges.map(({ pk }) => pk));
    return keys;
  }

  test("cuts off what a crash left, and refuses a file that was replaced or has lost blocks", async () => {
    const { options } = await foreign(everyThird);
    const [state, path] = [scratch("state"), scratch("rows.bin")];
    const runTo = (to) => run({ ...options, state, sinks: [`dbchanges:${path}`], to });
    await runTo(7);
    appendFileSync(path, readFileSync(path).subarray(0, 20));
    await runTo(13);
    expect(keysIn(path)).toEqual(["3:0", "6:0", "9:0", "12:0"]);
    rmSync(path);
    await replay({ ...options, from: 4, to: 16, sinks: [`dbchanges:${path}`] });
    await expect(runTo(16)).rejects.toThrow("is not as this stream left it");
    truncateSync(path, 10);
    await expect(runTo(16)).rejects.toThrow("is not as this stream left it");
  });

  test.for([
    [7, ["3:0", "6:0"]],
    [2, []],
  ])("keeps the file of a run to block %i from a replay and from another run", async ([to, keys]) => {
    const { options } = await foreign(everyThird);
    const [state, path] = [scratch("state"), scratch("rows.bin")];
    const job = { ...options, sinks: [`dbchanges:${path}`] };
    await run({ ...job, state, to });
    await expect(replay({ ...job, from: 9, to: 9 })).rejects.toThrow(
      `${path} holds the stream of a run, which a replay would replace: give another file.`,
    );
    await expect(run({ ...job, state: scratch("other"), to: 9 })).rejects.toThrow("is not as this stream left it");
    expect(keysIn(path)).toEqual(keys);
    await run({ ...job, state, to: 9 });
    expect(keysIn(path)).toEqual(["3:0", "6:0", "9:0"]);
  });

  test("lets a replay replace a replay's file, which a run that had written nothing leaves alone", async () => {
    const { options } = await foreign(everyThird);
    const [state, path] = [scratch("state"), scratch("rows.bin")];
    const job = { ...options, sinks: [`dbchanges:${path}`] };
    await run({ ...job, state, to: 2 });
    rmSync(path);
    for (const block of [3, 6]) await replay({ ...job, from: block, to: block });
    await expect(run({ ...job, state, to: 9 })).rejects.toThrow("is not as this stream left it");
    expect(keysIn(path)).toEqual(["6:0"]);
  });

  test("leaves a file of another kind alone", async () => {
    const { options } = await foreign(everyThird);
    const path = scratch("notes.txt");
    writeFileSync(path, "my notes");
    await expect(replay({ ...options, from: 1, to: 9, sinks: [`dbchanges:${path}`] })).rejects.toThrow(
      "is not a file of DatabaseChanges",
    );
    expect(readFileSync(path, "utf8")).toBe("my notes");
  });
});
