import { describe, expect, test } from "vitest";
import { loadProject } from "../../src/api/project.js";
import { run } from "../../src/api/run.js";
import { verify } from "../../src/api/verify.js";
import { resolve } from "../../src/modules/kit/reading.js";
import { subjectOf } from "../../src/verify/compare.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { foldChain } from "../support/fold.js";
import { RpcError } from "../support/node.js";
import { loadRecording, truthAt } from "../support/recording.js";
import { keptSink, lastBlockOf, MARGIN, serve } from "./support.js";

/** By the contracts' interfaces: the parts of a key, and what only logs give. */
const WITHOUT_GETTER = {
  morpho: ["allocators", "market_id", "total_collateral", "vault"],
  "aave-v3": [],
  "aave-v4": ["reserve_id", "spoke"],
  "compound-v3": ["asset", "comet", "implementation"],
};

function corrupted(value) {
  if (Array.isArray(value)) return value.length > 0 ? value.slice(1) : [1];
  if (typeof value === "string") return value.slice(0, -1) + (value.endsWith("0") ? "1" : "0");
  if (typeof value === "boolean") return !value;
  return typeof value === "bigint" ? value + 1n : (value ?? 0) + 1;
}

describe.each([...MARGIN, "spot-c", "spot-d"])("on %s", (name) => {
  const recording = loadRecording(name);
  const last = lastBlockOf(recording);

  test("verify passes at final and unfinalized blocks", async () => {
    const { chain } = await serve(recording, {});
    for (const block of [Math.round(last / 4), Math.round(last / 2), last]) {
      const report = await verify({ ...chain, block });
      expect(report).toMatchObject({ ok: true, differences: [], block: { number: block } });
      if (!MARGIN.includes(name)) continue;
      expect(report.tables.reduce((sum, { entities }) => sum + entities, 0)).toBe(truthAt(recording, block).size);
      const never = report.tables.flatMap(({ checked, unchecked }) =>
        Object.values(unchecked).flatMap((columns) => Object.keys(columns).filter((column) => !checked[column])),
      );
      expect([...new Set(never)].sort()).toEqual(WITHOUT_GETTER[name]);
    }
  });

  test("each column that it calls checked, corrupted in turn, is a difference", async () => {
    const { project, memory, folder } = await foldChain(recording);
    const at = { project, state: folder.state, block: recording.blocks.at(-1) };
    const compare = (table, id) => {
      const subject = subjectOf(at, table, id);
      const answer = ({ to, data }) => recording.answer(to, data, subject.block.number);
      return resolve(subject.compare(), (calls) => calls.map(answer));
    };
    const [tried, missed] = [new Set(), new Set()];
    for (const table of project.tables) {
      const entities = memory.backingOf(table);
      for (const [id, entity] of [...entities].slice(0, 20)) {
        for (const column of compare(table, id).checked) {
          entities.set(id, { ...entity, [column]: corrupted(entity[column]) });
          if (compare(table, id).differences.length === 0) missed.add(`${table.name} ${column}`);
          tried.add(`${table.name} ${column}`);
        }
        entities.set(id, entity);
      }
    }
    expect([...missed]).toEqual([]);
    expect(tried.size).toBeGreaterThan(10);
  });
});

describe("the command", () => {
  const recording = loadRecording("morpho");
  const vault = [...truthAt(recording, 300).values()].find(({ fields }) => fields.timelock);
  const TIMELOCK = "0xd33219b4";
  const timelockGives = (give) => ({
    allFinal: true,
    onCall: ({ params: [call] = [] }, answer) =>
      call?.to === vault.fields.vault && call.data === TIMELOCK ? give() : answer(),
  });

  test("says what it checked and what it could not", async () => {
    const { flags } = await serve(recording);
    const { code, stdout } = await runCli(["verify", ...flags, "--block", 300]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^ {2}checked: loan_token, collateral_token/m);
    expect(stdout).toContain("  not checked (no getter): market_id, total_collateral\n");
    expect(stdout).toMatch(/\d+ values checked, \d+ not checked, 0 differences.\n$/);
  });

  test("lists a difference with its key, column and both values, and fails", async () => {
    const seven = () => `0x${"7".padStart(64, "0")}`;
    const { flags } = await serve(recording, timelockGives(seven));
    const [text, json] = await Promise.all(
      [[], ["--json"]].map((more) => runCli(["verify", ...flags, "--block", 300, ...more])),
    );
    expect([text.code, json.code]).toEqual([1, 1]);
    const [key, folded] = [vault.key, vault.fields.timelock];
    expect(text.stdout).toContain(`DIFFERENT ${key} timelock: folded "${folded}", chain "7" at block 300\n`);
    expect(JSON.parse(json.stdout)).toMatchObject({
      ok: false,
      differences: [{ table: vault.table, key, column: "timelock", block: 300, folded, chain: "7" }],
    });
  });

  test("takes a getter that reverts for no difference", async () => {
    const reverts = () => {
      throw new RpcError(3, "execution reverted");
    };
    const { chain } = await serve(recording, timelockGives(reverts));
    const { ok, tables } = await verify({ ...chain, block: 300 });
    expect(ok).toBe(true);
    expect(tables.find(({ table }) => table === vault.table).unchecked["a getter reverts"].timelock).toBe(1);
  });

  test("fails when it could check nothing", async () => {
    const { flags } = await serve({ ...recording, answer: () => null });
    const { code, stderr } = await runCli(["verify", ...flags]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("Nothing could be checked at block 519")]);
  });

  test("checks a state directory without reading a log, and at other blocks by folding", async () => {
    const [{ node, chain, rpc }, state] = [await serve(recording), scratchFolder()];
    await run({ ...chain, state, to: 300, sinks: [keptSink(loadProject(chain).tables).plan] });
    node.calls = {};
    expect(await verify({ rpc, state })).toMatchObject({ ok: true, block: { number: 300 } });
    expect(node.calls.eth_getLogs).toBeUndefined();
    for (const block of [200, 300, 400]) {
      expect(await verify({ rpc, state, block })).toEqual(await verify({ ...chain, block }));
    }
    await expect(verify({ rpc, state, manifest: loadRecording("aave-v4").manifestPath })).rejects.toThrow(
      /was written with a manifest that differs.*docs\/recovery.md/,
    );
  });

  test.each([
    [521, "Block 521 is above the head, 519"],
    [8, "There is no state before block 9"],
  ])("refuses block %i", async (block, message) => {
    await expect(verify({ ...(await serve(recording)).chain, block })).rejects.toThrow(message);
  });
});

test("Compound's silent accruals are no differences", async () => {
  const recording = loadRecording("compound-v3");
  const { chain } = await serve(recording);
  for (const { block } of recording.truth.filter(({ silent }) => silent).slice(0, 3)) {
    expect(await verify({ ...chain, block })).toMatchObject({ ok: true });
  }
});
