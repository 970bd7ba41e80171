import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pad, parseAbi } from "viem";
import { describe, expect, onTestFinished, test } from "vitest";
import { NETWORKS } from "../../src/manifest/networks/index.js";
import { perpsModule, provisionalWire, readMargin } from "../../src/perps.js";
import { fill, fromCore, live, trades, updates } from "../orderbook/exchange.js";
import { runCli, scratchFolder } from "../support/cli.js";
import { addressOf, logOf, projectOf } from "../support/fold.js";
import { TestNode } from "../support/node.js";
import {
  ADMIN,
  answer,
  BOOK,
  CORE,
  CROSS,
  chainOf,
  deploy,
  ENGINE,
  entry,
  foldPerps,
  list,
  OPENING,
  ROOTS,
  ROUTER,
  route,
  trader,
  trading,
  USD,
} from "./script.js";

const strange = (address) => ({ address, topics: [pad("0x99")], data: "0x" });
const SPOT_CORE = { protocol: "kuru_account_core", address: CORE, startBlock: 1, revision: "D" };

function serve(chain) {
  const node = new TestNode({ ...chain, blocks: chain.blocks.map(asServed) }, { allFinal: true });
  onTestFinished(() => node.close());
  return node.listen();
}

const asServed = (block) => ({
  ...block,
  logs: block.logs.map((log) => ({ ...log, logIndex: `0x${log.logIndex.toString(16)}` })),
});

describe("a manifest", () => {
  const [core, router] = ROOTS;

  test.each([
    [[{ ...core, wire: undefined }, router], 'names no wire, and Kuru has published none: add "wire": "provisional"'],
    [[core, { ...router, wire: "kuru" }], 'asks for the wire "kuru", but "provisional" is loaded'],
    [[router], "has no kuru_perp_account_core beside it"],
    [[core], "has no kuru_perp_router beside it"],
    [[core, core, router], "list it once"],
    [[core, { ...router, address: CORE }], "list it once"],
  ])("is refused (%#)", (contracts, fault) => {
    expect(() => projectOf({ chainId: 1, contracts })).toThrow(fault);
  });

  test("that ships never asks for the provisional wire", () => {
    for (const network of Object.values(NETWORKS)) {
      expect(projectOf(network).modules.map(({ module }) => module.name)).not.toContain("perps");
    }
  });

  test("must list the AccountCore of each engine", async () => {
    const contracts = [{ ...core, address: ADMIN }, router];
    await expect(foldPerps([[list()]], { contracts })).rejects.toThrow(`settles through ${CORE}: list that`);
  });
});

describe("a log that matches nothing in the wire", () => {
  test.each([ROUTER, ENGINE, BOOK])("stops the run when it is from %s", async (address) => {
    await expect(trading([[strange(address)]])).rejects.toThrow(
      `${address} cannot be applied, as the wire "provisional" has no such event (${pad("0x99")}): check the address, or supply this contract's wire with --module.`,
    );
  });

  test("is fine from the AccountCore, which spot shares, and each of its logs is counted once", async () => {
    const balance = fromCore("SpotReserveUpdated", { userId: 1, token: USD, freeBalance: 5n, reservedBalance: 0n });
    const created = fromCore("Initialized", { version: 1n });
    const { row } = await foldPerps([[...OPENING, created, balance]], { contracts: [...ROOTS, SPOT_CORE] });
    expect(row("balance", CORE, 1, USD).free_balance).toBe("5");
    expect(row("perp_book", BOOK).authorized).toBe(true);
    expect(row("chain_block", 1, pad("0x01")).log_count).toBe(OPENING.length + 2);
  });

  test("is all that spot warns of on a shared AccountCore", async () => {
    const contracts = [...ROOTS, SPOT_CORE];
    const { notices, row } = await foldPerps([OPENING, [route(BOOK, false), strange(CORE)]], { contracts });
    expect(notices).toEqual([expect.stringContaining(pad("0x99"))]);
    expect(row("perp_book", BOOK).authorized).toBe(false);
    expect(row("chain_block", 2, pad("0x02")).log_count).toBe(2);
  });

  test.each([
    [list(), answer("isPerpEngine", [ENGINE], true)],
    [deploy(), answer("perpRoute", [1], [ENGINE, BOOK, true])],
  ])("shows when the AccountCore's getters contradict its logs (%#)", async (news, truth) => {
    await expect(foldPerps([[strange(CORE), news]], { answers: [truth] })).rejects.toThrow("contradict its logs");
  });

  test("shows when a market with no route takes an order", async () => {
    const blocks = [[deploy(), trader(1).exposure(CROSS, 0, 50), updates([live({})])]];
    await expect(foldPerps(blocks)).rejects.toThrow(`no log of AccountCore ${CORE} has routed market 1`);
  });

  test.each([
    [updates([live({ outcome: 2 })]), "a record has flags 0x84"],
    [trades([fill({ passive: true })]), "does not know a passive fill"],
    [trader(1).mode(3), "does not know mode 3"],
  ])("includes values that the wire lacks (%#)", async (log, fault) => {
    await expect(trading([[log]])).rejects.toThrow(fault);
  });
});

describe("a wire of one's own", () => {
  test("cannot pass for the provisional one, or go without a name", () => {
    expect(() => perpsModule({ ...provisionalWire })).toThrow("give it another name");
    expect(() => perpsModule({ ...provisionalWire, name: undefined })).toThrow("no valid name and version");
  });

  test("comes in by --module, and a state directory refuses another version of it", async () => {
    const [folder, registry] = [scratchFolder(), addressOf(0xee)];
    const abi = parseAbi(["event Hired(address who)"]);
    const chain = chainOf([[logOf(registry, abi, "Hired", { who: ADMIN })]], {
      contracts: [entry("kuru_keeper_authority", registry, { wire: "mine" })],
    });
    writeFileSync(join(folder, "manifest.json"), JSON.stringify(chain.manifest));
    const rpc = await serve(chain);
    const runOn = (version) => {
      writeFileSync(
        join(folder, "wire.mjs"),
        `import { defineDecoder, perpsModule, provisionalWire } from "${new URL("../../dist/perps.js", import.meta.url)}";
        const keeperAuthority = defineDecoder(${JSON.stringify(abi)}, ({ args }) => [{ type: "keeper", keeper: args.who, enabled: true }]);
        export default perpsModule({ ...provisionalWire, name: "mine", version: ${version}, keeperAuthority });`,
      );
      const flags = "--manifest manifest.json --module wire.mjs --state state --sink - --to 1".split(" ");
      return runCli(["run", "--rpc", rpc, ...flags], { cwd: folder });
    };
    const first = await runOn(1);
    expect(first).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`trigger_keeper:143:${registry}:${ADMIN}`),
    });
    const second = await runOn(2);
    expect(second.code).not.toBe(0);
    expect(second.stderr).toContain("version 1 (wire mine 1) of the perps module, not 1 (wire mine 2)");
  });
});

describe("thresholds and withdrawable margin", () => {
  const chain = chainOf([OPENING, [], []], {
    answers: [
      answer("getCrossMarginThresholds", [7], [-5, 20, 10]),
      answer("getCrossMarginThresholds", [7], [90, 20, 10], { since: 3 }),
      answer("getCrossTransferRequirement", [7], [20, 0]),
      answer("getIsolatedMarginThresholds", [7, 2], [50, 8, 4]),
      answer("getIsolatedTransferRequirement", [7, 2], [9, 41]),
    ],
  });
  const namespaces = [0, 2].map((marginMarketId) => ({ engine: ENGINE, accountId: 7, marginMarketId }));
  const read = async (options) =>
    readMargin({ manifest: chain.manifest, rpc: await serve(chain), namespaces, ...options });

  test("are the getters' answers at one pinned block", async () => {
    expect(await read({ block: 2 })).toMatchObject({
      block: { number: 2, hash: chain.blocks[1].hash },
      margins: [
        { marginMarketId: 0, thresholds: { equity: -5n, maintenanceMargin: 10n }, transfer: { withdrawable: 0n } },
        {
          marginMarketId: 2,
          thresholds: { equity: 50n, initialMargin: 8n },
          transfer: { required: 9n, withdrawable: 41n },
        },
      ],
    });
  });

  test("are read at the head by default", async () => {
    const { block, margins } = await read({});
    expect([block.number, margins[0].thresholds.equity]).toEqual([3, 90n]);
  });

  test.each([
    [{ block: 4 }, "The chain has no block 4"],
    [{ namespaces: [{ engine: ENGINE, accountId: -1 }] }, "A margin namespace is malformed"],
    [{ namespaces: [{ engine: ENGINE, accountId: 8 }] }, "getCrossMarginThresholds(8)"],
  ])("are never guessed (%#)", async (options, fault) => {
    await expect(read(options)).rejects.toThrow(fault);
  });
});
