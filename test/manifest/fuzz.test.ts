// Whatever a user types or saves, a parser gives a result or one sentence.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readManifestFile } from "../../src/manifest/file.js";
import { parseManifest } from "../../src/manifest/parse.js";
import { BUILT_IN_MODULES } from "../../src/modules/built-in.js";
import { planSinks } from "../../src/sinks/plan.js";
import { BlockrowsError } from "../../src/support/errors.js";
import { parseStart } from "../../src/support/numbers.js";
import { scratchFolder } from "../support/cli.js";
import { projectOf } from "../support/fold.js";
import { loadRecording } from "../support/recording.js";

const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };
const LONGEST_SENTENCE = 700;

/** Gives the result, or nothing after a proper refusal. */
async function outcomeOf(parse) {
  try {
    return await parse();
  } catch (error) {
    if (!(error instanceof BlockrowsError)) throw error;
    expect(error.message.length).toBeLessThan(LONGEST_SENTENCE);
    expect(error.message).toMatch(/^[^\p{Cc}]+\.$/u);
    return undefined;
  }
}

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.constantFrom("__proto__", "constructor", "\n", "\x1b[2J", "\x9b", "%", "%00", "\0", "x".repeat(5000)),
);

describe("a manifest", () => {
  const samples = ["morpho", "aave-v3", "aave-v4", "compound-v3", "spot-c", "spot-d"].map(
    (name) => loadRecording(name).manifest,
  );
  const protocols = BUILT_IN_MODULES.flatMap(({ contracts }) => contracts.map(({ name }) => name));
  const key = fc.oneof(text, fc.constantFrom("market", "revision", "wire", "settings", "finality", "multicall3"));
  const value = fc.oneof(
    text,
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(...protocols, -1, 0, 2 ** 48, 1e300, "0x10", "C", [], [{ fromBlock: 5, revision: "C" }]),
    fc.dictionary(text, text, { maxKeys: 2 }),
  );
  const edit = fc.record({ place: fc.nat(), how: fc.constantFrom("replace", "add", "remove", "repeat"), key, value });
  const placesIn = (holder) =>
    Object.entries(holder).flatMap(([name, item]) => [
      { holder, name },
      ...(item && typeof item === "object" && name !== "versions" ? placesIn(item) : []),
    ]);

  function edited(sample, edits) {
    const manifest = structuredClone(sample);
    for (const { place, how, key, value } of edits) {
      const places = placesIn(manifest);
      const { holder, name } = places[place % places.length] ?? { holder: manifest, name: key };
      const put = (at, item) =>
        Object.defineProperty(holder, at, { value: structuredClone(item), enumerable: true, configurable: true });
      if (how === "remove") delete holder[name];
      else if (how === "replace") put(name, value);
      else put(Array.isArray(holder) ? holder.length : key, how === "add" ? value : holder[name]);
    }
    return JSON.parse(JSON.stringify(manifest));
  }

  test("with any values gives a project whose manifest is canonical, or a refusal", async () => {
    const edits = fc.array(edit, { minLength: 1, maxLength: 2 });
    const property = fc.asyncProperty(fc.constantFrom(...samples), edits, async (sample, some) => {
      const project = await outcomeOf(() => projectOf(edited(sample, some)));
      if (project) expect(parseManifest(project.manifest, BUILT_IN_MODULES)).toEqual(project.manifest);
    });
    await fc.assert(property, RUNS);
  });

  const parseFile = (path, bytes) => {
    writeFileSync(path, bytes);
    return outcomeOf(() => projectOf(readManifestFile(path)));
  };

  test("with any bytes spliced in gives a project or a refusal", async () => {
    const [path, bytes] = [join(scratchFolder(), "manifest.json"), Buffer.from(JSON.stringify(samples[0], null, 1))];
    const splices = [fc.nat(bytes.length), fc.nat(8), fc.uint8Array({ maxLength: 3 })];
    const property = fc.asyncProperty(...splices, async (at, cut, added) => {
      await parseFile(path, Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]));
    });
    await fc.assert(property, RUNS);
  });

  const DEEP = `${"[".repeat(200_000)}${"]".repeat(200_000)}`;
  const withFirst = (field) => JSON.stringify(samples[0]).replace('"protocol"', `${field},"protocol"`);
  test.each([
    ["nested at its root", DEEP],
    ["nested in a setting", withFirst(`"settings":{"a":${DEEP}}`)],
    ["nested in a revision", withFirst(`"revision":${DEEP}`)],
    ["with 300,000 contracts", `{"chainId":1,"contracts":[${Array(300_000).fill("{}")}]}`],
    ["with 300,000 revisions", withFirst(`"revision":[${Array(300_000).fill("{}")}]`)],
    ["with a huge key", withFirst(`"${"k".repeat(500_000)}":1`)],
  ])("%s is refused", async (_, json) => {
    expect(await parseFile(join(scratchFolder(), "manifest.json"), json)).toBeUndefined();
  });
});

describe("a sink's URI", () => {
  const { tables } = projectOf(loadRecording("morpho").manifest);
  const scheme = fc.constantFrom("-", "jsonl:", "sqlite:", "dbchanges:", "pubsub://", "bigquery://", "PubSub:", "");
  const target = fc.oneof(text, fc.constantFrom("my-project/rows", "my-project/", "my-project/a-{table}", "~/", "/"));
  const option = fc.tuple(
    fc.oneof(text, fc.constantFrom("from", "finality", "encoding", "location")),
    fc.oneof(text, fc.constantFrom("latest", "final", "json", "1_000")),
  );
  const query = fc.array(option, { maxLength: 2 }).map((options) => options.map((pair) => pair.join("=")).join("&"));

  test("gives plans with distinct names, or a refusal", async () => {
    const property = fc.asyncProperty(scheme, fc.array(target, { maxLength: 2 }), query, async (start, parts, rest) => {
      const plans = await outcomeOf(() => planSinks([`${start}${parts.join("")}${rest && `?${rest}`}`], tables));
      if (!plans) return;
      expect(new Set(plans.map(({ name }) => name)).size).toBe(plans.length);
      expect(plans.flatMap((plan) => plan.tables)).toEqual(tables);
    });
    await fc.assert(property, RUNS);
  });
});

describe("a block number", () => {
  test("is read in each of its spellings", () => {
    const property = fc.property(fc.maxSafeNat(), (any) => {
      const number = any % 2 ** 48;
      const grouped = number.toLocaleString("en-US");
      for (const spelling of [` ${number}\n`, `0x${number.toString(16)}`, grouped, grouped.replaceAll(",", "_")])
        expect(parseStart(spelling, "--from")).toBe(number);
    });
    fc.assert(property, RUNS);
  });

  test("is otherwise exactly its digits, or refused", async () => {
    const almost = fc.string({ unit: fc.constantFrom(..."0019,_.e-+x "), maxLength: 20 });
    const property = fc.asyncProperty(fc.oneof(text, almost), async (typed) => {
      const number = await outcomeOf(() => parseStart(typed, "--from"));
      if (number !== undefined) expect(BigInt(number)).toBe(BigInt(typed.replace(/[,_]/g, "")));
    });
    await fc.assert(property, RUNS);
  });
});
