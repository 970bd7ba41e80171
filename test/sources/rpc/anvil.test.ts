// The built command line against a real node: Foundry's anvil, through its own reorgs.
import { spawn } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { concat, createPublicClient, http, pad, parseAbi, toHex, zeroAddress } from "viem";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRpcSource } from "../../../src/sources/rpc/index.js";
import { silentLog } from "../../../src/support/log.js";
import { readJsonLines, scratchFolder, startCli } from "../../support/cli.js";
import { addressOf, logOf, projectOf } from "../../support/fold.js";
import { lacks } from "../../support/programs.js";

const ANVIL = fileURLToPath(new URL("../../../node_modules/.cache/anvil/anvil", import.meta.url));
const MORPHO = addressOf(0xb10e);
const MANIFEST = { chainId: 31337, contracts: [{ protocol: "morpho_blue", address: MORPHO, startBlock: 1 }] };
/** Emits its calldata as a log: with two topics if it has 224 bytes, as CreateMarket does, and otherwise with four. */
const EMITTER = "0x365f5f373660e014601c576060356040356020355f3560406080a4005b6020355f3560a06040a200";
const abi = parseAbi([
  "event CreateMarket(bytes32 indexed id, (address, address, address, address, uint256) marketParams)",
  "event Supply(bytes32 indexed id, address indexed caller, address indexed onBehalf, uint256 assets, uint256 shares)",
]);
const id = pad("0x01");

async function startAnvil() {
  const child = spawn(ANVIL, ["--host", "127.0.0.1", "--port", "0"], {
    env: { HOME: scratchFolder() },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const host = await new Promise((resolve, reject) => {
    createInterface(child.stdout).on(
      "line",
      (line) => line.startsWith("Listening on ") && resolve(line.split(" ").at(-1)),
    );
    child.on("exit", () => reject(new Error("anvil did not start.")));
  });
  const { request } = createPublicClient({ transport: http(`http://${host}`) });
  const call = (method, ...params) => request({ method, params });
  await call("anvil_setCode", MORPHO, EMITTER);
  const [from] = await call("eth_accounts");
  const emit = (event, args) => {
    const { topics, data } = logOf(MORPHO, abi, event, args);
    return { from, to: MORPHO, gas: toHex(100_000), data: concat([...topics, data]) };
  };
  const supply = (assets) => emit("Supply", { id, caller: from, onBehalf: from, assets, shares: assets });
  return { host, call, emit, supply };
}

describe.skipIf(lacks("anvil", existsSync(ANVIL), "run bash .ci/install/anvil.sh"))("anvil", () => {
  // Over WebSocket the next poll is an hour away, so only pushed heads can move the run.
  test.for([
    ["http", 20],
    ["ws", 3_600_000],
  ])("a run follows its reorgs over %s", async ([scheme, pollInterval]) => {
    const { host, call, emit, supply } = await startAnvil();
    const folder = scratchFolder();
    const [manifest, file] = [join(folder, "manifest.json"), join(folder, "rows.jsonl")];
    writeFileSync(manifest, JSON.stringify(MANIFEST));
    const flags = ["--manifest", manifest, "--state", join(folder, "state"), "--sink", `jsonl:${file}`];
    const run = startCli([
      "run",
      ...flags,
      "--rpc",
      `${scheme}://${host}`,
      "--poll-interval",
      pollInterval,
      "--to",
      100,
    ]);
    const standing = () => {
      const rows = [];
      for (const { action, row } of readJsonLines(file)) {
        if (action === "APPLY") rows.push(row);
        else expect(rows.pop()).toEqual(row);
      }
      return rows;
    };
    const expectTotals = (...totals) =>
      vi.waitFor(
        () =>
          expect(
            standing().map((row) => `${row.block_num}: ${row.total_supply_assets}`),
            run.output.stderr,
          ).toEqual(totals),
        { timeout: 60_000 },
      );

    await call(
      "eth_sendTransaction",
      emit("CreateMarket", { id, marketParams: [addressOf(1), addressOf(2), addressOf(3), zeroAddress, 1n] }),
    );
    await expectTotals("1: 0");
    await call("eth_sendTransaction", supply(1n));
    await expectTotals("1: 0", "2: 1");
    await call("eth_sendTransaction", supply(10n));
    await expectTotals("1: 0", "2: 1", "3: 11");

    // Block 2 becomes empty, so the market is restored there.
    await call("anvil_reorg", 2, [[supply(100n), 1]]);
    await call("anvil_mine", "0x1");
    await expectTotals("1: 0", "2: 0", "3: 100");

    await call("anvil_rollback", 2);
    await call("eth_sendTransaction", supply(1000n));
    await expectTotals("1: 0", "2: 0", "3: 1000");

    await call("anvil_mine", toHex(100));
    expect(await run.exited).toMatchObject({ code: 0 });
    for (const row of standing()) {
      expect(row.block_hash).toBe((await call("eth_getBlockByNumber", toHex(Number(row.block_num)), false)).hash);
    }
  });

  test("getters are pinned to their block, and a failed one is null", async () => {
    const { host, call } = await startAnvil();
    const [height, reverter, broken] = [addressOf(0xa1), addressOf(0xa2), addressOf(0xa3)];
    await call("anvil_setCode", height, "0x435f5260205ff3");
    await call("anvil_setCode", reverter, "0x5f5ffd");
    await call("anvil_setCode", broken, "0xfe");
    await call("anvil_mine", "0x5");
    const source = createRpcSource({ project: projectOf(MANIFEST), urls: [`http://${host}`], log: silentLog });
    onTestFinished(() => source.close());
    const { signal } = new AbortController();
    const block = await source.getters.header(3, signal);
    const calls = [
      [height, "0x"],
      [reverter, "0x"],
      [broken, "0x"],
      [reverter, "code"],
    ].map(([to, data]) => ({ to, data, block }));
    expect(await source.getters.call(calls, signal)).toEqual([pad("0x03"), null, null, "0x5f5ffd"]);
  });
});
