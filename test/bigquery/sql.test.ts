import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TABLES } from "../../src/gen/tables.js";
import { parseAddress } from "../../src/sinks/bigquery/address.js";
import { ddlStatements } from "../../src/sinks/bigquery/sql.js";
import { historyOf, replayInto } from "../support/bigquery.js";
import { scratchFolder } from "../support/cli.js";
import { blocksOf, logOf } from "../support/fold.js";
import { toyManifest, toyModule } from "../support/toy.js";
import { lacksZetaSql, startZetaSql } from "../support/zetasql.js";
import { startFake } from "./fake.js";

describe.skipIf(lacksZetaSql())("in ZetaSQL", () => {
  let zetaSql;
  beforeAll(async () => {
    zetaSql = await startZetaSql();
  });
  afterAll(() => zetaSql?.stop());

  test("check-bigquery finds that the statements, views and documented queries give the right rows", async () => {
    const { fake } = await startFake({}, { engine: zetaSql.engine });
    const target = fake.uri().replace("bigquery://", "");
    const { stdout } = await promisify(execFile)(
      "npm",
      ["run", "--no-update-notifier", "check-bigquery", "--", target],
      {
        env: { PATH: process.env.PATH, HOME: scratchFolder(), METADATA_SERVER_DETECTION: "none" },
      },
    );
    expect(stdout.match(/^ok: /gm)).toHaveLength(5);
    expect(stdout).toContain("bq rm -r -d p:d\n");
    const sent = fake.calls.filter(({ kind }) => kind === "query").map(({ target }) => target);
    expect(sent).toEqual(
      expect.arrayContaining([expect.stringMatching(/^DELETE/), expect.stringMatching(/UNION ALL/)]),
    );
  });

  test("the printed DDL of every table is valid, and a wrong column would not be", async () => {
    const { fake, address } = await startFake({ location: "EU" });
    await replayInto(address, { ...(await toyHistory()), tables: TABLES, commits: [] });
    for (const statement of ddlStatements(parseAddress(address), TABLES)) await zetaSql.analyze(statement, fake.model);
    await expect(zetaSql.analyze(`SELECT nonsense FROM \`p.d.${TABLES[0].name}\``, fake.model)).rejects.toThrow(
      /nonsense/,
    );
  });

  test("a view has the newest row of each chain and key, and no deleted entity", async () => {
    const { fake, address } = await startFake();
    const history = await toyHistory({ A: 1, B: 2, C: 3 }, { A: 4, B: 0, C: 0 }, { C: 5 });
    await replayInto(address, history);
    await replayInto(address, history, { to: 1, identity: { ...history.identity, chainId: 8 } });
    const { rows } = await zetaSql.engine("SELECT chain_id, name, value FROM `p.d.toy_cell_latest`", fake.model);
    expect(rows.map((row) => row.join(" ")).sort()).toEqual(["7 A 4", "7 C 5", "8 A 1", "8 B 2", "8 C 3"]);
  });

  test("the ledger's view gives its text back, whatever a manifest holds", async () => {
    const { fake, address } = await startFake();
    const history = await toyHistory({ A: 1 });
    const identity = { ...history.identity, label: "\"'`\\ \n\0 🦄 AS ledger" };
    await replayInto(address, history, { identity });
    const { rows } = await zetaSql.engine("SELECT ledger FROM `p.d.blockrows_chain_7`", fake.model);
    expect(JSON.parse(rows[0][0])).toMatchObject({
      identity: { label: identity.label },
      spans: [{ from: 1, through: 1 }],
      claims: [],
    });
  });
});

/** Each argument is the cells that a block sets. */
function toyHistory(...writes) {
  const [{ address }] = toyManifest.contracts;
  const set = ([name, value]) => logOf(address, toyModule.contracts[0].abi, "Set", { name, value: BigInt(value) });
  const blocks = blocksOf(...(writes.length > 0 ? writes : [{}]).map((cells) => Object.entries(cells).map(set)));
  return historyOf({ manifest: toyManifest, blocks }, { modules: [toyModule] });
}
